"""What stands in each panel's boxes. These records are the stored format, version 1.

A field's name, meaning and default are a promise to everyone who has kept a link or a cell. A new
field needs a default that leaves old states as they were; anything else needs a new version.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Final, Literal, TypeVar

from layout_explorer.kernels.front_ends.ptx.records import Compiled
from layout_explorer.kernels.front_ends.tilelang.capture import Capture

CUSTOM = "Custom"
SENT: Final = "sent"
State = TypeVar("State")


@dataclass(frozen=True)
class Remark:
    code: str = ""
    severity: Literal["error", "warning", "note"] = "note"
    message: str = ""
    hint: str = ""


@dataclass(frozen=True)
class PackedLayout:
    """Any layout: as `formulas` if they give it exactly, and else as a compressed `table`."""

    kind: Literal["fragment", "memory"] = "fragment"
    shape: tuple[int, ...] = ()
    name: str = "A"
    formulas: tuple[str, ...] = ()  # the thread and the slot; or the offset
    table: str = ""
    threads: tuple[int, ...] = ()  # the first, and one past the last
    slots: int = 0
    replicas: int = 1
    warp_size: int = 32
    element_bits: int = 0
    row_length: int = 0
    remarks: tuple[Remark, ...] = ()
    compiler: Literal["", "triton"] = ""  # whose rules move a fragment through shared memory
    arch: str = ""
    space: Literal["", "global", "shared", "tensor", "coordinates"] = ""
    start: int = 0  # a global tensor's address, within its 128-byte line
    ctas: int = 1  # of a memory layout over several, the `table` has each element's CTA too
    by_cta: bool = False
    mirrors: tuple[int, ...] = (0,)
    per_cell: int = 0  # in tensor memory: the elements in 32 bits
    lane_copies: tuple[int, ...] = (0,)
    sharing: int = 1
    extents: tuple[int, ...] = ()
    copy: str = ""  # the kind of a CuTe copy's atom, and the values that it moves at a time
    copy_values: int = 1


@dataclass(frozen=True)
class Source:
    """A pasted text with the answers to its questions, or else a layout that was `sent`."""

    text: str = ""
    pick: str = ""
    shape: str = ""
    swizzle_unit: Literal["", "element", "byte"] = ""
    element_bytes: Literal["", "1", "2", "4", "8"] = ""
    sent: PackedLayout | None = None
    dynamic: str = ""  # a value for each `?`, and for names that the text leaves open
    is_memory: bool = False  # although it could be a thread/value layout


@dataclass(frozen=True)
class FragmentState:
    """The layout is that of `paste`, if it has one; else of the formulas; else of the sliders."""

    preset: str = "Vectorised"
    shape: str = "16x8"
    threads: int = 32
    replicate: int = 1
    vector: int = 4
    order: Literal["row", "column"] = "row"
    own_formulas: bool = False
    thread_formula: str = ""
    slot_formula: str = ""
    block: tuple[int, ...] = ()  # with own formulas: the first thread, and one past the last
    name: str = "A"
    element_bits: int = 0  # with own formulas: that of the layout which they came from
    paste: Source = Source()
    warp_size: int = 0  # 0: the layout's own
    colour_by: Literal["thread", "warp", "lane", "slot"] = "thread"
    copy: str = ""  # a number, "all", or empty for whichever reads best
    isolate: str = ""
    go_to: str = ""
    flip: bool = False
    notations: bool = False


@dataclass(frozen=True)
class CompareState:
    first: Source = Source("T.Fragment((8, 8), forward_fn=lambda i, j: (i * 4 + j // 2, j % 2))")
    second: Source = Source("T.Fragment((8, 8), forward_fn=lambda i, j: (i * 8 + j, 0))")
    warp_size: int = 0


@dataclass(frozen=True)
class InstructionsState:
    search: str = ""
    vendor: str = "any"
    arch: str = "any"
    type: str = "any"
    chosen: str = ""
    warps: str = "1x1"
    repeats: str = "1x1x1"
    operand: Literal["A", "B", "C"] = "C"
    selector: int = 0


@dataclass(frozen=True)
class AlgebraState:
    example: str = "Cut into tiles"
    expression: str = "zipped_divide((6,8):(8,1), (2,4))"
    dynamic: str = ""
    step: int = -1  # -1: the last
    name: str = ""  # of the result; empty for the last line's


ElementBytes = Literal[0, 1, 2, 4, 8, 16]  # 0: half a byte
Pattern = Literal["rows", "scalar-rows", "columns", "ldmatrix", "ldmatrix-trans", "operand", "sent"]


@dataclass(frozen=True)
class BanksState:
    shape: str = "16x64"
    element_bytes: ElementBytes = 2
    stored: Literal["rows", "columns", "sent"] = "rows"
    padding: str = "0"
    swizzle: str = ""
    unit: Literal["element", "byte"] = "element"
    store: Pattern = "rows"
    load: Pattern = "ldmatrix"
    op: str = ""  # of the sent fragment, without its ld or st; empty for the widest
    showing: Literal["load", "store"] = "load"
    instruction: int = -1  # -1: the worst
    group: int = -1
    memory: PackedLayout | None = None
    fragment: PackedLayout | None = None
    before: PackedLayout | None = None  # the layout that a suggestion replaced
    store_fragment: PackedLayout | None = None  # where a sent store differs from `fragment`
    store_op: str = ""
    arch: str = ""  # empty: what the sent layouts say, or else NVIDIA's


@dataclass(frozen=True)
class CoalescingState:
    example: str = "Down the columns"
    shape: str = "8x16"
    element_bytes: ElementBytes = 4
    strides: str = "1024, 1"  # empty: those of `memory`, or else dense rows
    base: str = "0"
    order: Literal["row", "column", "sent"] = "column"
    threads: int = 32
    vector: int = 1
    access: Literal["ld", "st", "cp.async"] = "ld"
    width: str = ""  # such as ".b32"; empty for the widest
    instruction: int = -1  # -1: the worst
    memory: PackedLayout | None = None
    fragment: PackedLayout | None = None


@dataclass(frozen=True)
class TmaState:
    """With a `descriptor`, that is shown instead of the box."""

    example: str = "128-byte swizzle"
    tensor: str = "1024x1024"
    box: str = "16x64"
    element_bytes: ElementBytes = 2
    swizzle: Literal["none", "32B", "64B", "128B", "128B_atom_32B", "128B_atom_64B"] = "128B"
    strides: str = ""  # empty: dense rows
    at: str = ""
    shared_address: str = ""
    global_address: str = ""
    padded: bool = False
    descriptor: str = ""
    major: Literal["K", "MN"] = "K"
    rows: str = "64"
    store: bool = False
    was_refused: bool = False  # the boxes were filled from the driver's refusal


@dataclass(frozen=True)
class KernelState:
    dump: str = ""  # empty: the example
    python: str = ""
    args: str = ""
    program: str = "0"
    arch: str = ""
    threshold: str = ""  # empty: an error is what costs time
    operation: int = 0  # its rank, the worst first
    layout: str = ""
    capture: Capture | None = None  # a TileLang kernel, which is shown instead of the dump
    # For a launch, whose CUDA C++ or PTX stands in `dump`.
    grid: str = ""
    block: str = ""
    shared_bytes: str = ""
    kernel: str = ""
    compiled: Compiled | None = None
    ir: str = ""  # Triton's, which explains its PTX. For TileLang's, `capture` does
    fix: int = 0
    output: str = ""
    picture: Literal["lanes", "layout", "path"] = "lanes"
    follow: str = ""  # the element whose path is drawn; empty: one of the first array
    request: int = -1  # of the chosen operation, by warp and trip; below 0, the worst
    totals: tuple[int, ...] = ()  # the sectors and wavefronts of the last Run
    totals_before: tuple[int, ...] = ()
    puzzle: str = ""  # the exercise whose kernels are the examples; no fix is then shown


@dataclass(frozen=True)
class GatherState:
    example: str = "Shuffled"
    element_type: Literal["int8", "int16", "int32"] = "int32"
    source: str = "2x64"
    dst_shape: str = "2x64"
    valid_shape: str = ""
    offsets: str = "96, 256, 416, 64, 224, 384, 32, 192\n352, 0, 160, 320, 480, 128, 288, 448"
    step: int = 0


@dataclass(frozen=True)
class WarpsState:
    block: str = "192"
    thread_extent: str = "48"
    lowering: Literal["current", "original"] = "current"
    arch: Literal["sm90", "sm80"] = "sm90"
    warp_size: int = 32
    warps_per_group: int = 4
    checking: bool = False
    table: str = ""
    kind: str = ""


@dataclass(frozen=True)
class LoopsState:
    example: str = "The diagonal"
    source: str = "for i in T.Parallel(16):\n    A[i, i] = A[i, i] + 1.0"
    layouts: str = 'A = Fragment((16, 16), "i * 8 + j // 2")'
    threads: str = "128"
    constants: str = ""
    line: str = ""
    sent: tuple[PackedLayout, ...] = ()  # those with no formula, each under its buffer's name


@dataclass(frozen=True)
class MeshesState:
    example: str = "Rows to columns"
    name: str = "T"
    shape: str = "8x8"
    before_mesh: str = "[0, 1, 2, 3]"
    before_placements: str = "S(0)"
    after_mesh: str = "[0, 1, 2, 3]"
    after_placements: str = "S(1)"


@dataclass(frozen=True)
class Panels:
    fragment: FragmentState = field(default_factory=FragmentState)
    compare: CompareState = field(default_factory=CompareState)
    instructions: InstructionsState = field(default_factory=InstructionsState)
    banks: BanksState = field(default_factory=BanksState)
    gather: GatherState = field(default_factory=GatherState)
    warps: WarpsState = field(default_factory=WarpsState)
    loops: LoopsState = field(default_factory=LoopsState)
    meshes: MeshesState = field(default_factory=MeshesState)
    coalescing: CoalescingState = field(default_factory=CoalescingState)
    kernel: KernelState = field(default_factory=KernelState)
    tma: TmaState = field(default_factory=TmaState)
    algebra: AlgebraState = field(default_factory=AlgebraState)


@dataclass(frozen=True)
class ExplorerState:
    """`pinned` is a (grid, row, column) of the open panel's picture, or one finding's number."""

    panel: str = "fragment"
    pinned: tuple[int, ...] = ()
    panels: Panels = field(default_factory=Panels)


GROUPS = {
    "Registers": ("fragment", "compare", "instructions", "algebra"),
    "Memory": ("banks", "coalescing", "tma", "gather"),
    "Programs": ("kernel", "warps", "loops", "meshes"),
}
PANEL_NAMES = tuple(name for names in GROUPS.values() for name in names)


def size_in(state: Any) -> float:
    """The bytes of an element, in a panel that has an `element_bytes` box."""
    size: float = state.element_bytes or 0.5
    return size


def value_at(state: Any, key: str) -> Any:
    """A key such as `first.text` reaches into a record."""
    for name in key.split("."):
        state = getattr(state, name)
    return state


def with_value(state: State, key: str, value: Any) -> State:
    name, _, rest = key.partition(".")
    if rest:
        value = with_value(getattr(state, name), rest, value)
    return replace(state, **{name: value})  # type: ignore[type-var]

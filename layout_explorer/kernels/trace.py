"""What a front end hands over. It is plain data, with no cost in it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.kernels.fixes import Fix
from layout_explorer.notations.layouts import Layouts

IR = "<ir>"  # the file of a site that has no source position
CONFLICT = "conflict"  # the kind of a line that keeps a kernel from compiling
ACCESSES = (
    *("global_load", "global_store", "global_atomic"),
    *("shared_load", "shared_store", "shared_atomic"),
    *("local_load", "local_store"),
)
PROGRAM_AXES = ("program_id(0)", "program_id(1)", "program_id(2)")
Number = int | tuple[int, ...]  # a grid is several
Program = tuple[int, ...]
Masked = np.ma.MaskedArray[Any, Any]


class Position(NamedTuple):
    file: str
    line: int
    column: int = 0


class Inputs(NamedTuple):
    """The arguments and `PROGRAM_AXES` that decide where an access goes, and whether it happens."""

    address: frozenset[str] = frozenset()
    reach: frozenset[str] = frozenset()

    @property
    def all(self) -> frozenset[str]:
        return self.address | self.reach


@dataclass(frozen=True, eq=False)
class Array:
    """`start` is its first byte's address, and `strides` count elements, with the outermost first.

    A shared one needs a `layout` to be offered another, and `fixed_by` says why it may not be.
    """

    name: str = ""
    element_bits: int = 32
    start: int = 0
    strides: tuple[int, ...] = ()
    layout: MemoryLayout | None = None
    fixed_by: str = ""


@dataclass(frozen=True, eq=False)
class Tile:
    """One execution as layouts, from a front end that knows more than the addresses show.

    Other threads could move `widest` bytes at a time, and `obstacle` says why these do not.
    `in_whole` gives it as an access to its whole array, with the `op` that the compiler is asked.
    """

    fragment: Fragment
    memory: MemoryLayout
    element_bytes: float
    op: str
    widest: int = 0
    obstacle: str = ""
    in_whole: Callable[[], "Tile"] | None = None


class Exhibit(NamedTuple):
    """The picture of a site that is no access, such as a conversion, and what to see in it."""

    result: Comparison | Fragment | None = None
    account: str = ""


@dataclass(frozen=True, eq=False)
class Site:
    """One instruction at one place. Its `positions` run from the innermost call outwards.

    `instruction` is as `wavefronts` names them, or an atomic of `costs.py`. A site with a `reason`
    is listed, but not counted. One that the compiler may join with its neighbours, `parts` in all,
    has that wider instruction as its `joined`.
    """

    kind: str
    positions: tuple[Position, ...]
    instruction: str = ""
    array: Array | None = None
    name: str = ""
    ir_lines: tuple[int, ...] = ()
    reason: str = ""
    is_hidden: bool = False  # it may use memory by instructions that the front end cannot see
    inputs: Inputs = field(default_factory=Inputs)
    verdict: str | None = None  # of a conversion, as `compare` gives it
    exhibit: Callable[[], Exhibit] | None = None
    joined: "Site | None" = None
    parts: int = 1

    @property
    def space(self) -> str:
        return self.kind.partition("_")[0]


class Requests(NamedTuple):
    """`addresses` are int64 bytes by execution, instruction and thread, or negative if idle.

    Each execution happens `repeats` times. `executions` replaces that count of them, if it is
    given. `blocks` numbers each one's block, without gaps; `repeats` are then in the blocks that
    follow, and addresses are below 2⁴².
    """

    site: Site
    addresses: Ints
    repeats: int = 1
    executions: int | None = None
    blocks: Ints | None = None
    tile: Callable[[], Tile] | None = None


class Visits(NamedTuple):
    """Executions that have no addresses to give."""

    site: Site
    times: int = 1


class Doubt(NamedTuple):
    """Why a site's totals are not known. If it `hides_visits`, nor is how often it runs."""

    site: Site
    reason: str
    hides_visits: bool = False


class Hop(NamedTuple):
    """One line's access to a value that is being followed, by `thread` and so many `others`."""

    place: str
    verb: str
    space: str
    element: str
    thread: str
    others: int


class Hazard(NamedTuple):
    """A finding about the accesses to one array, at the finding's lines."""

    finding: Finding
    array: str


class BlocksEnd(NamedTuple):
    """No later request is of a block that has been seen, so what they fetched may be forgotten."""


class Results(NamedTuple):
    """Of a launch that was run. If only a sample of it was, `scale` gives the whole from that.

    `so_far` is as `outputs`, but takes no account of the blocks that were left out.
    """

    outputs: Mapping[int | str, Masked] = {}
    so_far: Mapping[int | str, Masked] = {}
    printed: str = ""
    scale: float = 1


Event = Requests | Visits | Doubt | Hazard | BlocksEnd | Results | Finding
Emit = Callable[[Event], None]


class Argument(NamedTuple):
    """One number that the kernel was followed with. A pointer's is its address in bytes."""

    name: str
    """As the kernel calls it."""
    value: Number
    """A number, or several for a grid."""
    assumed: bool
    """Whether it is our guess, since none was given."""
    is_pointer: bool = False


class Alternative(NamedTuple):
    """Other values for some arguments.

    The smallest values empty most loops and masks, so they only try the addresses that use them.
    """

    values: Mapping[str, Number]
    is_smallest: bool = False


class Variations(NamedTuple):
    """For a front end that guesses. `replay` plays the same sites briefly, with other values."""

    alternatives: Sequence[Alternative]
    grid: Program | None
    replay: Callable[[Mapping[str, Number], Program, Emit], None]


class Resources(NamedTuple):
    """What a kernel takes of an SM, by the assembler's own figures."""

    registers: int
    """For each thread."""
    spilled_bytes: int
    """Of each thread's stack, which holds spilled registers and arrays that stay in memory."""
    shared_bytes: int
    """For each block."""
    blocks_per_sm: int
    """How many fit at once."""


class Suspect(NamedTuple):
    """An access that is worth mending. `widest` is the most bytes a lane moves in its array."""

    space: str
    array: str
    line: int
    widest: int


class Draft(NamedTuple):
    """A kernel's source, and those settings of its launch that differ from the user's."""

    source: str
    settings: Mapping[str, Any] = {}


class Proposal(NamedTuple):
    """An edit that may help. Those with different `target`s may be made together.

    One that `is_exact` changes the order of no sum, so it must keep every bit of the outputs.
    """

    description: str
    target: str
    change: Callable[[Draft], Draft]
    is_exact: bool = False


class Workshop(NamedTuple):
    """For a front end that can compile. `propose` gives groups of alternatives, the simplest first.

    `trial` runs one block of a draft, on data that is varied enough to show a wrong edit.
    """

    source: str
    propose: Callable[[Sequence[Suspect]], Iterable[Sequence[Proposal]]]
    trial: Callable[[Draft], "Trace"]
    launch: Callable[[Draft], "Trace"]


class Remedy(NamedTuple):
    """Words that lead up to some code, and the same layout in each notation."""

    words: str
    code: str
    spellings: Mapping[str, str]


class Dialect:
    """How a user of one language acts on an offered layout. This one knows no language."""

    may_pad = True
    narrows = False  # its compiler splits a vector that a layout has parted
    undrawable = "It cannot be drawn."

    def for_threads(self, spellings: Mapping[str, str]) -> Remedy:
        """For a better way of dealing a tile to the threads."""
        return Remedy("", "", spellings)

    def for_memory(
        self, array: Array, better: MemoryLayout, spellings: Mapping[str, str]
    ) -> Remedy:
        """For a better layout of a shared array."""
        return Remedy("In C, its offset is", spellings["C"], spellings)


@dataclass(frozen=True, eq=False)
class Trace:
    """`play` emits the kernel's events. `sites` are listed even if it never reaches them.

    `sources` has lines by file and number, the kernel's own file first. Marks go on the `ir_lines`
    of a file whose name is empty. `boxes` is what the Kernel panel needs to run it again, with the
    arguments that were `given`. A launch has a `block`, and a `grid` unless it is one program.
    """

    name: str
    play: Callable[[Emit], None]
    sites: Sequence[Site] = ()
    arch: str = "sm90"
    file: str = ""  # the kernel's own, where `sources` lacks it
    sources: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    program: Program = (0, 0, 0)
    grid: Program | None = None
    block: Program | None = None
    arguments: tuple[Argument, ...] = ()
    given: Mapping[str, Any] = field(default_factory=dict)
    follow: Callable[[str, tuple[int, ...]], Sequence[Hop]] | None = None  # an array's element
    workshop: Workshop | None = None
    explained_by: "Trace | None" = None  # the same kernel, from a reader that knows its layouts
    resources: Callable[[], Resources | None] = lambda: None
    configurations: Callable[[], Iterable[tuple[str, "Trace | str"]]] = tuple
    variations: Variations | None = None
    dialect: Dialect = field(default_factory=Dialect)
    layouts: Layouts = field(default_factory=Layouts)
    distinct_layouts: Mapping[str, str] = field(default_factory=dict)  # names, by a menu's labels
    layout_lines: Mapping[str, int] = field(default_factory=dict)
    fixes: tuple[Fix, ...] = ()
    boxes: Mapping[str, Any] = field(default_factory=dict)

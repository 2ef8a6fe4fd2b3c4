"""Which controls each panel has, and where."""

from typing import NamedTuple

from layout_explorer.core.layouts.distribute import ORDERS
from layout_explorer.core.layouts.swizzle import UNITS
from layout_explorer.core.target import WARP_SIZES
from layout_explorer.views.legends import COLOURINGS
from layout_explorer.widgets.controls import (
    Area,
    Button,
    Check,
    Control,
    Menu,
    Slider,
    Stepper,
    Text,
    Toggle,
    Upload,
)

FOLD = "fold."  # starts the key of a toggle that is no part of the state


class Row(NamedTuple):
    """`fold` is the key of the toggle that shows it. Rows go above the picture, or `below`."""

    controls: tuple[Control, ...]
    fold: str = ""
    below: bool = False


def _row(*controls: Control, fold: str = "", below: bool = False) -> Row:
    return Row(controls, fold, below)


def _senders(*panels: str) -> list[Control]:
    return [Button(f"send.{panel}", f"Send to {panel.capitalize()}") for panel in panels]


def _paste(prefix: str, label: str) -> list[Control]:
    hint = "TileLang, CuTe or Triton: a layout, an error or a dump. Or m16n8k8.row.col.f16:A"
    return [Area(f"{prefix}.text", label, "grow", hint), Upload(f"upload.{prefix}.text", "Upload")]


def _questions(prefix: str, of: str = "") -> list[Control]:
    unsaid = {"as written": ""}
    sizes = {size: size for size in "1248"}
    return [
        Menu(f"{prefix}.pick", f"Layout{of}", "widest"),
        Menu(f"{prefix}.likely", f"Likely shapes{of}", "medium"),
        Menu(
            f"{prefix}.swizzle_unit", f"Swizzle unit{of}", "medium", options=unsaid | _named(UNITS)
        ),
        Menu(f"{prefix}.element_bytes", f"Element bytes{of}", "medium", options=unsaid | sizes),
        Text(f"{prefix}.dynamic", f"Open values{of}", "wide", "128, 64  or  kM=64"),
    ]


def _named(values: tuple[str, ...]) -> dict[str, str]:
    return {value: value for value in values}


_THREAD_STOPS = (1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024)
_FRAGMENT = (
    _row(
        Menu("preset", "Preset", "wide"),
        Text("shape", "Shape", hint="16x8"),
        Slider("threads", "Threads", "medium", stops=_THREAD_STOPS),
        Slider("replicate", "Replicas", "medium", stops=(1, 2, 3, 4, 8, 16, 32)),
        Slider("vector", "Vector width", "medium", stops=(1, 2, 4, 8, 16)),
        Menu("order", "Order", options=ORDERS),
        Toggle(f"{FOLD}paste", "Paste"),
    ),
    _row(
        Text("thread_formula", "Thread formula", "grow", "i * 4 + j"),
        Text("slot_formula", "Slot formula", "grow", "inferred"),
        Menu("colour_by", "Colour by", options=COLOURINGS),
        Toggle(f"{FOLD}more", "More"),
        Menu("copy", "Show copy", "narrow"),
    ),
    _row(
        Text("go_to", "Go to element", hint="9, 5"),
        Text("isolate", "Isolate", "wide", "thread 6, or warp 0"),
        Menu("warp_size", "Warp size", "narrow", options=WARP_SIZES),
        Check("flip", "Threads across, as TileLang draws them"),
        fold=f"{FOLD}more",
    ),
    _row(*_paste("paste", "Paste a layout"), fold=f"{FOLD}paste"),
    _row(*_questions("paste"), fold=f"{FOLD}paste"),
    _row(
        Toggle("notations", "Show in TileLang, CuTe and Triton"),
        *_senders("compare", "banks", "coalescing", "loops"),
        below=True,
    ),
)
_COMPARE = (
    _row(
        *_paste("first", "First layout"), *_paste("second", "Second layout"), Button("swap", "Swap")
    ),
    *(
        _row(
            Text(f"{side}.shape", f"Shape ({side})", hint="if it needs one"),
            *_questions(side, f" ({side})"),
        )
        for side in ("first", "second")
    ),
    _row(
        Menu("warp_size", "Warp size", options={"as given": 0} | {str(n): n for n in WARP_SIZES}),
        below=True,
    ),
)
_INSTRUCTIONS = (
    _row(
        Text("search", "Name or shape", "grow", "16x8x16 fp16, or SM80_16x8x16_F32F16F16F32_TN"),
        Menu("vendor", "Vendor", options=("any", "NVIDIA", "AMD")),
        Menu("arch", "Architecture"),
        Menu("type", "Input type"),
    ),
    _row(
        Menu("chosen", "Instruction", "widest"),
        Text("warps", "Warps (M x N)", hint="2x2"),
        Text("repeats", "Repeats (M x N x K)", "medium", "4x8x1"),
        Menu("selector", "Selector", "narrow"),
    ),
    _row(
        Menu("operand", "Operand", "narrow", options=("C", "A", "B")),
        *_senders("fragment", "compare", "banks", "coalescing"),
        below=True,
    ),
)
_ALGEBRA = (
    _row(
        Area("expression", "CuTe expression", "grow", "zipped_divide((8,8):(8,1), (2,4))"),
        Menu("name", "Result", "medium"),
        Text("dynamic", "Open values", "wide", "128, 64  or  kM=64"),
        Menu("example", "Example", "wide"),
        Stepper("step", "Step", "medium"),
    ),
    _row(*_senders("fragment", "compare", "banks", "coalescing"), below=True),
)
_ELEMENTS = {"4 bits": 0, "fp8 (1 byte)": 1, "fp16 (2)": 2, "fp32 (4)": 4, "fp64 (8)": 8}
_BANKS = (
    _row(
        Text("shape", "Tile", "narrow", "16x64"),
        Menu("element_bytes", "Element", options=_ELEMENTS),
        Menu("stored", "Order", "medium"),
        Text("padding", "Row padding", "narrow", "elements"),
        Menu("mode", "Swizzle"),
        Text("swizzle", "B, M, S", "narrow"),
        Menu("unit", "Its unit", options=UNITS),
        Button("fix.0", "Apply", "primary"),
    ),
    _row(
        Menu("store", "Stored by", "wide"),
        Menu("load", "Loaded by", "wide"),
        Menu("op", "Its instruction"),
        Menu("arch", "Whose banks"),
        Menu("showing", "Show the", "narrow", options=("load", "store")),
        Stepper("instruction", "Instruction", "medium"),
        Stepper("group", "Group"),
        Button("fix.1", "Apply"),
        Button("fix.2", "Apply"),
    ),
    _row(*_senders("fragment", "compare"), below=True),
)
_WIDTHS = {"widest": ""} | {f"{n} bytes": f".b{8 * n}" for n in (16, 8, 4, 2)} | {"1 byte": ".b8"}
_COALESCING = (
    _row(
        Menu("example", "Example", "wide"),
        Text("shape", "Tile", "narrow", "8x16"),
        Menu("element_bytes", "Element", options=_ELEMENTS),
        Text("strides", "Tensor's strides", hint="dense rows"),
        Text("base", "Base, in bytes", hint="0"),
        Menu("access", "Access", options={"load": "ld", "store": "st", "cp.async": "cp.async"}),
        Menu("width", "Its width", options=_WIDTHS),
    ),
    _row(
        Menu("order", "Lanes run", "wide"),
        Slider("threads", "Threads", "medium", stops=(32, 64, 128, 256, 512, 1024)),
        Slider("vector", "Vector width", "medium", stops=(1, 2, 4, 8, 16)),
        Stepper("instruction", "Instruction", "medium"),
        Button("fix", "Apply the suggested layout", "primary"),
    ),
    _row(*_senders("fragment", "compare"), below=True),
)
_TMA = (
    _row(
        Menu("example", "Example", "wide"),
        Text("tensor", "Tensor", hint="1024x1024"),
        Text("box", "Box", "narrow", "16x64"),
        Menu("element_bytes", "Element", options=_ELEMENTS),
        Menu("swizzle", "Swizzle", "medium"),
        Text("at", "Box's corner", hint="0, 0"),
        Check("store", "Store"),
        Check("padded", "Padded"),
        Toggle(f"{FOLD}more", "More"),
    ),
    _row(
        Text("strides", "Tensor's strides", hint="dense rows"),
        Text("global_address", "Global address", hint="0"),
        Text("shared_address", "Shared address", hint="0"),
        fold=f"{FOLD}more",
    ),
    _row(
        Text("descriptor", "Or a descriptor, or its error", "wide", "0x4000004000010000"),
        Menu("major", "Its major side", options=("K", "MN")),
        Text("rows", "Its M or N", "narrow", "64"),
    ),
    _row(*_senders("fragment", "compare", "banks"), below=True),
)
_KERNEL = (
    _row(
        Area("dump", "Triton IR", "grow", "Paste a .ttgir file here."),
        Upload("upload.dump", "Upload"),
        Text("args", "Arguments", "grow", "n=1024, stride=64"),
        Text("program", "Program", "narrow", "0"),
        Toggle(f"{FOLD}more", "Source and more"),
    ),
    _row(
        Area("python", "Python source", "grow", "Paste the kernel, to mark its lines."),
        Upload("upload.python", "Upload"),
        Text("arch", "Architecture"),
        Menu(
            "threshold", "Costly above", options={f"{n}× ideal": n for n in ("1", "1.5", "2", "4")}
        ),
        fold=f"{FOLD}more",
    ),
    _row(
        *_senders("banks", "coalescing", "compare"),
        Menu("layout", "The kernel's layouts", "widest"),
        *_senders("fragment"),
        below=True,
    ),
)
_GATHER = (
    _row(
        Menu("example", "Example", "wide"),
        Menu("element_type", "Element", options=("int8", "int16", "int32")),
        Text("source", "Source"),
        Text("dst_shape", "Destination"),
        Text("valid_shape", "Valid part", hint="all"),
        Stepper("step", "Register", "medium"),
    ),
    _row(Area("offsets", "Offsets, in bytes", "grow", "A line for each row")),
)
_TABLE_HINT = "Paste a printed list, array or tensor, one value a line, or CSV with a header."
_WARPS = (
    _row(
        Text("block", "Block (x, y, z)", hint="128, or 32, 4"),
        Text("thread_extent", "Extent (0: block)", hint="0"),
        Menu("lowering", "Lowering", options=("current", "original")),
        Menu("arch", "GPU", "medium", options={"sm_90 or later": "sm90", "sm_80": "sm80"}),
        Menu("warp_size", "Warp size", "narrow", options=WARP_SIZES),
        Slider("warps_per_group", "Warps per group", "medium", stops=tuple(range(1, 9))),
        Toggle("checking", "Check my table"),
    ),
    _row(
        Area("table", "What your kernel produced", "grow", _TABLE_HINT),
        Menu("kind", "Kind of value", "wide"),
        Upload("upload.table", "Upload"),
        fold="checking",
    ),
)
_LOOPS = (
    _row(
        Menu("example", "Example", "wide"),
        Text("threads", "Threads", hint="as needed"),
        Text("constants", "Names", "grow", "block_M=64, block_N=32"),
        Text("line", "Loop at line", hint="any"),
        Button("fix", "Apply the suggested layouts"),
    ),
    _row(
        Area("source", "Loop", "grow", "A loop, or TileLang's error about one"),
        Area("layouts", "Fragments", "grow", "A = a layout in any notation"),
    ),
)
_MESHES = (
    _row(
        Menu("example", "Example", "wide"),
        Text("name", "Name", "narrow", "T"),
        Text("shape", "Tensor", "narrow"),
        *(
            Text(f"{when}_{what}", f"{what.capitalize()} {when}", "medium", hint)
            for when in ("before", "after")
            for what, hint in (("mesh", "[0, 1], or 2x4"), ("placements", "R, S(0) or P"))
        ),
    ),
)
FORMS: dict[str, tuple[Row, ...]] = {
    "fragment": _FRAGMENT,
    "compare": _COMPARE,
    "instructions": _INSTRUCTIONS,
    "algebra": _ALGEBRA,
    "banks": _BANKS,
    "coalescing": _COALESCING,
    "tma": _TMA,
    "gather": _GATHER,
    "kernel": _KERNEL,
    "warps": _WARPS,
    "loops": _LOOPS,
    "meshes": _MESHES,
}

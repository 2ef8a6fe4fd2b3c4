"""Other libraries' live layouts as text, recognised without importing them."""

from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief

# Gluon's class, Triton's encoding, and the attribute that supplies each field.
_GLUON: dict[str, tuple[str, dict[str, str]]] = {
    "BlockedLayout": ("blocked", {
        "sizePerThread": "size_per_thread", "threadsPerWarp": "threads_per_warp",
        "warpsPerCTA": "warps_per_cta", "order": "order",
    }),
    "SliceLayout": ("slice", {"dim": "dim", "parent": "parent"}),
    "DistributedLinearLayout": ("linear", {
        "register": "reg_bases", "lane": "lane_bases", "warp": "warp_bases", "shape": "shape",
    }),
    "DotOperandLayout": ("dot_op", {
        "opIdx": "operand_index", "parent": "parent", "kWidth": "k_width",
    }),
    "NVMMADistributedLayout": ("nvidia_mma", {
        "warpsPerCTA": "warps_per_cta", "instrShape": "instr_shape",
    }),
    "AMDMFMALayout": ("amd_mfma", {
        "warpsPerCTA": "warps_per_cta", "instrShape": "instr_shape", "isTransposed": "transposed",
        "tilesPerWarp": "tiles_per_warp", "elementBitWidth": "element_bitwidth",
    }),
    "AMDWMMALayout": ("amd_wmma", {
        "version": "version", "isTranspose": "transposed", "instrShape": "instr_shape",
        "warpsPerCTA": "warps_per_cta",
    }),
    "SwizzledSharedLayout": ("swizzled_shared", {
        "vec": "vec", "perPhase": "per_phase", "maxPhase": "max_phase", "order": "order",
    }),
    "NVMMASharedLayout": ("nvmma_shared", {
        "swizzlingByteWidth": "swizzle_byte_width", "elementBitWidth": "element_bitwidth",
        "transposed": "transposed", "fp4Padded": "fp4_padded",
    }),
    "PaddedSharedLayout": ("padded_shared", {"offset": "offset_bases", "shape": "shape"}),
    "SharedLinearLayout": ("shared_linear", {"offset": "offset_bases"}),
}  # fmt: skip
_CLUSTER = {"CGALayout": "cga_layout", "block": "block_bases", "CTAsPerCGA": "ctas_per_cga"}


def text_of(thing: Any) -> str:
    if type(thing).__name__ in _GLUON:
        return _gluon(thing)
    if hasattr(thing, "get_input_shape") or hasattr(thing, "forward_thread"):
        return repr(thing)
    if hasattr(thing, "shape") and hasattr(thing, "stride") and not callable(thing.stride):
        return f"{thing.shape}:{thing.stride}"
    for outer, inner in (("layoutB", "layoutA"), ("outer", "inner")):  # pycute, tensor-layouts
        if hasattr(swizzle := getattr(thing, outer, None), "bits"):
            stages = f"Sw<{swizzle.bits},{swizzle.base},{swizzle.shift}> o {thing.offset}"  # type: ignore[union-attr]
            return f"{stages} o {text_of(getattr(thing, inner))}"
    raise LayoutError(
        "Expected a layout, its printed text, or a TileLang, Gluon, pycute or tensor-layouts "
        f"object, but got {brief(thing)}."
    )


def _gluon(layout: Any) -> str:
    kind, attributes = _GLUON[type(layout).__name__]
    values = {
        name: getattr(layout, member, None) for name, member in (attributes | _CLUSTER).items()
    }
    fields = {name: _value(value) for name, value in values.items() if value is not None}
    if kind == "nvidia_mma":
        fields["versionMajor"] = _value(layout.version[0])
    if kind == "amd_wmma" and hasattr(layout, "warp_bases"):
        registers, warps = _value(layout.reg_bases or []), _value(layout.warp_bases)
        fields["ctaLayout"] = f"{{register = {registers}, warp = {warps}}}"
    pairs = ", ".join(f"{a}:+{b}" for a, b in getattr(layout, "interval_padding_pairs", ()))
    body = ", ".join(f"{name} = {value}" for name, value in fields.items())
    return f"#ttg.{kind}<{pairs and f'[{pairs}] '}{{{body}}}>"


def _value(value: Any) -> str:
    if type(value).__name__ in _GLUON:
        return _gluon(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return str(value).lower()

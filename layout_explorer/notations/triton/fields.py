"""Every field that each encoding may have, and older spellings in terms of Triton 3.9's."""

from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.found import UnderstoodError, unsupported
from layout_explorer.notations.triton.syntax import Encoding

_CLUSTER = {"CGALayout", "CTAsPerCGA", "CTASplitNum", "CTAOrder"}
_SWIZZLED = {"vec", "perPhase", "maxPhase", "order", *_CLUSTER}
_LINEAR = {"register", "lane", "warp", "block", "shape"}
_MATRIX = {"warpsPerCTA", "instrShape", *_CLUSTER}
FIELDS = {
    "blocked": {"sizePerThread", "threadsPerWarp", "warpsPerCTA", "order", *_CLUSTER},
    "slice": {"dim", "parent"},
    "linear": _LINEAR,
    "generic_linear": _LINEAR,
    "dot_op": {"opIdx", "parent", "kWidth"},
    "nvidia_mma": {"versionMajor", "versionMinor", *_MATRIX},
    "amd_mfma": {"version", "isTransposed", "tilesPerWarp", "elementBitWidth", *_MATRIX},
    "amd_wmma": {"version", "isTranspose", "tilesPerWarp", "ctaLayout", *_MATRIX},
    "shared": {"hasLeadingOffset", *_SWIZZLED},
    "swizzled_shared": _SWIZZLED,
    "amd_rotating_shared": _SWIZZLED,
    "nvmma_shared": {"swizzlingByteWidth", "transposed", "elementBitWidth", "fp4Padded", "rank"}
    | _CLUSTER,
    "padded_shared": {"padding", "order", "shape", "offset", "block", *_CLUSTER},
    "shared_linear": {"offset", "block", "alignment", "shape"},
    "tensor_memory_encoding": {
        "blockM",
        "blockN",
        "colStride",
        "CGALayout",
        "twoCTAs",
        "fp4Padded",
    },
    "tensor_memory_scales_encoding": {"CGALayout", "blockRepOrder"},
}
_OLD_KINDS = {"mma": "nvidia_mma", "mfma": "amd_mfma", "wmma": "amd_wmma"}
_OLD_NAMES = {
    ("nvidia_mma", "version"): "versionMajor",
    ("amd_mfma", "versionMajor"): "version",
    ("amd_wmma", "isTransposed"): "isTranspose",
}
_ACCUMULATOR_BITS = {"f32": 32, "i32": 32, "f64": 64}
_REGISTER_BITS = 32


def check_kind(kind: str) -> None:
    if kind == "partitioned_shared":
        raise unsupported("partitioned shared memory.")
    if _OLD_KINDS.get(kind, kind) not in FIELDS:
        raise unsupported(f"{brief(kind)} is not an encoding that we know.")


def in_current_spelling(encoding: Encoding, element_bits: int) -> Encoding:
    """Also refuses any field that we do not know, since it may move the elements.

    `element_bits` is 0 if the tensor's type is not known.
    """
    check_kind(encoding.kind)
    kind = _OLD_KINDS.get(encoding.kind, encoding.kind)
    fields = {_OLD_NAMES.get((kind, name), name): value for name, value in encoding.fields.items()}
    if len(fields) < len(encoding.fields):
        raise LayoutError(f"The {kind} encoding gives one field under two names.")
    if isinstance(fields.get("parent"), Encoding):
        fields["parent"] = in_current_spelling(fields["parent"], element_bits)
    if kind == "amd_mfma":
        _update_mfma(fields)
    if kind.startswith("tensor_memory"):
        _update_tensor_memory(Encoding(kind, fields), element_bits)
    if kind == "dot_op" and not fields.get("kWidth"):
        fields["kWidth"] = _implied_width(Encoding(kind, fields).parent(), element_bits)
    _check_names(kind, fields)
    return Encoding(kind, fields)


def _update_mfma(fields: dict[str, Any]) -> None:
    fields.pop("versionMinor", None)  # it names the GPU, and moves nothing
    if "nonKDim" in fields and "instrShape" not in fields:
        fields["instrShape"] = [fields.pop("nonKDim")] * 2
    if "elementType" in fields and "elementBitWidth" not in fields:
        element = fields.pop("elementType")
        if str(element) not in _ACCUMULATOR_BITS:
            raise LayoutError(f"In amd_mfma, elementType is f32, i32 or f64, not {brief(element)}.")
        fields["elementBitWidth"] = _ACCUMULATOR_BITS[element]


def _update_tensor_memory(encoding: Encoding, element_bits: int) -> None:
    fields = encoding.fields
    if "unpacked" in fields and "colStride" not in fields:  # each element has a cell to itself
        per_cell = _REGISTER_BITS // (element_bits or _REGISTER_BITS)
        fields["colStride"] = per_cell if encoding.flag("unpacked") else 1
        del fields["unpacked"]
    if "CGALayout" not in fields:
        down, across = (encoding.power(name, 1) for name in ("CTASplitM", "CTASplitN"))
        if min(down, across) > 1:
            raise unsupported("CTASplitM with CTASplitN, which does not say how CTAs are numbered.")
        fields.pop("CTASplitM", None)
        fields.pop("CTASplitN", None)
        fields["CGALayout"] = [[1 << bit, 0] for bit in range(down.bit_length() - 1)]
        fields["CGALayout"] += [[0, 1 << bit] for bit in range(across.bit_length() - 1)]


def _implied_width(parent: Encoding, element_bits: int) -> int:
    """Older releases leave kWidth out where it is one register's worth of elements."""
    if parent.kind == "blocked":
        return 0
    if parent.kind != "nvidia_mma":
        raise LayoutError("The dot_op encoding lacks its `kWidth` field.")
    if not element_bits:
        raise UnderstoodError(
            "A dot_op with no kWidth depends on the element's size. Paste the type too, or give "
            "element_bytes.",
            argument="element_bytes",
        )
    return max(_REGISTER_BITS // element_bits, 1)


def _check_names(kind: str, fields: dict[str, Any]) -> None:
    unknown = sorted(fields.keys() - FIELDS[kind])
    if isinstance(tiling := fields.get("ctaLayout"), dict):
        unknown += sorted(tiling.keys() - {"register", "warp"})
        unknown += sorted(fields.keys() & {"warpsPerCTA", "tilesPerWarp"})
    if "offset" in fields and "order" in fields:
        unknown.append("order")
    if unknown:
        raise LayoutError(
            f"We do not know what {listing([*map(brief, unknown)], last='or')} does in this {kind} "
            "encoding, and it may move the elements. Triton 3.1 to 3.9 is understood."
        )

"""Gluon's layout classes, read as source, as a `repr` or as live objects, and written."""

import ast
import dataclasses
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import brief, listing, times
from layout_explorer.notations.found import (
    Found,
    Scanner,
    Span,
    label_before,
    refusing,
    symbolic,
    unsupported,
)
from layout_explorer.notations.paste import Paste
from layout_explorer.notations.python_calls import (
    call_end,
    expression_at,
    last_name,
    literal_integer,
    module_start,
    named_arguments,
)
from layout_explorer.notations.triton import build, writing
from layout_explorer.notations.triton.clusters import steps_of
from layout_explorer.notations.triton.syntax import Encoding, read_encoding

NOTATION = "gluon"


class _Class(NamedTuple):
    """`fields` gives the IR's name for each parameter, in the order of Triton 3.9."""

    kind: str
    fields: dict[str, str]


CLASSES = {
    "BlockedLayout": _Class("blocked", {
        "size_per_thread": "sizePerThread", "threads_per_warp": "threadsPerWarp",
        "warps_per_cta": "warpsPerCTA", "order": "order", "cga_layout": "CGALayout",
    }),
    "SliceLayout": _Class("slice", {"dim": "dim", "parent": "parent"}),
    "DistributedLinearLayout": _Class("linear", {
        "reg_bases": "register", "lane_bases": "lane", "warp_bases": "warp",
        "block_bases": "block", "shape": "shape",
    }),
    "DotOperandLayout": _Class("dot_op", {
        "operand_index": "opIdx", "parent": "parent", "k_width": "kWidth",
    }),
    "NVMMADistributedLayout": _Class("nvidia_mma", {
        "version": "versionMajor", "warps_per_cta": "warpsPerCTA", "instr_shape": "instrShape",
        "cga_layout": "CGALayout",
    }),
    "AMDMFMALayout": _Class("amd_mfma", {
        "version": "version", "instr_shape": "instrShape", "transposed": "isTransposed",
        "warps_per_cta": "warpsPerCTA", "element_bitwidth": "elementBitWidth",
        "tiles_per_warp": "tilesPerWarp", "cga_layout": "CGALayout",
    }),
    "AMDWMMALayout": _Class("amd_wmma", {
        "version": "version", "transposed": "isTranspose", "warp_bases": "warp",
        "reg_bases": "register", "instr_shape": "instrShape", "cga_layout": "CGALayout",
        "rank": "rank",
    }),
    "SwizzledSharedLayout": _Class("swizzled_shared", {
        "vec": "vec", "per_phase": "perPhase", "max_phase": "maxPhase", "order": "order",
        "cga_layout": "CGALayout",
    }),
    "NVMMASharedLayout": _Class("nvmma_shared", {
        "swizzle_byte_width": "swizzlingByteWidth", "element_bitwidth": "elementBitWidth",
        "rank": "rank", "transposed": "transposed", "fp4_padded": "fp4Padded",
        "cga_layout": "CGALayout",
    }),
    "PaddedSharedLayout": _Class("padded_shared", {
        "interval_padding_pairs": "padding", "offset_bases": "offset", "cga_layout": "CGALayout",
        "shape": "shape",
    }),
    "SharedLinearLayout": _Class("shared_linear", {
        "offset_bases": "offset", "block_bases": "block", "alignment": "alignment",
    }),
    "TensorMemoryLayout": _Class("tensor_memory_encoding", {
        "block": "block", "col_stride": "colStride", "cga_layout": "CGALayout",
        "two_ctas": "twoCTAs", "fp4_padded": "fp4Padded",
    }),
    "TensorMemoryScalesLayout": _Class("tensor_memory_scales_encoding", {
        "cga_layout": "CGALayout",
    }),
}  # fmt: skip
# Parameters that releases before 3.9 had.
_OLDER = {
    "ctas_per_cga": "CTAsPerCGA",
    "cta_split_num": "CTASplitNum",
    "cta_order": "CTAOrder",
    "block_bases": "block",
    "warps_per_cta": "warpsPerCTA",
    "tiles_per_warp": "tilesPerWarp",
    "elem_type": "elementType",
    "order": "order",
    "unpacked": "unpacked",
}
_WMMA_IN_3_6 = (
    "version",
    "transposed",
    "warps_per_cta",
    "instr_shape",
    "tiles_per_warp",
    "cga_layout",
)
_PADDED_BY_ORDER = ("interval_padding_pairs", "shape", "order", "cga_layout")
_ELEMENT_TYPES = {"fp32": "f32", "float32": "f32", "int32": "i32", "fp64": "f64", "float64": "f64"}
_NO_TABLE = {
    "AutoLayout": "AutoLayout, which the compiler replaces. Paste the layout that it chose.",
    "CoalescedLayout": "CoalescedLayout, which the compiler replaces. Paste the one that it chose.",
    "PartitionedSharedLayout": "partitioned shared memory.",
}
_START = re.compile(rf"(?:{'|'.join([*CLASSES, *_NO_TABLE])})\s*(?:\.\s*\w+\s*)?\(")
_TRACES = re.compile(
    r"[(,]\s*(?:threads_per_warp|warps_per_cta|per_phase|lane_bases|offset_bases|operand_index"
    r"|swizzle_byte_width)\s*=\s*[\[\d]|Layout\s*\(\s*(?:\[|dim\s*=)"
)


def _claim(paste: Paste, start: re.Match[str], floor: int) -> Span:
    first = max(module_start(paste, start.start()), floor)
    return Span(first, call_end(paste, start.end() - 1), "code")


def _read(paste: Paste, spans: list[Span]) -> Iterator[Found]:
    """A later layout may use an earlier one by name, and is then the one that is meant."""
    found: list[Found] = []
    definitions: dict[str, Encoding] = {}
    used: set[str] = set()
    for span in spans:
        label = label_before(paste, span.start)
        name = label or paste.text[span.start : span.stop].partition("(")[0].rpartition(".")[2]
        try:
            call = expression_at(paste, span)
            encoding = _encoding(call, definitions)
        except LayoutError as error:
            found.append(Found(name, NOTATION, span, str(error), refusing(error), label))
            definitions.pop(label, None)
            continue
        used |= {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
        definitions[label] = encoding
        found.append(
            Found(name, NOTATION, span, repr(encoding), partial(build.alone, encoding), label)
        )
    yield from (layout._replace(spare=layout.label in used) for layout in found)


def _encoding(call: ast.expr, definitions: Mapping[str, Encoding]) -> Encoding:
    function = call.func if isinstance(call, ast.Call) else call
    name = last_name(function)
    if name in _NO_TABLE:
        raise unsupported(_NO_TABLE[name])
    if not isinstance(call, ast.Call) or name not in (*CLASSES, "with_identity_for"):
        raise LayoutError(f"Cannot read {brief(ast.unparse(function))}. Paste the printed layout.")
    kind, spellings = CLASSES.get(name, CLASSES["PaddedSharedLayout"])
    arguments = named_arguments(call, _parameters(name, call))
    if unknown := arguments.keys() - spellings.keys() - _OLDER.keys():
        raise LayoutError(f"We do not know what {listing(sorted(unknown))} does in a {name}.")
    values = {parameter: _value(node, definitions) for parameter, node in arguments.items()}
    fields = {
        (_OLDER | spellings)[parameter]: value
        for parameter, value in values.items()
        if value is not None
    }
    return Encoding(kind, _as_in_the_ir(kind, fields))


def _parameters(name: str, call: ast.Call) -> tuple[str, ...]:
    if name == "with_identity_for":
        return _PADDED_BY_ORDER
    match name, call.args:
        case "AMDWMMALayout", [_, _, ast.List([ast.Constant(), *_]), *_]:
            return _WMMA_IN_3_6
    return tuple(CLASSES[name].fields)


def _as_in_the_ir(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    match fields:
        case {"versionMajor": [major, minor]}:
            fields |= {"versionMajor": major, "versionMinor": minor}
        case {"padding": list(pairs)} if all(type(p) is list and len(p) == 2 for p in pairs):
            fields["padding"] = [tuple(pair) for pair in pairs]
        case {"block": [rows, columns]} if kind == "tensor_memory_encoding":
            del fields["block"]
            fields |= {"blockM": rows, "blockN": columns}
        case {"warp": _} if kind == "amd_wmma":
            fields["ctaLayout"] = {level: fields.pop(level, []) for level in ("register", "warp")}
            fields.pop("rank", None)  # the bases show it, and are checked against the shape
    if kind.startswith("tensor_memory") and "CTASplitNum" in fields:
        split = Encoding(kind, fields).powers("CTASplitNum", 2)
        del fields["CTASplitNum"]
        fields |= dict(zip(("CTASplitM", "CTASplitN"), split, strict=True))
    return fields


def _value(node: ast.expr, definitions: Mapping[str, Encoding]) -> Any:
    match node:
        case ast.Constant(value) if value is None or isinstance(value, bool):
            return value
        case ast.List(items) | ast.Tuple(items):
            return [_value(item, definitions) for item in items]
        case ast.Subscript(wrapper, inner) | ast.Call(wrapper, [inner]) if (
            last_name(wrapper) == "constexpr"
        ):
            return _value(inner, definitions)
        case ast.Call():
            return _encoding(node, definitions)
        case ast.Name(id=name) if name in definitions:
            return definitions[name]
        case ast.Name() | ast.Attribute() if last_name(node) in _ELEMENT_TYPES:
            return _ELEMENT_TYPES[last_name(node)]
        case ast.Attribute():
            raise symbolic(brief(ast.unparse(node)))
    return literal_integer(node)


def source_of(layout: Any) -> str:
    """A live layout as a call, with every field that its class has."""
    name = type(layout).__name__
    if dataclasses.is_dataclass(layout):
        members = [field.name for field in dataclasses.fields(layout)]
    else:
        members = [member for member in CLASSES[name].fields | _OLDER if hasattr(layout, member)]
    arguments = (f"{member}={_source(getattr(layout, member))}" for member in members)
    return f"{name}({', '.join(arguments)})"


def _source(value: Any) -> str:
    if type(value).__name__ in CLASSES:
        return source_of(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_source, value))}]"
    return str(value)


def write(layout: Layout) -> str:
    """A call for `gluon.language as gl`. If it does not hold the shape, a comment does."""
    kind, fields = read_encoding(writing.encoding_of(layout))
    kind = kind.removeprefix("generic_")
    name = next(name for name, known in CLASSES.items() if known.kind == kind)
    parameters = {field: parameter for parameter, field in CLASSES[name].fields.items()}
    if kind in ("linear", "padded_shared"):
        fields["shape"] = list(layout.shape)
    if kind == "padded_shared":
        fields["padding"] = [list(pair) for pair in fields["padding"]]
        if "order" in fields:
            name += ".with_identity_for"
            parameters["order"] = "order"
        else:
            fields["CGALayout"] = _steps(fields.pop("block"), layout)
    if kind == "tensor_memory_encoding":
        fields = {"block": (fields.pop("blockM"), fields.pop("blockN")), **fields}
    if "blockRepOrder" in fields:
        raise LayoutError("TensorMemoryScalesLayout cannot order its blocks along K first.")
    module = "gl.nvidia.blackwell" if kind.startswith("tensor_memory") else "gl"
    arguments = ", ".join(f"{parameters[field]}={value}" for field, value in fields.items())
    comment = "" if "shape" in fields else f"  # read with shape={times(layout.shape)}"
    if kind == "tensor_memory_encoding":
        comment += f", element_bytes={writing.element_bytes(layout)}"
    return f"{module}.{name}({arguments}){comment}"


def _steps(blocks: list[list[int]], layout: Layout) -> list[list[int]]:
    if (divided := steps_of(blocks, layout.shape)) is None:
        raise LayoutError("A padded layout needs each CTA's share to be a box.")
    return divided[1]


SCANNER = Scanner(_START, _claim, _read, _TRACES)

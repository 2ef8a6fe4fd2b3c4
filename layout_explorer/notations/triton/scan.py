"""Find Triton's layouts in text: encodings alone, in types, or in a whole TTGIR dump."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial

from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import CELL_BITS, TENSOR_COLUMNS, TENSOR_LANES
from layout_explorer.core.wording import times
from layout_explorer.notations.brackets import GAP, Brackets
from layout_explorer.notations.found import Build, Found, Hints, Scanner, Span, refusing, symbolic
from layout_explorer.notations.grammar import syntax_error
from layout_explorer.notations.paste import Paste
from layout_explorer.notations.triton import build
from layout_explorer.notations.triton.aliases import ALIAS, Aliases
from layout_explorer.notations.triton.fields import check_kind, in_current_spelling
from layout_explorer.notations.triton.syntax import Encoding, read_encoding, undefined_alias

NOTATION = "triton"
_TENSOR_MEMORY_BITS = TENSOR_LANES * TENSOR_COLUMNS * CELL_BITS
_OWN_DIALECTS = ("ttg", "ttng", "triton_gpu", "triton_nvidia_gpu")
# Attributes of these dialects, and the two memory spaces, are not layouts.
_KIND = (
    r"#(?!(?:llvm|nvvm|rocdl|arith|gpu|tt|nvg|nvgpu|nvws|vector|dlti|cute\w*)\.)"
    r"[a-z]\w*\.(?!shared_memory\b|tensor_memory\b)\w+"
)
_START = re.compile(
    rf"(?P<alias>#\w+{GAP}={GAP}(?={_KIND}|#\w+ *\n))"
    rf"|(?P<encoding>(?=#(?:{'|'.join(_OWN_DIALECTS)})\.){_KIND}|{_KIND}(?=\s*<\s*\{{))"
    r"|(?P<type><(?=\s*(?:[0-9][0-9\s]{0,20}|\?|[a-zA-Z])x)|<(?<=tensor<)|<(?<=memdesc<))"
)
_MOST_BRACKETS = 40
ENCODING_PIECE = re.compile(
    r"[{,]\s*(?:(?:sizePerThread|warpsPerCTA|perPhase|parent|swizzlingByteWidth)\s*="
    r"|(?:lane|offset)\s*=\s*\[\s*\[)|x\w+\s*,\s*#"
)
_ANGLES = Brackets("<", ">", comment="//", stop=r"#\w+ *= *#")
_ATTRIBUTE = re.compile(r"#\w+(?:\.\w+)?")
_OPENS = re.compile(rf"{GAP}<")
_HEADER = re.compile(
    r"< *(?P<sizes>(?:(?:[0-9]{1,12}|\?|[a-zA-Z]) *x *){1,32})"
    r"(?P<element>!?[a-z][\w.]{0,40}(?:<[^<>]{0,80}>)?) *(?:, *(?=#)|>$)"
)
_REST_OF_TYPE = re.compile(
    r"(?: *, *#[\w.]+)?(?: *, *mutable)?(?: *, *((?:[0-9]{1,9}x){0,32}[0-9]{1,9}))? *>"
)
_TARGET = re.compile(r"""target"? ?= ?"(?:(cuda:[0-9]{2,3})|hip:(gfx[0-9a-f]{3,4}))\b""")
_RANK = re.compile(
    r"#\w+\.(nvmma_shared|tensor_memory\w+)\b"
    r"|#\w+\.\w*shared\w* *<.*?(?:order *= *|offset *= *\[) *\[([^\]]*)"
)


def _claim(paste: Paste, start: re.Match[str], floor: int) -> Span | None:
    position = start.start()
    if start.lastgroup == "alias":
        return Span(position, _attribute_end(paste, start.end()), "alias")
    if start.lastgroup == "encoding":
        return Span(position, _attribute_end(paste, position), "encoding")
    if re.match(r"\s*(?:ptr|\(|0x\w{6})", paste.text[position + 1 : position + 20]):
        return None  # CuTe's tensor
    stop = _ANGLES.end(paste, position)
    encoded = "#" in paste.text[position:stop]
    is_plain = paste.text.endswith("tensor", 0, position) and _HEADER.fullmatch(
        paste.text, position, stop
    )
    # Claimed, and so refused, or else each of its brackets would be followed to the end again.
    is_endless = paste.text.count("<", position, stop) > _MOST_BRACKETS
    if not (encoded or is_plain or is_endless):
        return None
    return Span(position, stop, "type")


def _attribute_end(paste: Paste, position: int) -> int:
    name = _ATTRIBUTE.match(paste.text, position)
    assert name is not None
    opens = _OPENS.match(paste.text, name.end()) if "." in name[0] else None
    return _ANGLES.end(paste, opens.end() - 1) if opens else name.end()


def _read(paste: Paste, spans: list[Span]) -> Iterator[Found]:
    """The layouts of the types, and the encodings that no type uses."""
    sources = {span: " ".join(_ANGLES.code(paste, *span[:2]).split()) for span in spans}
    definitions = {span: _definition(sources[span]) for span in spans if span.form == "alias"}
    aliases = Aliases(list(definitions.values()))
    typed: list[Found] = []
    known: dict[tuple[str, int], Found] = {}
    untyped: list[tuple[Span, str, str]] = []
    plain_types: set[str] = set()
    for span, source in sources.items():
        if span.form == "type" and "#" not in source:
            plain_types.add(source)
        elif span.form == "type":
            if (source, aliases.revision) not in known:  # a dump repeats a few types many times
                known[source, aliases.revision] = _in_type(span, source, aliases)
            typed.append(known[source, aliases.revision]._replace(span=span))
        else:
            name, source = definitions.get(span, (_label(source), source))
            if span.form == "alias":
                aliases.define(name, source)
            untyped.append((span, name, aliases.expanded(source)))
    targets = {"".join(target) for target in _TARGET.findall(paste.text)}
    arch = targets.pop().replace("cuda:", "sm") if len(targets) == 1 else ""
    yield from (found._replace(prepare=partial(_for_arch, found.prepare, arch)) for found in typed)
    # triton-tensor-layout takes an encoding and a plain type.
    plain = _HEADER.search(plain_types.pop()) if len(plain_types) == 1 and not typed else None
    for span, name, whole in untyped:
        if not (typed and definitions.get(span) in aliases.used):
            prepare = partial(_for_arch, partial(_alone, whole, plain), arch)
            yield Found(name, NOTATION, span, whole, prepare, spare=True)


def _for_arch(prepare: Callable[[Hints], Build], arch: str, hints: Hints) -> Build:
    build = prepare(hints)
    return (lambda: build().with_arch(arch)) if arch else build


def _definition(source: str) -> tuple[str, str]:
    name, _, value = source.partition("=")
    return name.strip(), value.strip()


def _in_type(span: Span, source: str, aliases: Aliases) -> Found:
    header = _HEADER.match(source, source.index("<"))
    if header is None:
        error = syntax_error("Triton", source, source.index("<") + 1, "sizes, a type and a layout")
        return Found(source[:40], NOTATION, span, source, refusing(error))
    end = (
        _attribute_end(Paste([source]), header.end())
        if _ATTRIBUTE.match(source, header.end())
        else 0
    )
    encoding = source[header.end() : end]
    whole = aliases.expanded(encoding)
    sizes = _sizes(header)
    name = _label(encoding)
    if not end or (rest := _REST_OF_TYPE.fullmatch(source, end)) is None:
        error = syntax_error("Triton", source, end or header.end(), "the end of the type")
        return Found(f"{name} {times(sizes)}", NOTATION, span, source, refusing(error))
    shape, allocation = _without_buffers(whole, sizes, rest[1].split("x") if rest[1] else sizes)
    view = f" of {times(allocation)}" if allocation != shape else ""
    bits = element_bits(header["element"])
    # The element's width shows only in a memory layout, and in an operand with no kWidth.
    sized = (
        "shared" in whole
        or "tensor_memory" in whole
        or ("dot_op" in whole and "kWidth" not in whole)
    )
    key = (whole, shape, allocation, bits if sized else 0)
    prepare = partial(_typed, whole, shape, allocation, bits)
    if (
        whole.startswith("#ttng.tensor_memory")
        and shape != tuple(sizes)
        and _may_overflow(sizes, bits)
    ):
        staged = partial(_in_stages, prepare, math.prod(map(int, sizes[: -len(shape)])))
        return Found(f"{name} {times(sizes)}", NOTATION, span, (key, tuple(sizes)), staged)
    return Found(f"{name} {times(shape)}{view}", NOTATION, span, key, prepare)


def _may_overflow(sizes: list[str], bits: int) -> bool:
    is_known = all(size.isdigit() and len(size) < 10 for size in sizes)
    return is_known and math.prod(map(int, sizes)) * bits > _TENSOR_MEMORY_BITS


def _in_stages(prepare: Callable[[Hints], Build], stages: int, hints: Hints) -> Build:
    """One stage is drawn, but tensor memory must hold them all."""
    one_stage = prepare(hints)

    def checked() -> Layout:
        layout = one_stage()
        assert isinstance(layout, MemoryLayout)
        needed = stages * (int(layout.columns.max()) + 1)
        if needed <= TENSOR_COLUMNS:
            return layout
        message = f"Its {stages:,} stages need {needed:,} columns, but a CTA has {TENSOR_COLUMNS}."
        hint = "Use fewer stages, or a narrower tile."
        return layout.with_remarks(Finding("outside_tensor_memory", "error", message, hint))

    return checked


def prepare_type(source: str) -> Build:
    """Of one tensor or buffer type, whose aliases have been written out."""
    return _in_type(Span(0, len(source)), source, Aliases([])).prepare(Hints())


def _sizes(header: re.Match[str]) -> list[str]:
    return header["sizes"].replace(" ", "").split("x")[:-1]


def element_bits(element: str) -> int:
    number = re.fullmatch(r"(?:b?f|tf|[su]?i|u)([0-9]{1,2})(?:E\w+)?", element)
    return int(number[1]) if number else 0


def _label(source: str) -> str:
    """An alias as it is; an encoding as `dot_op(opIdx 0) of #mma`."""
    kinds = re.findall(r"#\w+\.(\w+)(?: ?<\{ ?(dim|opIdx) ?= ?(\d))?|(#\w+)", source[:2000])[:4]
    parts = [
        alias or f"{kind}({field} {value})".replace("( )", "")
        for kind, field, value, alias in kinds
    ]
    return " of ".join(parts) or source[:20]


def _without_buffers(
    source: str, sizes: list[str], allocation: list[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """One buffer of a pipelined allocation: leading dimensions beyond the encoding's rank go."""
    rank = len(sizes)
    if shared := _RANK.match(source):
        stated = re.search(r"rank *= *([1-8])", source)
        steps = re.search(r"CGALayout *= *\[ *\[([^\]]*)", source)
        if listed := shared[2] or (steps and steps[1]):
            own = listed.count(",") + 1
        else:
            own = int(stated[1]) if stated else 2
        rank = min(rank, own)
    return tuple(sizes[-rank:]), tuple(allocation[-rank:])


def _encoding(source: str) -> Encoding:
    if ALIAS.fullmatch(source):
        raise undefined_alias(source)
    # Before the grammar, since an encoding that we do not know may have a syntax of its own.
    for dialect, kind in re.findall(r"#(\w+)\.(\w+) *(?=<|$)", source):
        check_kind(kind if dialect in _OWN_DIALECTS else f"{dialect}.{kind}")
    return read_encoding(source)


def _typed(
    source: str, sizes: tuple[str, ...], allocation: tuple[str, ...], bits: int, hints: Hints
) -> Build:
    if unknown := [size for size in sizes if not size.isdigit()]:
        raise symbolic(f"The size {unknown[0]} in {times(sizes)}")
    hints = hints._replace(element_bytes=bits // 8 or hints.element_bytes)
    encoding = in_current_spelling(_encoding(source), bits or 8 * (hints.element_bytes or 0))
    return build.with_shape(encoding, tuple(map(int, sizes)), tuple(map(int, allocation)), hints)


def _alone(source: str, plain_type: re.Match[str] | None, hints: Hints) -> Build:
    if plain_type is None or hints.shape:
        return build.alone(_encoding(source), hints)
    sizes = tuple(_sizes(plain_type))
    return _typed(source, sizes, sizes, element_bits(plain_type["element"]), hints)


SCANNER = Scanner(_START, _claim, _read, ENCODING_PIECE)

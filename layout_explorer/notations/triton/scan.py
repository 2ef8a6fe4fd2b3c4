"""Find Triton's layouts in text: encodings alone, in types, or in a whole TTGIR dump."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from layout_explorer.core import limits
from layout_explorer.core.digits import is_power_of_two
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.memory import MemoryLayout
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Build, Found, Hints, NeedsShapeError, symbolic
from layout_explorer.notations.pasted import MAX_LAYOUT_CHARACTERS, closing, unwrapped
from layout_explorer.notations.triton import shared as triton_shared
from layout_explorer.notations.triton.registers import LANE, REGISTER, WARP, bases_of
from layout_explorer.notations.triton.syntax import Encoding, read_encoding, undefined_alias

_KIND = r"#(?:ttg|ttng|triton_gpu|triton_nvidia_gpu)\.(?!shared_memory|tensor_memory\b)\w+"
_DEFINITION = rf"(?P<alias>#\w+) ?= ?(?={_KIND})"
_PLACE = re.compile(
    rf"{_DEFINITION}|(?P<bare>(?={_KIND}))"
    r"|<(?P<shape>(?:(?:[0-9]{1,12}|\?|[a-zA-Z])x){1,32})(?P<element>!?[\w.]{1,40}(?:<[^<>]{0,80}>)?)"
    r", ?(?=#)"
)
_ALIAS = re.compile(r"#\w+\b(?!\.)")
_KIND_OPENING = re.compile(rf"{_KIND} ?")
_BRACKETS = re.compile(r"[<>]|#\w+ ?= ?#")
_ALLOCATION = re.compile(r"[^<>]{0,120}, ?((?:[0-9]{1,9}x){0,32}[0-9]{1,9})>")


def scan(lines: list[str], hints: Hints) -> Iterator[Found]:
    """The layouts of the types. With no types, the encodings themselves, in order."""
    text = unwrapped(lines)[0]
    # A dump of many passes redefines its aliases, but a paste may define them after their use.
    aliases: dict[str, str] = {}
    for alias in re.finditer(_DEFINITION, text):
        if alias["alias"] not in aliases:
            aliases[alias["alias"]] = text[alias.end() : _encoding_end(text, alias.end())]
    untyped: list[Found] = []
    expanded: dict[str, str] = {}
    typed, position = False, 0
    while place := _PLACE.search(text, position):
        position = _encoding_end(text, place.end())
        source = text[place.end() : position]
        if place["alias"] and aliases[place["alias"]] != source:
            aliases[place["alias"]] = source
            expanded.clear()
        if source not in expanded:
            expanded[source] = _expanded(source, aliases)
        whole, label = expanded[source], place["alias"] or _label(source)
        if not place["shape"]:
            untyped.append(Found(label, whole, partial(_alone, whole, hints)))
            continue
        typed = True
        sizes = place["shape"].split("x")[:-1]
        allocation = _ALLOCATION.match(text, position)
        shape, parent = _without_buffers(
            whole, sizes, allocation[1].split("x") if allocation else sizes
        )
        view = f" of {times(parent)}" if parent != shape else ""
        prepare = partial(_typed, whole, shape, parent, place["element"], hints)
        yield Found(f"{label} {times(shape)}{view}", (whole, shape, parent), prepare)
    if not typed:
        yield from untyped


def defines_aliases_only(lines: list[str]) -> bool:
    places = list(_PLACE.finditer(unwrapped(lines)[0]))
    return bool(places) and not any(place["shape"] for place in places)


def _encoding_end(text: str, start: int) -> int:
    if kind := _KIND_OPENING.match(text, start):
        opens = text.startswith("<", kind.end())
        return closing(text, kind.end(), _BRACKETS) if opens else kind.end()
    alias = _ALIAS.match(text, start)
    return alias.end() if alias else start + 1


def _expanded(source: str, aliases: dict[str, str]) -> str:
    """`source` with aliases written out, as far as the size limit; a cycle stays unresolved."""
    for _ in range(12):
        used = [name for name in _ALIAS.findall(source) if name in aliases]
        if not used or sum(len(aliases[name]) for name in used) > MAX_LAYOUT_CHARACTERS:
            break
        source = _ALIAS.sub(lambda alias: aliases.get(alias[0], alias[0]), source)
    return source


def _label(source: str) -> str:
    """An alias as it is; an encoding as `dot_op(opIdx 0, #mma)`."""
    kinds = re.findall(r"#\w+\.(\w+)(?: ?<\{ ?(dim|opIdx) ?= ?(\d))?|(#\w+)", source[:2000])[:4]
    parts = [
        alias or f"{kind}({field} {value})".replace("( )", "")
        for kind, field, value, alias in kinds
    ]
    return " of ".join(parts) or source[:20]


_RANK = re.compile(
    r"#\w+\.(nvmma_shared)\b|#\w+\.\w*shared\w* ?<.*?(?:order ?= ?|offset ?= ?\[)\[([^\]]*)"
)


def _without_buffers(
    source: str, sizes: list[str], allocation: list[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """One buffer of a pipelined allocation: leading dimensions beyond the encoding's rank go."""
    rank = len(sizes)
    if shared := _RANK.match(source):
        stated = re.search(r"rank ?= ?([1-8])", source)
        rank = min(
            rank, (int(stated[1]) if stated else 2) if shared[1] else shared[2].count(",") + 1
        )
    return tuple(sizes[-rank:]), tuple(allocation[-rank:])


def _read(source: str) -> Encoding:
    if _ALIAS.fullmatch(source):
        raise undefined_alias(source)
    if "tensor_memory" in source[:60]:
        raise LayoutError("Unsupported: tensor memory, which no thread owns.")
    if "partitioned_shared" in source[:60]:
        raise LayoutError("Unsupported: partitioned shared memory.")
    return read_encoding(source)


def _typed(
    source: str, sizes: tuple[str, ...], allocation: tuple[str, ...], element: str, hints: Hints
) -> Build:
    if unknown := [size for size in sizes if not size.isdigit()]:
        raise symbolic(f"The size {unknown[0]} in {times(sizes)}")
    bits = re.fullmatch(r"b?[fiu]([0-9]{1,2})(?:E\w+)?", element)
    hints = hints._replace(element_bytes=(int(bits[1]) // 8 if bits else 0) or hints.element_bytes)
    shape = tuple(map(int, sizes))
    return _prepare(_read(source), shape, tuple(map(int, allocation)), hints)


def _alone(source: str, hints: Hints) -> Build:
    encoding = _read(source)
    shape = hints.shape or (
        "shape" in encoding.fields and tuple(encoding.powers("shape", range(1, 9)))
    )
    if shape:
        return _prepare(encoding, shape, shape, hints)
    likely = _natural_shapes(encoding)
    example = f", such as shape={likely[0]}" if likely else ""
    raise NeedsShapeError(
        f"A {encoding.kind} encoding does not fix the tensor's shape. Give one{example}, or paste "
        "the type too, as in tensor<64x64xf16, #blocked>.",
        likely,
    )


def _natural_shapes(encoding: Encoding) -> list[tuple[int, ...]]:
    """The smallest tile that the encoding covers without copies, and a common larger one."""
    if encoding.kind in triton_shared.KINDS:
        return [(64,) * min(triton_shared.rank_of(encoding) or 2, 3)]
    for rank in range(1, 6):
        with suppress(LayoutError):
            sliced = encoding.kind == "slice"
            natural = (64,) * rank if sliced else tuple(bases_of(encoding, [1] * rank).extent)
            bases_of(encoding, natural)
            return list(dict.fromkeys([natural, (64,) * min(rank, 2) if rank < 3 else natural]))
    return []


def _prepare(
    encoding: Encoding, shape: tuple[int, ...], allocation: tuple[int, ...], hints: Hints
) -> Build:
    if not all(map(is_power_of_two, limits.checked_shape(allocation))):
        raise LayoutError(
            f"Triton's sizes are powers of two, but the shape is {times(allocation)}."
        )
    if encoding.kind in triton_shared.KINDS:
        return _shared(encoding, limits.checked_shape(shape), allocation, hints)
    bases = bases_of(encoding, limits.checked_shape(shape))
    bits = sum(len(bases.of[level]) for level in (REGISTER, LANE, WARP))
    limits.check_placements(2 ** min(bits, 64), f"This {encoding.kind} layout")
    lanes = limits.whole_number(2 ** len(bases.of[LANE]), "The number of lanes", most=1024)
    return lambda: Fragment.from_table(shape, bases.table(), warp_size=lanes)


def _shared(
    encoding: Encoding, shape: tuple[int, ...], allocation: tuple[int, ...], hints: Hints
) -> Build:
    encoding.check_single_cta()
    if len(shape) != len(allocation) or any(map(int.__gt__, shape, allocation)):
        raise LayoutError(
            f"A view of {times(shape)} does not fit an allocation of {times(allocation)}."
        )
    offsets = triton_shared.KINDS[encoding.kind](encoding, allocation)
    size = hints.element_bytes
    if encoding.kind == "nvmma_shared":
        size = encoding.power("elementBitWidth") // 8
    message = f"This is a {times(shape)} view into {times(allocation)}, shown at its start."
    view = Finding("view", "note", message, "The type does not say where the view begins.")

    def build() -> MemoryLayout:
        layout = MemoryLayout.from_offsets(offsets()[tuple(map(slice, shape))], element_bytes=size)
        return layout if shape == allocation else layout._replace(_remarks=(view,))

    return build

"""Find TileLang's printed layouts, and its constructor calls, in text."""

import bisect
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from layout_explorer.core import limits
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formula import Formula, coordinate_names, read_formulas
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.memory import MemoryLayout, flattened
from layout_explorer.core.tabulate import Tabulated, tabulate
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Build, Found, Hints, symbolic
from layout_explorer.notations.pasted import closing, syntax_error, unwrapped
from layout_explorer.notations.tilelang import code as tilelang_code

_START = re.compile(r"(?:Partial)?Fragment ?\(|Layout ?\(|Shape: *(?=[(\[][^:]{0,400}->)")
_BRACKETS = re.compile(r"[()\[\]]|Fragment ?\(|Layout ?\(")
_CHAINED = re.compile(r" *\.(?:repeat|replicate|condense_rep_var)(?=\()")
_CODE = re.compile(r"""lambda|['"] ?[,)]""")
_VISUAL_KEYS = re.compile(r"(Thread|Index|Replicate): *")
_CONFLICT = re.compile(r"Layout ?infer ?conflict ?between|Get ?different ?layout ?for")
_LABEL = re.compile(r"(loop|fragment|current|previous)(?: ?layout)?:? *$")
_FIELD_NAMES = {
    "input_size": "shape",
    "replicate_size": "replicate",
    "Replicate": "replicate",
    "Thread": "forward_thread",
    "Index": "forward_index",
}


_FIELDS = {
    *_FIELD_NAMES.values(),
    "thread",
    "thread_range",
    "transform",
    "forward_vars",
    "replicate_var",
}


def is_conflict(lines: list[str]) -> bool:
    """Whether this is an error about two layouts that should have been one."""
    return _CONFLICT.search(unwrapped(lines)[0]) is not None


def scan(lines: list[str], hints: Hints) -> Iterator[Found]:
    text, starts = unwrapped(lines)
    position = 0
    while found := _START.search(text, position):
        line = bisect.bisect_right(starts, found.start()) - 1
        if found[0].startswith("Shape"):
            position = _visual_end(text, found.end(), starts)
            label = re.search(
                r"(\w+) inferred layout:", " ".join(lines[max(line - 1, 0) : line + 1])[-400:]
            )
            source = text[found.start() : position]
            symbol = label[1] if label else "A"
            yield Found(symbol, (symbol, source), partial(_visual, source, hints), symbol)
            continue
        position = closing(text, found.end() - 1, _BRACKETS)
        source = text[found.start() : position]
        before = text[max(0, found.start() - 60) : found.start()]
        printed = "->" in source or "input_size" in source
        if not printed and _CODE.search(source[:2000]):
            while call := _CHAINED.match(text, position):
                position = closing(text, call.end(), _BRACKETS)
            source = text[found.start() : position]
            own_line = before[max(0, len(before) - (found.start() - starts[line])) :]
            assigned = re.search(r"(\w+) ?= ?[\w.]*$", own_line)
            symbol = assigned[1] if assigned else "A"
            yield Found(symbol, source, partial(tilelang_code.prepare, source), symbol)
        elif printed or "Fragment" in found[0]:
            label = _LABEL.search(before)
            name = label[1] if label else found[0].rstrip(" (")
            key = "".join(source.split())
            yield Found(name, key, partial(_printed, source, hints), label[1] if label else "A")


def _visual_end(text: str, start: int, line_starts: list[int]) -> int:
    """After the replica count; or, in a printout without one, after the index."""
    following = _START.search(text, start)
    limit = following.start() if following else len(text)
    if count := re.compile(r"Replicate: *(\d+)").search(text, start, limit):
        line = bisect.bisect_right(line_starts, count.start(1))
        return min([count.end(), *line_starts[line : line + 1]])
    index = re.compile(r"Index: *(?=[(\[])").search(text, start, limit)
    return closing(text, index.end(), _BRACKETS) if index else limit


def _visual(source: str, hints: Hints) -> Build:
    shapes, *rest = _VISUAL_KEYS.split(source.removeprefix("Shape:"))
    fields = {_FIELD_NAMES[key]: value for key, value in zip(rest[::2], rest[1::2], strict=True)}
    fields["shape"], _, fields["out"] = shapes.partition("->")
    if "replicate" not in fields and "rep" not in fields.get("forward_thread", ""):
        fields["replicate"] = "1"
    return _fragment(source, fields)


def _printed(source: str, hints: Hints) -> Build:
    opening = source.index("(")
    fields = {}
    for number, part in enumerate(_split_arguments(source, opening)):
        if keyed := re.fullmatch(r" *(\w+) *[:=](.*)", part):
            if (name := _FIELD_NAMES.get(keyed[1], keyed[1])) not in _FIELDS:
                place = source.index(part.strip())
                raise syntax_error("TileLang", source, place, "a field such as forward_thread")
            fields[name] = keyed[2]
        elif number == 0:
            fields["shape"], _, fields["out"] = part.partition("->")
        elif part.strip():
            raise syntax_error("TileLang", source, source.index(part.strip()), "`name: value`")
    if "Fragment" in source[:opening]:
        return _fragment(source, fields)
    shape = _shape(_field(source, fields, "shape"))
    formulas = (
        fields.get("forward_index") or _field(source, fields, "transform").rpartition("->")[2]
    )
    index = _index(formulas, shape, fields.get("out", ""))

    def build() -> MemoryLayout:
        offsets, formula = index()
        layout = MemoryLayout.from_offsets(offsets, element_bytes=hints.element_bytes)
        sizes = _sizes(fields.get("out", ""))
        return layout._replace(_formula=formula, _row_length=sizes[-1] if len(sizes) > 1 else 0)

    return build


def _split_arguments(source: str, opening: int) -> Iterator[str]:
    depth, start = 0, opening + 1
    for mark in re.compile(r"[()\[\],]").finditer(source, opening):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if depth == 0 or (depth == 1 and mark[0] == ","):
            yield source[start : mark.start()]
            start = mark.end()
    if depth:
        raise syntax_error("TileLang", source, len(source), "a closing bracket")


def _field(source: str, fields: Mapping[str, str], name: str) -> str:
    if name not in fields:
        raise syntax_error("TileLang", source, len(source) - 1, f"a `{name}` field")
    return fields[name].strip()


def _numbers(text: str, what: str) -> list[int]:
    plain = re.sub(r"T\.u?int\d+", "", text)
    if name := re.search(r"[A-Za-z_?]\w*", plain):
        raise symbolic(f"The size {brief(name[0])} in the {what} {brief(text.strip())}")
    return [int(formula({})) for formula in read_formulas(plain, ()) if formula]


def _number(text: str, what: str) -> int:
    numbers = _numbers(text, what)
    return limits.whole_number(numbers[0] if len(numbers) == 1 else text, f"The {what}")


def _shape(text: str, copies: int = 1) -> tuple[int, ...]:
    return limits.checked_shape(_numbers(text, "shape"), copies)


def _sizes(out: str) -> list[int]:
    """The output shape, if it is given and bounded."""
    return _numbers(out, "output shape") if out.strip() and "pos_inf" not in out else []


def _index(text: str, shape: tuple[int, ...], out: str) -> Callable[[], Tabulated]:
    """Reads now; the result evaluates the index, with several parts flattened by `out`."""
    extents = dict(zip(coordinate_names(len(shape)), shape, strict=True))
    formulas = read_formulas(text, list(extents))
    sizes = _sizes(out)
    if not formulas or None in formulas or (sizes and len(sizes) != len(formulas)):
        raise LayoutError(f"The index {brief(text)} does not fit the output shape {brief(out)}.")

    def evaluate() -> Tabulated:
        parts = [part for part in tabulate(text, extents, "index", len(formulas)) if part]
        return flattened(parts, sizes or [int(part.values.max()) + 1 for part in parts])

    return evaluate


def _fragment(source: str, fields: Mapping[str, str]) -> Build:
    replicas, _, split = _field(source, fields, "replicate").partition("(combine")
    copies = _number(replicas, "replica count")
    shape, out = _shape(_field(source, fields, "shape"), copies), fields.get("out", "")
    names = (*coordinate_names(len(shape)), "rep")
    thread = Formula.parse(_field(source, fields, "forward_thread"), names)
    thread = thread if copies > 1 else thread.substitute({"rep": 0})
    index = _index(_field(source, fields, "forward_index"), shape, out)
    slots = math.prod(_sizes(out) or [0])
    count = fields.get("thread", "pos_inf")
    size = 0 if "pos_inf" in count else _number(count, "thread count")
    block, remarks = range(size), []
    if "Range" in (bounds := fields.get("thread_range", "")):
        ends = _numbers(bounds.partition("Range")[2], "thread range")
        if len(ends) != 2 or not 0 <= ends[0] < ends[1]:
            raise LayoutError(
                f"The thread range {brief(bounds.strip())} needs a start below its end."
            )
        block = range(ends[0], max(ends[1], ends[0] + size))
        if block.stop > ends[1]:
            message = f"The layout needs {size} threads, but its range has {ends[1] - ends[0]}."
            remarks.append(
                Finding("too_few_threads", "warning", message, "Widen the thread range.")
            )
    if source.startswith("Partial"):
        parts = f" (combine {split.strip()}" if split else ""
        message = f"This is a reducer's PartialFragment: its replicas are partial sums{parts}."
        remarks.append(Finding("partial_sums", "note", message, "Combine them before use."))

    def build() -> Fragment:
        slot = index().formula
        assert slot is not None
        fragment = Fragment(shape, None, thread.text, copies, slot.text, threads=block or None)
        return fragment._replace(num_values=max(slots, 0), _remarks=tuple(remarks))

    return build

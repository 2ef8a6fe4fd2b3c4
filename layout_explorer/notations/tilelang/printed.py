"""TileLang's layouts as it prints them: on one line, or as its listing of inferred layouts."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.formula import Formula, coordinate_names, read_formulas
from layout_explorer.core.formulas.tabulate import Tabulated, tabulate
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout, flattened
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Build, Hints, symbolic
from layout_explorer.notations.grammar import syntax_error

_VISUAL_KEYS = re.compile(r"(Thread|Index|Replicate) *: *")
_FIELD_NAMES = {
    "input_size": "shape",
    "replicate_size": "replicate",
    "Replicate": "replicate",
    "Thread": "forward_thread",
    "Index": "forward_index",
}
_LAYOUT_FIELDS = {"shape", "forward_vars", "forward_index", "transform"}
_FRAGMENT_FIELDS = {
    *_FIELD_NAMES.values(),
    "forward_vars",
    "replicate_var",
    "thread",
    "thread_range",
}
_ELIDED = "..."


def visual(source: str, hints: Hints) -> Build:
    shapes, *rest = _VISUAL_KEYS.split(source.partition(":")[2])
    fields = {_FIELD_NAMES[key]: value for key, value in zip(rest[::2], rest[1::2], strict=True)}
    if 2 * len(fields) != len(rest):
        raise LayoutError("Two listings run together here: the second lacks its Shape line.")
    fields["shape"], _, fields["out"] = shapes.partition("->")
    if "replicate" not in fields and "rep" not in fields.get("forward_thread", ""):
        fields["replicate"] = "1"
    return _fragment(source, fields)


def one_line(source: str, element_bytes: int, hints: Hints) -> Build:
    """`element_bytes` is 0 unless the text around the layout gives its type."""
    is_fragment = "Fragment" in source.partition("(")[0]
    fields = _fields(source, _FRAGMENT_FIELDS if is_fragment else _LAYOUT_FIELDS)
    if is_fragment:
        return _fragment(source, fields)
    shape = _shape(_field(source, fields, "shape"))
    if "forward_index" not in fields:
        transform = _field(source, fields, "transform")
        variables, _, fields["forward_index"] = transform.rpartition("->")
        fields["forward_vars"] = variables
    _check_variables(fields, len(shape))
    index = _index(fields["forward_index"], shape, fields.get("out", ""))
    size = element_bytes or hints.element_bytes

    def build() -> MemoryLayout:
        offsets, formula = index()
        sizes = _sizes(fields.get("out", ""))
        row_length = sizes[-1] if len(sizes) > 1 else 0
        return MemoryLayout.of(
            MemoryTable(offsets, 8 * size if size else None, formula, row_length)
        )

    return build


def _fields(source: str, known: set[str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for number, part in enumerate(_split_arguments(source, source.index("("))):
        if keyed := re.fullmatch(r" *(\w+) *[:=](.*)", part):
            name = _FIELD_NAMES.get(keyed[1], keyed[1])
            if name not in known or name in fields:
                place = source.rindex(part.strip())
                raise syntax_error("TileLang", source, place, "a field such as forward_index, once")
            fields[name] = keyed[2]
        elif number == 0:
            fields["shape"], _, fields["out"] = part.partition("->")
        elif part.strip() in (_ELIDED, "…"):
            fields[_ELIDED] = ""
        elif part.strip():
            raise syntax_error("TileLang", source, source.index(part.strip()), "`name: value`")
    return fields


def _check_variables(fields: Mapping[str, str], rank: int) -> None:
    """The formulas are read with _i, _j, ... standing for the dimensions in order."""
    listed = fields.get("forward_vars", "").strip()
    expected = coordinate_names(rank)
    if listed and tuple(name.lstrip("_") for name in re.findall(r"\w+", listed)) != expected:
        raise LayoutError(
            f"A layout of rank {rank} has the variables _{', _'.join(expected)}, "
            f"but the text lists {brief(listed)}."
        )


def _split_arguments(source: str, opening: int) -> Iterator[str]:
    depth = 0
    start = opening + 1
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
    return whole_number(numbers[0] if len(numbers) == 1 else text, f"The {what}")


def _shape(text: str, copies: int = 1) -> tuple[int, ...]:
    return checked_shape(_numbers(text, "shape"), copies)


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
    shape = _shape(_field(source, fields, "shape"), copies)
    out = fields.get("out", "")
    _check_variables(fields, len(shape))
    names = (*coordinate_names(len(shape)), "rep")
    thread = Formula.parse(_field(source, fields, "forward_thread"), names)
    thread = thread if copies > 1 else thread.substitute({"rep": 0})
    index = _index(_field(source, fields, "forward_index"), shape, out)
    slots = math.prod(whole_number(size, "The slot count") for size in _sizes(out) or [1])
    block, remarks = _block(fields)
    if split or "Partial" in source.partition("(")[0]:
        parts = f" (combine {split.strip()}" if split else ""
        message = f"This is a reducer's PartialFragment: its replicas are partial sums{parts}."
        remarks.append(Finding("partial_sums", "note", message, "Combine them before use."))

    def build() -> Fragment:
        slot = index().formula
        assert slot is not None
        fragment = Fragment(shape, None, thread.text, copies, slot.text, threads=block or None)
        table = replace(fragment.table, num_values=slots) if _sizes(out) else fragment.table
        return Fragment.of(table, remarks=tuple(remarks))

    return build


def _block(fields: Mapping[str, str]) -> tuple[range, list[Finding]]:
    """The thread ids, which are none if the text does not give them."""
    count = fields.get("thread", "pos_inf")
    size = 0 if "pos_inf" in count else _number(count, "thread count")
    bounds = fields.get("thread_range", "").strip()
    if not bounds and _ELIDED in fields:
        message = "The printout was shortened with '...', so its threads are taken to start at 0."
        return range(size), [Finding("assumed", "note", message)]
    if bounds in ("", "None", "(nullptr)"):
        return range(size), []
    stated = re.fullmatch(r"(?:[IT] *\. *)?Range *(\(.*\))", bounds)
    ends = _numbers(stated[1], "thread range") if stated else []
    if len(ends) != 2 or not 0 <= ends[0] < ends[1]:
        raise LayoutError(
            f"The thread range {brief(bounds)} needs a start below its end, as in I.Range(0, 128)."
        )
    start, stop = ends
    if size <= stop - start:
        return range(start, stop), []
    message = f"The layout needs {size} threads, but its range has {stop - start}."
    too_few = Finding("too_few_threads", "warning", message, "Widen the thread range.")
    return range(start, start + size), [too_few]

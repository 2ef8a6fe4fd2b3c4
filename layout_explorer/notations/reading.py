"""`parse` and `parse_all`: layouts from text or live objects, whatever the notation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from layout_explorer.catalog.lookup import operand_named
from layout_explorer.core.arguments import checked_shape, one_of, whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.swizzle import UNITS
from layout_explorer.core.target import Target
from layout_explorer.core.wording import brief, listing, times
from layout_explorer.notations.cute.dynamic import (
    NeedsValuesError,
    checked_names,
    checked_values,
    filled,
    unknowns_in,
)
from layout_explorer.notations.entries import Entry, Reading, has_failed
from layout_explorer.notations.found import Build, Found, Hints, Span, refusing, with_remarks
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.objects import text_of
from layout_explorer.notations.paste import Paste, plain_lines
from layout_explorer.notations.scanning import read_text
from layout_explorer.notations.tensor_map import is_tensor_map
from layout_explorer.notations.tilelang.errors import complaint_in, rejection_of

_SAY_THEIR_LANES = ("triton", "gluon", "catalogue")
_LONGEST_OPERAND_NAME = 400


def parse(
    source: Any,
    shape: Sequence[int] | None = None,
    element_bytes: int | None = None,
    swizzle_unit: str | None = None,
    *,
    warp_size: int | None = None,
    dynamic: Sequence[int] | Mapping[str, Any] | str | None = None,
) -> Layout:
    """One layout, from TileLang, CuTe, Triton or Gluon text or from one of their objects.

    CuTe text with a `shape` is a thread/value layout of that tile, and without one a memory
    layout. A Triton encoding needs a `shape` or a type; of several, the last is meant.
    `swizzle_unit` is "element" (the default) or "byte", which needs `element_bytes`.
    TileLang and CuTe text does not give its warp size, so for AMD pass `warp_size=64`.
    `dynamic` has a value for each `?` of the CuTe DSL, in order; or it is a dict of values for the
    names that CuTe's source leaves open, such as a template's parameters.

    >>> parse("((4,8),(2,2)):((32,1),(16,8))", shape=(16, 8)).owners(9, 5)
    [(6, 3)]
    """
    return read_one(source, checked_hints(shape, element_bytes, swizzle_unit, warp_size, dynamic))


def parse_all(
    text: str,
    *,
    shape: Sequence[int] | None = None,
    element_bytes: int | None = None,
    swizzle_unit: str | None = None,
    warp_size: int | None = None,
    dynamic: Sequence[int] | Mapping[str, Any] | str | None = None,
) -> Layouts:
    """Every distinct layout in an error message, a log or an IR dump, by a readable name.

    The keywords supply what the text leaves unsaid, as in `parse`.

    >>> list(parse_all("rows: (4,8):(8,1)\\ncolumns: (4,8):(1,4)"))
    ['rows', 'columns']
    """
    hints = checked_hints(shape, element_bytes, swizzle_unit, warp_size, dynamic)
    return layouts_of(read(text, hints))


def checked_hints(
    shape: Any = None,
    element_bytes: int | None = None,
    swizzle_unit: str | None = None,
    warp_size: int | None = None,
    dynamic: Any = None,
) -> Hints:
    if shape is not None:
        shape = checked_shape(shape)
    if element_bytes is not None:
        element_bytes = whole_number(element_bytes, "element_bytes")
        one_of(element_bytes, (1, 2, 4, 8, 16), "element_bytes")
    if swizzle_unit is not None:
        one_of(swizzle_unit, UNITS, "swizzle_unit")
    if warp_size is not None:
        warp_size = Target(warp_size).warp_size
    hints = Hints(shape, element_bytes, swizzle_unit, warp_size)
    return hints._replace(dynamic=checked_values(dynamic), names=checked_names(dynamic))


def read(source: Any, hints: Hints) -> Reading:
    """All that is in a text or an object, which is at least one entry."""
    text = str(source) if isinstance(source, str | Exception) else text_of(source)
    text = filled(text, hints.dynamic)
    reading = _catalogue_operand(text, hints) or read_text(text, hints)
    if wanted := unknowns_in(text) if reading.failures else 0:
        reading = _asking_for_values(reading, wanted)
    if (rejection := rejection_of(reading)) and callable(build := reading.entries[0].outcome):
        reading.entries[0] = reading.entries[0]._replace(outcome=with_remarks(build, rejection))
    if complaint := complaint_in(text):
        # Such a message quotes source lines, so any piece of a layout in it is beside the point.
        if not any(callable(entry.outcome) for entry in reading.entries):
            raise complaint
        end = Span(len(reading.paste.text), len(reading.paste.text))
        found = Found("the compiler's error", "", end, str(complaint), refusing(complaint))
        reading.entries.append(Entry(found, hints, complaint))
    if not reading.entries and is_tensor_map(text):
        raise LayoutError(
            "This is a tensor map, and no layout. Give it to tma_box, or to the TMA panel."
        )
    if not reading.entries:
        raise LayoutError(
            f"No layout was recognised in {brief(' '.join(text[:200].split()))}. Expected "
            "TileLang's Fragment(...) or Layout(...), CuTe's (4,8):(8,1), or Triton's "
            "#ttg.blocked<{...}>."
        )
    return reading


def _asking_for_values(reading: Reading, wanted: int) -> Reading:
    def asked(entry: Entry) -> Entry:
        is_unknown = has_failed(entry) and "?" in reading.paste.text[slice(*entry.found.span[:2])]
        return entry._replace(outcome=NeedsValuesError(wanted)) if is_unknown else entry

    return reading._replace(entries=list(map(asked, reading.entries)))


def read_one(source: Any, hints: Hints) -> Layout:
    if isinstance(source, Fragment | MemoryLayout):
        layout = with_lanes(source, hints.warp_size)
    else:
        layout = only_layout(read(source, hints))
    check_shape(layout, hints)
    return layout


def check_shape(layout: Layout, hints: Hints) -> None:
    if hints.shape and hints.shape != layout.shape:
        message = f"The layout's own shape is {times(layout.shape)}, not {times(hints.shape)}."
        raise LayoutError(message, argument="shape")


def only_layout(reading: Reading) -> Layout:
    """The one layout that the text means. Definitions that it passes over are named in a note."""
    meant = [entry for entry in reading.entries if not entry.found.spare] or reading.entries[-1:]
    distinct = list({(entry.found.key, entry.hints): entry for entry in reversed(meant)}.values())
    refusals = [entry.outcome for entry in meant if isinstance(entry.outcome, LayoutError)]
    if refusals and sum(callable(entry.outcome) for entry in distinct) < 2:
        raise refusals[0]
    if len(distinct) > 1:
        names = listing([brief(name) for name in named_entries(meant)])
        raise LayoutError(
            f"The text holds {len(distinct):,} layouts: {names}. Paste one, or use parse_all."
        )
    (only,) = distinct
    build = builder(only)
    others = [entry.found.name for entry in reading.entries if entry.found.key != only.found.key]
    if others:
        message = f"This is {only.found.name}. The text also defines {listing(others)}."
        build = with_remarks(build, Finding("other_layouts", "note", message))
    return build()


def layouts_of(reading: Reading) -> Layouts:
    layouts = Layouts()
    layouts.commented = reading.commented
    refusals = []
    for name, entry in named_entries(reading.entries).items():
        layouts.notations[name] = entry.found.notation
        if isinstance(entry.outcome, LayoutError):
            layouts.unsupported[name] = str(entry.outcome)
            refusals.append(entry)
        else:
            layouts[name] = builder(entry)
    if not layouts:
        first = min(refusals, key=lambda entry: entry.found.spare)
        assert isinstance(first.outcome, LayoutError)
        raise first.outcome
    return layouts


def named_entries(entries: Sequence[Entry]) -> dict[str, Entry]:
    """Without repeats, though one layout under two labels is kept under both."""
    first_seen: dict[object, Entry] = {}
    for entry in entries:
        first_seen.setdefault((entry.found.label, entry.found.key, entry.hints), entry)
    uses: Counter[str] = Counter()
    named = {}
    for entry in first_seen.values():
        name = entry.found.name
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} ({uses[name]})"] = entry
    return named


def builder(entry: Entry) -> Build:
    """What builds the entry's layout, under its own name and with the caller's warp size."""
    if isinstance(build := entry.outcome, LayoutError):
        raise build
    lanes = entry.hints.warp_size

    def finished() -> Layout:
        layout = build()
        said = entry.found.notation in _SAY_THEIR_LANES
        if said and isinstance(layout, Fragment) and lanes not in (None, layout.warp_size):
            message = f"The layout's own warp size is {layout.warp_size}, not {lanes}."
            raise LayoutError(message, argument="warp_size")
        if entry.found.label:
            layout = layout.with_name(entry.found.label)
        if entry.hints.start and isinstance(layout, MemoryLayout):
            layout = layout.with_table(replace(layout.table, start=entry.hints.start))
        if entry.hints.arch:
            layout = layout.with_arch(entry.hints.arch)
        return with_lanes(layout, lanes)

    return finished


def named_layouts(text: str) -> dict[str, Layout]:
    """Each layout under the name that the text gives it, as in `A = ...` or TileLang's listing."""
    layouts: dict[str, Layout] = {}
    for entry in read(text, Hints()).entries if text.strip() else ():
        name = entry.found.label
        layout = builder(entry)()
        if not name:
            raise LayoutError(
                f"Start each layout with its buffer's name, as in A = ..., but {entry.found.name} "
                "has none."
            )
        if layouts.setdefault(name, layout) != layout:
            raise LayoutError(f"The text gives {name} two different layouts. Keep one.")
    return layouts


def as_fragment(source: Any, role: str, shape: Sequence[int] | None = None) -> Fragment:
    """`shape` is used if the source is text or an object that does not hold its own."""
    if isinstance(source, Fragment | MemoryLayout):
        shape = None
    if not isinstance(layout := parse(source, shape), Fragment):
        raise LayoutError(
            f"{role} must be a fragment, which has threads, but it is a memory layout. For a CuTe "
            "thread/value layout, use parse(text, shape=...)."
        )
    return layout


def with_lanes(layout: Layout, warp_size: int | None) -> Layout:
    if isinstance(layout, Fragment) and warp_size not in (None, layout.warp_size):
        return layout.with_warp_size(warp_size)
    return layout


def _catalogue_operand(text: str, hints: Hints) -> Reading | None:
    if len(text) > _LONGEST_OPERAND_NAME:
        return None
    name = "\n".join(plain_lines(text)).strip(" \n`")
    if "\n" in name or (operand := operand_named(name)) is None:
        return None
    found = Found(name, "catalogue", Span(0, len(name)), name, lambda _: lambda: operand)
    return Reading(Paste([name]), [Entry(found, hints, found.prepare(hints))], 0)

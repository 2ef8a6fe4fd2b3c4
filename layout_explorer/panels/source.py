"""A paste box's state: the layout that it gives, and the questions that it raises."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import count, times
from layout_explorer.notations.cute.build import likely_shapes
from layout_explorer.notations.cute.dynamic import NeedsNamesError, NeedsValuesError, answers_for
from layout_explorer.notations.cute.printouts import COPY_SIDES
from layout_explorer.notations.entries import Entry, Reading
from layout_explorer.notations.found import Hints, NeedsShapeError
from layout_explorer.notations.reading import (
    builder,
    checked_hints,
    layouts_of,
    named_entries,
    read,
)
from layout_explorer.notations.tensor_map import is_tensor_map
from layout_explorer.notations.tilelang.errors import (
    NOT_INJECTIVE,
    QUOTED_LOOP,
    ComplaintError,
    conflicts_in,
)
from layout_explorer.panels.outcome import Outcome, QuestionError, menu
from layout_explorer.panels.packing import unpack
from layout_explorer.panels.states import Source
from layout_explorer.scene.model import Note

_MOST_CHOICES = 2000
_MOST_UNREAD = 10
_MEMORY = "memory"


@lru_cache(maxsize=4)  # a dump is not read again for each layout that is picked
def _reading(text: str, hints: Hints) -> Reading:
    return read(text, hints)


def panel_for_error(text: str) -> str:
    """The panel that explains a compiler's error; empty if there is none, or no picture."""
    if is_tensor_map(text):
        return "tma"
    if QUOTED_LOOP.search(text) and not NOT_INJECTIVE.search(text):
        return "loops"
    try:
        return "compare" if any(conflicts_in(_reading(text, Hints()))) else ""
    except LayoutError:
        return ""


def blame_for(prefix: str) -> dict[str, str]:
    return {
        name: f"{prefix}.{name}" for name in ("shape", "swizzle_unit", "element_bytes", "dynamic")
    }


def edited_source(source: Source, key: str, value: Any) -> Source:
    """Answers outlast an edit of the text, but not its replacement by another kind of text."""
    if key == "likely" and value == _MEMORY:
        return replace(source, shape="", is_memory=True)
    if key == "likely":
        return replace(source, shape=value or source.shape)
    if key != "text":
        return replace(source, **{key: value})
    notations = {_notation_of(source.text), _notation_of(value)} - {""}
    if not value.strip() or len(notations) > 1:
        return Source(value)
    source = replace(source, text=value, sent=None)
    return replace(source, shape="") if source.shape and _has_own_shape(source) else source


def _notation_of(text: str) -> str:
    try:
        return _picked(_reading(text, Hints()), "")[1].found.notation
    except LayoutError:
        return ""


def _has_own_shape(source: Source) -> bool:
    try:
        _, entry = _picked(_reading(source.text, Hints()), source.pick)
        layout = builder(entry)()
    except LayoutError:
        return False
    return entry.found.notation != "cute" or not isinstance(layout, MemoryLayout)


def _picked(reading: Reading, pick: str) -> tuple[str, Entry]:
    """By default, the first that is meant and can be read; of definitions alone, the last."""
    entries = named_entries(reading.entries)
    if pick in entries:
        return pick, entries[pick]
    meant = [name for name, entry in entries.items() if not entry.found.spare] or [*entries][-1:]
    name = next((name for name in meant if callable(entries[name].outcome)), meant[0])
    return name, entries[name]


def hide_questions(source: Source, prefix: str, outcome: Outcome) -> None:
    """All but those that hold an answer."""
    outcome.hidden |= {f"{prefix}.pick", f"{prefix}.likely"}
    outcome.hidden |= {key for name, key in blame_for(prefix).items() if not getattr(source, name)}
    outcome.shown[f"{prefix}.likely"] = ""


def layout_of(source: Source, prefix: str, outcome: Outcome) -> Layout:
    """Also shows, in `outcome`, the questions that the text raises and what it leaves unread."""
    if source.sent:
        return unpack(source.sent)
    if not source.text.strip():
        raise QuestionError("Paste a layout here, or send one from another panel.")
    if answers_for(source.text, source.dynamic):
        outcome.hidden.discard(f"{prefix}.dynamic")
    try:
        hints = _hints(source)
        reading = _reading(source.text, hints)
        name, entry = _picked(reading, source.pick)
        _offer_choice(reading, name, prefix, outcome)
        layout = builder(entry)()
    except NeedsShapeError as error:
        _ask_shape(error.suggestions, prefix, outcome)
        raise QuestionError(str(error), argument="shape") from None
    except (NeedsValuesError, NeedsNamesError) as error:
        outcome.hidden.discard(f"{prefix}.dynamic")
        raise QuestionError(str(error), argument="dynamic") from None
    except ComplaintError as error:
        raise QuestionError(str(error)) from None
    except LayoutError as error:
        outcome.hidden.discard(f"{prefix}.{error.argument}")
        raise
    if hints.shape not in (None, layout.shape):
        message = f"The text gives its own shape, {times(layout.shape)}. Empty this box."
        raise LayoutError(message, argument="shape")
    outcome.placeholders[f"{prefix}.shape"] = times(layout.shape)
    if entry.found.notation == "cute" and isinstance(layout, MemoryLayout):
        _ask_shape(likely_shapes(layout), prefix, outcome)
        if not source.is_memory:
            _ask_which_is_meant(layout, prefix, outcome)
    if any(finding.code == "assumed" and "dynamic" in finding.hint for finding in layout.remarks):
        outcome.hidden.discard(f"{prefix}.dynamic")
    if any(finding.code == "swizzle_unit" for finding in layout.findings):
        outcome.hidden -= {f"{prefix}.swizzle_unit", f"{prefix}.element_bytes"}
    return layout


def _ask_which_is_meant(layout: MemoryLayout, prefix: str, outcome: Outcome) -> None:
    """Elements that share an offset are a fault in memory, but threads may share an element."""
    if not layout.ok and any(each.code == "may_be_thread_value" for each in layout.remarks):
        key = f"{prefix}.likely"
        outcome.options[key] = {**outcome.options[key], "none: it is memory": _MEMORY}
        raise QuestionError(
            "Is this a thread/value layout, in which several threads hold one element? Then choose "
            "its tile's shape. As a memory layout, it would put several elements in one place.",
            argument="shape",
        )


def _hints(source: Source) -> Hints:
    size = int(source.element_bytes) if source.element_bytes else None
    dynamic = answers_for(source.text, source.dynamic)
    return checked_hints(
        source.shape.strip() or None, size, source.swizzle_unit or None, None, dynamic
    )


def sides_of_copy(source: Source) -> list[Layout]:
    """The source and the destination, if a TiledCopy with two distinct ones is shown."""
    reading = _reading(source.text, _hints(source))
    entries = named_entries(reading.entries)
    name, picked = _picked(reading, source.pick)
    stem = picked.found.label or ("TiledCopy" if name not in COPY_SIDES else "")
    sides = [f"{stem} source", f"{stem} destination"]
    if name in sides or not set(sides) <= entries.keys():
        return []
    return [builder(entries[side])() for side in sides]


def _offer_choice(reading: Reading, name: str, prefix: str, outcome: Outcome) -> None:
    entries = named_entries(reading.entries)
    if len(entries) < 2:
        return
    outcome.options[f"{prefix}.pick"] = menu(*list(entries)[:_MOST_CHOICES])
    outcome.shown[f"{prefix}.pick"] = name
    outcome.hidden.discard(f"{prefix}.pick")
    if callable(entries[name].outcome):
        if any(isinstance(entry.outcome, NeedsNamesError) for entry in entries.values()):
            outcome.hidden.discard(f"{prefix}.dynamic")
        unread = list(layouts_of(reading).unsupported.items())
        shown = {f"Not read: {name}": reason for name, reason in unread[:_MOST_UNREAD]}
        if len(unread) > _MOST_UNREAD:
            shown["Not read"] = f"and {len(unread) - _MOST_UNREAD:,} more"
        outcome.lines[f"{prefix}.unread"] = shown


def _ask_shape(likely: list[tuple[int, ...]], prefix: str, outcome: Outcome) -> None:
    outcome.hidden.discard(f"{prefix}.shape")
    if likely:
        outcome.options[f"{prefix}.likely"] = {"choose": ""} | menu(*map(times, likely))
        outcome.hidden.discard(f"{prefix}.likely")


def scope_notes(prefix: str, outcome: Outcome) -> tuple[Note, ...]:
    """That a verdict is about one of the layouts in a text, if it has several."""
    choices = outcome.options.get(f"{prefix}.pick", {})
    if not choices:
        return ()
    message = (
        f"This is about {outcome.shown[f'{prefix}.pick']} alone, of "
        f"{count(len(choices), 'layout')} in the text."
    )
    if outcome.lines.get(f"{prefix}.unread"):
        return (Note("warning", f"{message} Some of the others could not be read."),)
    return (Note("note", message),)

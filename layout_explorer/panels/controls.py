"""What a panel's `FORM` is made of. These only describe controls, and `widgets` builds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

FOLD = "fold."  # starts the key of a toggle that is no part of the state
# Above the headline, beside it, under the picture, among the details, or in the Send menu.
# A kernel's source, and the card of its fix, stand beside the picture.
Place = Literal["top", "fix", "view", "details", "send", "source", "card"]
ELEMENTS = {"4 bits": 0, "fp8 (1 byte)": 1, "fp16 (2)": 2, "fp32 (4)": 4, "fp64 (8)": 8}


@dataclass(frozen=True)
class Control:
    """`key` is its place in the panel's state. `size` names a width in controls.css."""

    key: str
    label: str
    size: str = "small"
    hint: str = ""


class Text(Control):
    """One line, which takes effect when it is left."""


@dataclass(frozen=True)
class Area(Control):
    """It takes effect at each key, and grows with its text up to `most_rows`."""

    most_rows: int = 4


class Source(Area):
    """A kernel, in an editor that carries the marks of its scene."""


class Diff(Control):
    """It only shows a fix, which the outcome gives."""


@dataclass(frozen=True)
class Menu(Control):
    """`options` are values, or values by label, unless the outcome gives them."""

    options: Mapping[str, Any] | tuple[Any, ...] = ()


@dataclass(frozen=True)
class Slider(Control):
    """A number that is typed beside it need not be one of its `stops`."""

    stops: tuple[int, ...] = ()


class Stepper(Control):
    """From 0 to below the outcome's `<key>.count`."""


class Check(Control):
    """A box to tick."""


class Toggle(Control):
    """A button that stays down."""


class Button(Control):
    """The outcome may give it another label."""


class Upload(Button):
    """Its key is `upload.` and then that of the area which it fills."""


class Row(NamedTuple):
    """`fold` is the key of the toggle that shows it."""

    controls: tuple[Control, ...]
    fold: str = ""
    place: Place = "top"


def row_of(*controls: Control, fold: str = "", place: Place = "top") -> Row:
    return Row(controls, fold, place)


def senders(*panels: str) -> list[Control]:
    return [Button(f"send.{panel}", f"Send to {panel.capitalize()}") for panel in panels]


def controls_in(form: tuple[Row, ...]) -> Iterator[Control]:
    for row in form:
        yield from row.controls

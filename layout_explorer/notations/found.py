"""What a notation's scanner is given, and what it yields."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.notations.paste import Paste

Build = Callable[[], Layout]
_LABEL = re.compile(
    r"""(?<![\w.])([^\W\d]\w*)["']?
    (?::[ ]*[\w.]*constexpr[ ]*=|[ ]*[:=])      # `name:`, `name =` or `name: gl.constexpr =`
    (?:[ `"'(]|decltype|constexpr\[)*$""",
    re.VERBOSE,
)


class Hints(NamedTuple):
    """What the text may leave unsaid. With `memory`, a shape does not make CuTe text a fragment."""

    shape: tuple[int, ...] | None = None
    element_bytes: int | None = None
    swizzle_unit: str | None = None
    warp_size: int | None = None
    memory: bool = False
    dynamic: tuple[int, ...] = ()
    arch: str = ""
    start: int = 0
    names: tuple[tuple[str, str], ...] = ()  # source text for those that a block leaves open


class Span(NamedTuple):
    """A part of a paste's text. `form` is the scanner's own word for what stands there."""

    start: int
    stop: int
    form: str = ""


class Found(NamedTuple):
    """One layout of a text. `prepare` reads it, cheaply, and leaves the table for later.

    Layouts with the same `key` are the same. `label` is the name that the text gives it, if any.
    `parse` passes over one that is `spare`, such as a definition that a later one builds on.
    """

    name: str
    notation: str
    span: Span
    key: object
    prepare: Callable[[Hints], Build]
    label: str = ""
    spare: bool = False


class Scanner(NamedTuple):
    """How one notation is found in text.

    At each match of `start`, `claim` gives the span that begins there, or None if it is something
    else. It is also told where the last claim ended. `read` then gets all of its spans, in order.
    `traces` matches what only this notation writes, and so must not be left outside every span.
    """

    start: re.Pattern[str]
    claim: Callable[[Paste, re.Match[str], int], Span | None]
    read: Callable[[Paste, list[Span]], Iterator[Found]]
    traces: re.Pattern[str]


class UnderstoodError(LayoutError):
    """A refusal of text that was read, so that no repair of the text could help."""


class NeedsShapeError(UnderstoodError):
    def __init__(self, message: str, suggestions: list[tuple[int, ...]] | None = None) -> None:
        super().__init__(message, argument="shape")
        self.suggestions = suggestions or []


def unsupported(what: str) -> UnderstoodError:
    return UnderstoodError(f"Unsupported: {what}")


def symbolic(what: str) -> LayoutError:
    return LayoutError(
        f"{what} is symbolic: a name, where the layout needs a number or a formula. "
        "Write its value in its place."
    )


def refusing(error: LayoutError) -> Callable[[Hints], Build]:
    """The `prepare` of something that cannot be read."""

    def prepare(_: Hints) -> NoReturn:
        raise error

    return prepare


def label_before(paste: Paste, position: int) -> str:
    """The name in `name: ` or `name = ` just before `position`."""
    label = _LABEL.search(paste.before(position)[-100:])
    return label[1] if label else ""


def with_remarks(build: Build, *remarks: Finding) -> Build:
    def remarked() -> Layout:
        return build().with_remarks(*remarks)

    return remarked if remarks else build

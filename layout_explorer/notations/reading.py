"""`parse` and `parse_all`: layouts from text or live objects, whatever the notation."""

from collections import Counter
from collections.abc import Iterator, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

from layout_explorer.catalog.lookup import operand_named
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.memory import MemoryLayout
from layout_explorer.core.swizzle import UNITS
from layout_explorer.core.wording import brief, count, listing, times
from layout_explorer.notations.cute import scan as cute
from layout_explorer.notations.found import Build, Found, Hints, Layout
from layout_explorer.notations.objects import text_of
from layout_explorer.notations.pasted import clean_lines
from layout_explorer.notations.tilelang import printed as tilelang
from layout_explorer.notations.triton import scan as triton

if TYPE_CHECKING:
    _Dict = object
else:
    _Dict = dict  # so that isinstance agrees; the mapping's own methods come first


class Layouts(MutableMapping[str, Layout], _Dict):
    """A dict of layouts by name, each built when it is first looked up.

    `unsupported` maps the name of each layout that could not be read to the reason.
    """

    def __init__(self) -> None:
        self.unsupported: dict[str, str] = {}
        self._entries: dict[str, Layout | Build] = {}

    def __getitem__(self, name: str) -> Layout:
        if callable(entry := self._entries[name]):
            self._entries[name] = entry = entry()
        return entry

    def __setitem__(self, name: str, layout: Layout) -> None:
        self._entries[name] = layout

    def __delitem__(self, name: str) -> None:
        del self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __ne__(self, other: object) -> bool:
        return not self == other

    def copy(self) -> dict[str, Layout]:
        return dict(self.items())

    def __repr__(self) -> str:
        refused = [f"{name}: not read. {reason}" for name, reason in self.unsupported.items()]
        return "\n  ".join([f"{count(len(self), 'layout')}:", *self, *refused])


def parse(
    source: Any,
    shape: Sequence[int] | None = None,
    element_bytes: int | None = None,
    swizzle_unit: str | None = None,
) -> Layout:
    """One layout, from TileLang, CuTe or Triton text or from one of their objects.

    CuTe text with a `shape` is a thread/value layout of that tile, and without one a memory
    layout. A Triton encoding needs a `shape` or a type; of several, the last is meant.
    `swizzle_unit` is "element" (the default) or "byte", which needs `element_bytes`.

    >>> parse("((4,8),(2,2)):((32,1),(16,8))", shape=(16, 8)).owners(9, 5)
    [(6, 3)]
    """
    hints = _hints(shape, element_bytes, swizzle_unit)
    if isinstance(source, Fragment | MemoryLayout):
        layout = source
    else:
        lines = _lines(source)
        found = _distinct(_scan(lines, hints, keep_last=True))
        if len(found) > 1:
            names = listing([brief(name) for name in found])
            raise LayoutError(
                f"The text holds {len(found):,} layouts: {names}. Paste one, or use parse_all."
            )
        (only,) = found.values()
        layout = _named(only.prepare(), only.symbol)()
    if hints.shape not in (None, layout.shape):
        message = (
            f"The layout's own shape is {times(layout.shape)}, not {times(hints.shape or ())}."
        )
        raise LayoutError(message, argument="shape")
    return layout


def parse_all(
    text: str,
    *,
    shape: Sequence[int] | None = None,
    element_bytes: int | None = None,
    swizzle_unit: str | None = None,
) -> Layouts:
    """Every distinct layout in an error message, a log or an IR dump, by a readable name.

    The keywords supply what the text leaves unsaid, as in `parse`.
    """
    layouts, first_error = Layouts(), None
    scanned = _scan(_lines(text), _hints(shape, element_bytes, swizzle_unit))
    for name, found in _distinct(scanned).items():
        try:
            layouts._entries[name] = _named(found.prepare(), found.symbol)
        except LayoutError as error:
            layouts.unsupported[name], first_error = str(error), first_error or error
    if first_error and not layouts:
        raise first_error
    return layouts


def conflicting_pair(text: str, layouts: Layouts) -> tuple[Layout, Layout] | None:
    """The two sides, if the text is a compiler's complaint that they differ."""
    if len(layouts) < 2 or not tilelang.is_conflict(clean_lines(text)):
        return None
    sides = [name for name in layouts if name in ("loop", "fragment", "current", "previous")]
    first, second = sides[:2] if len(sides) >= 2 else list(layouts)[:2]
    return layouts[first], layouts[second]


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


def _hints(shape: Sequence[int] | None, element_bytes: int | None, unit: str | None) -> Hints:
    return Hints(
        None if shape is None else limits.checked_shape(shape),
        None
        if element_bytes is None
        else limits.one_of(
            limits.whole_number(element_bytes, "element_bytes"), (1, 2, 4, 8, 16), "element_bytes"
        ),
        None if unit is None else limits.one_of(unit, UNITS, "swizzle_unit"),
    )


def _lines(source: Any) -> list[str]:
    return clean_lines(str(source) if isinstance(source, str | Exception) else text_of(source))


def _scan(lines: list[str], hints: Hints, keep_last: bool = False) -> list[Found]:
    if len(lines) == 1 and (operand := operand_named(lines[0])):
        return [Found(lines[0], lines[0], lambda: lambda: operand, operand.name)]
    encodings = list(triton.scan(lines, hints))
    if keep_last and triton.defines_aliases_only(lines):
        encodings = encodings[-1:]
    found = [*tilelang.scan(lines, hints), *encodings] or list(cute.scan(lines, hints))
    if not found:
        raise LayoutError(
            f"No layout was recognised in {brief(' '.join(lines)[:200])}. Expected TileLang's "
            "Fragment(...) or Layout(...), CuTe's (4,8):(8,1), or Triton's #ttg.blocked<{...}>."
        )
    return found


def _distinct(scanned: list[Found]) -> dict[str, Found]:
    first_seen: dict[object, Found] = {}
    for found in scanned:
        first_seen.setdefault(found.key, found)
    uses: Counter[str] = Counter()
    named = {}
    for found in first_seen.values():
        uses[found.name] += 1
        named[found.name + (f" ({uses[found.name]})" if uses[found.name] > 1 else "")] = found
    return named


def _named(build: Build, symbol: str) -> Build:
    return build if symbol == "A" else lambda: build()._replace(name=symbol)

"""The dict that `parse_all` returns."""

from collections.abc import ItemsView, Iterator, MutableMapping, ValuesView
from typing import TYPE_CHECKING, Any

from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import count
from layout_explorer.notations.found import Build

if TYPE_CHECKING:
    _Dict = object
else:
    _Dict = dict  # the mapping's methods come first, so that every lookup can build


class _Values(ValuesView[Layout]):
    _mapping: "Layouts"

    def __reversed__(self) -> Iterator[Layout]:
        return (self._mapping[name] for name in reversed(self._mapping))


class _Items(ItemsView[str, Layout]):
    _mapping: "Layouts"

    def __reversed__(self) -> Iterator[tuple[str, Layout]]:
        return ((name, self._mapping[name]) for name in reversed(self._mapping))


class Layouts(MutableMapping[str, Layout], _Dict):
    """A dict of layouts by name, each built when it is first looked up."""

    unsupported: dict[str, str]
    """The reason for each layout that could not be read, by its name."""
    notations: dict[str, str]
    """Each name's notation."""
    commented: int
    """How many layouts were passed over in comments."""

    def __init__(self, layouts: Any = ()) -> None:
        self.unsupported = {}
        self.notations = {}
        self.commented = 0
        self.update(layouts)

    @property
    def _as_dict(self) -> Any:
        """For dict's own methods. They see a layout, or the function that will build it."""
        return self

    def __getitem__(self, name: str) -> Layout:
        entry: Layout | Build = dict.__getitem__(self._as_dict, name)
        if callable(entry):
            entry = self[name] = entry()
        return entry

    def __setitem__(self, name: str, layout: Layout | Build) -> None:
        dict.__setitem__(self._as_dict, name, layout)

    def __delitem__(self, name: str) -> None:
        dict.__delitem__(self._as_dict, name)

    def __iter__(self) -> Iterator[str]:
        return dict.__iter__(self._as_dict)

    def __reversed__(self) -> Iterator[str]:
        return dict.__reversed__(self._as_dict)

    def __len__(self) -> int:
        return dict.__len__(self._as_dict)

    def __contains__(self, name: object) -> bool:
        return dict.__contains__(self._as_dict, name)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __or__(self, other: dict[str, Layout]) -> dict[str, Layout]:
        return self.copy() | other

    def __ror__(self, other: dict[str, Layout]) -> dict[str, Layout]:
        return other | self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return Layouts, (self.copy(),), vars(self)

    def values(self) -> _Values:
        """The layouts, each built as it is reached."""
        return _Values(self)

    def items(self) -> _Items:
        return _Items(self)

    def copy(self) -> dict[str, Layout]:
        """A plain dict, with every layout built."""
        return dict(self.items())

    def popitem(self) -> tuple[str, Layout]:
        """The last one, as a dict gives."""
        name, entry = dict.popitem(self._as_dict)
        return name, entry() if callable(entry) else entry

    def __repr__(self) -> str:
        refused = [f"{name}: not read. {reason}" for name, reason in self.unsupported.items()]
        return "\n  ".join([f"{count(len(self), 'layout')}:", *self, *refused])

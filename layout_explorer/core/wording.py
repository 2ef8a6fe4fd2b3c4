"""Small phrases that messages share."""

import reprlib
from collections.abc import Iterable, Sequence

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 70


def brief(value: object) -> str:
    """A repr that is short enough for a message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a number of {value.bit_length():,} bits"
    return _SHORT.repr(value)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """
    >>> count(1, "slot"), count(6144, "slot")
    ('1 slot', '6,144 slots')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def times(shape: Iterable[object]) -> str:
    return "x".join(map(str, shape))


def cell(name: str, coordinates: Iterable[int]) -> str:
    return f"{name}[{', '.join(map(str, coordinates))}]"


def listing(items: Sequence[object], most: int = 6, last: str = "and") -> str:
    """
    >>> listing([0, 64, 128]), listing(range(3, 128, 8), most=3)
    ('0, 64 and 128', '3, 11, …, 123')
    """
    if len(items) > most:
        return ", ".join(map(str, [*items[: most - 1], "…", items[-1]]))
    if len(items) < 2:
        return str(items[0]) if len(items) else "none"
    return f"{', '.join(map(str, items[:-1]))} {last} {items[-1]}"


def named(noun: str, items: Sequence[object], most: int = 6) -> str:
    """
    >>> named("thread", [4]), named("thread", [4, 5])
    ('thread 4', 'threads 4 and 5')
    """
    return f"{noun}{'' if len(items) == 1 else 's'} {listing(items, most)}"


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"


def pointer(line: str, column: int, width: int = 1) -> str:
    """Two lines: the text around `column`, and carets under the place."""
    start = max(0, column - 50)
    return f"  {line[start : column + 50]}\n  {' ' * (column - start)}{'^' * min(width, 50)}"

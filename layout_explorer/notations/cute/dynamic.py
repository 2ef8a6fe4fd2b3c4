"""The DSL prints `?` for a number that is known only at run time. The user has to supply it."""

import re
from typing import Any

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, count
from layout_explorer.notations.assignments import numbers
from layout_explorer.notations.found import UnderstoodError

_BRACES = r"(\{[^{}\n]{0,40}\})?"
_UNKNOWN = re.compile(
    rf"(?<=[(,]) ?\?{_BRACES}(?= ?[,):@])|(?<=[\d?}}]:)\?{_BRACES}|(?<!\w)\?{_BRACES}(?=:[\d?])"
)


class NeedsValuesError(UnderstoodError):
    def __init__(self, wanted: int) -> None:
        values = "its value" if wanted == 1 else "their values in order"
        super().__init__(
            f"The text has {count(wanted, 'dynamic number')}, printed as `?`. Give "
            f"{values} as dynamic, or write them in.",
            argument="dynamic",
        )


def unknowns_in(text: str) -> int:
    return len(_UNKNOWN.findall(text)) if "?" in text else 0  # the pattern is slow on a long dump


def with_stand_ins(text: str) -> str:
    """For checking the grammar before we ask for values."""
    return _UNKNOWN.sub("1", text)


def checked_values(given: Any) -> tuple[int, ...]:
    if given is None or (isinstance(given, str) and not given.strip()):
        return ()
    values = numbers(given[:1000], "dynamic", "dynamic") if isinstance(given, str) else given
    items = values if isinstance(values, list | tuple) else [values]
    return tuple(whole_number(item, "dynamic", 0) for item in items)


def filled(text: str, values: tuple[int, ...]) -> str:
    """Unchanged if no values are given."""
    if not values:
        return text
    if len(values) != (wanted := unknowns_in(text)):
        message = f"The text has {wanted} `?`, but dynamic has {count(len(values), 'value')}."
        raise LayoutError(message, argument="dynamic")
    remaining = iter(values)

    def value_for(unknown: re.Match[str]) -> str:
        value = next(remaining)
        promise = re.search("div *= *([1-9][0-9]{0,9})", unknown[0])
        if promise and value % int(promise[1]):
            message = f"{brief(unknown[0])} is a multiple of {promise[1]}, and {value} is not."
            raise LayoutError(message, argument="dynamic")
        return str(value)

    return _UNKNOWN.sub(value_for, text)

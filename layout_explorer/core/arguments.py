"""Checks of a caller's arguments. Each gives the clean value, or names the argument to blame."""

import itertools
import math
import operator
import re
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.limits import (
    MAX_ID,
    MAX_RANK,
    check_placements,
)
from layout_explorer.core.wording import brief, listing, times

Choice = TypeVar("Choice")


def whole_number(value: Any, argument: str, least: int = 1, most: int = MAX_ID) -> int:
    """`value` as an int within bounds."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool):
        message = f"{argument} must be a whole number, but it is {brief(value)}."
        raise LayoutError(message, argument=argument)
    if not least <= number <= most:
        bound = f"at least {least:,}" if number < least else f"at most {most:,}"
        message = f"{argument} must be {bound}, but it is {brief(number)}."
        raise LayoutError(message, argument=argument)
    return number


def one_of(value: Choice, choices: Collection[Choice], argument: str) -> Choice:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        options = listing([repr(choice) for choice in choices], most=20, last="or")
        message = f"{argument} must be {options}, but it is {brief(value)}."
        raise LayoutError(message, argument=argument)
    return value


def checked_sizes(value: Any, argument: str) -> tuple[int, ...]:
    """Positive sizes, from a number, a sequence, or text such as `16x8` or `(16, 8)`."""
    if isinstance(value, str):
        words = re.findall(r"[^\s,;x×*()\[\]]+", value.lower())
        if not all(re.fullmatch(r"-?[0-9]{1,18}", word) for word in words):
            message = f"{argument} must be whole numbers such as 16x8, but it is {brief(value)}."
            raise LayoutError(message, argument=argument)
        value = [int(word) for word in words]
    items = (
        tuple(itertools.islice(value, MAX_RANK + 1)) if isinstance(value, Iterable) else (value,)
    )
    if not 1 <= len(items) <= MAX_RANK:
        has = "more" if items else "none"
        message = f"{argument} needs 1 to {MAX_RANK} sizes, such as 16x8, but it has {has}."
        raise LayoutError(message, argument=argument)
    return tuple(whole_number(item, argument) for item in items)


def checked_shape(value: Any, copies: int = 1) -> tuple[int, ...]:
    """A tile shape whose `copies` replicas fit the placement limit."""
    shape = checked_sizes(value, "shape")
    replicas = f" with {copies:,} replicas" if copies > 1 else ""
    check_placements(math.prod(shape) * copies, f"Shape {times(shape)}{replicas}", "shape")
    return shape

"""The stated size limits, and the argument checks that enforce them before allocating."""

import itertools
import math
import operator
import re
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing, times

MAX_PLACEMENTS = 2**22
MAX_TABLE_CELLS = 2**23  # threads x slots, holes included
MAX_ID = 2**31 - 1
MAX_RANK = 32
MAX_FORMULA_CHARACTERS = 20_000
MAX_FORMULA_NODES = 2_000
MAX_FORMULA_DEPTH = 120
MAX_INTEGER_BITS = 256
MAX_TEXT_CHARACTERS = 20_000_000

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


def sizes(value: Any, argument: str) -> tuple[int, ...]:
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
    shape = sizes(value, "shape")
    replicas = f" with {copies:,} replicas" if copies > 1 else ""
    check_placements(math.prod(shape) * copies, f"Shape {times(shape)}{replicas}", "shape")
    return shape


def check_placements(count: int, subject: str, argument: str | None = None) -> None:
    if count > MAX_PLACEMENTS:
        raise LayoutError(
            f"{subject} needs {count:,} placements; the limit is {MAX_PLACEMENTS:,}. "
            "Look at one tile of it: larger layouts usually repeat.",
            argument=argument,
        )


def check_table(threads: int, slots: int) -> None:
    if threads * slots > MAX_TABLE_CELLS:
        raise LayoutError(
            f"{threads:,} threads x {slots:,} slots make a table of {threads * slots:,} cells; "
            f"the limit is {MAX_TABLE_CELLS:,}. Check the formulas for a stride that is too large."
        )


def check_text(text: str, most: int = MAX_TEXT_CHARACTERS) -> None:
    if len(text) > most:
        raise LayoutError(f"The text has {len(text):,} characters; the limit is {most:,}.")

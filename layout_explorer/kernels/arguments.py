"""The coordinates of a block, and the sizes of a grid or a block."""

from typing import Any

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError

_AXES = 3


def three_axes(value: Any, argument: str, least: int) -> tuple[int, ...]:
    numbers = list(value) if isinstance(value, list | tuple) else [value]
    if not 1 <= len(numbers) <= _AXES:
        message = f"{argument} is one to three numbers, but it has {len(numbers)}."
        raise LayoutError(message, argument=argument)
    checked = [whole_number(number, argument, least) for number in numbers]
    return (*checked, *[least] * (_AXES - len(checked)))

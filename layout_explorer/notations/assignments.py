"""Values by name, as a user types a kernel's arguments: `n=1024, stride=64`."""

import re
from collections.abc import Mapping

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, times

Number = int | tuple[int, ...]
_NAME = re.compile(r"""["']?%?([A-Za-z_][\w.]{0,200})["']? *[=:]""")
_SEPARATORS = " \t\r\n,;{}"
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_TRUTHS = {"true": 1, "false": 0}
NOT_GIVEN = "?"
_LONGEST = 20_000


def assignments(text: str, argument: str) -> dict[str, Number | float]:
    """
    >>> assignments("{'n': 1,024, 'scale': 0.5}; stride=?, num_programs = 4x2", "args")
    {'n': 1024, 'scale': 0.5, 'num_programs': (4, 2)}
    """
    limits.check_text(text, _LONGEST)
    before, *parts = _NAME.split(text)
    if before.strip(_SEPARATORS):
        message = f"Write each as a name and its value, such as n=1024, not {brief(before)}."
        raise LayoutError(message, argument=argument)
    values: dict[str, Number | float] = {}
    for name, typed in zip(parts[::2], parts[1::2], strict=True):
        if typed.strip(_SEPARATORS) == NOT_GIVEN:
            continue
        value = _value(typed.strip(_SEPARATORS), name, argument)
        if values.setdefault(name, value) != value:
            raise LayoutError(f"{name} is given two values. Keep one.", argument=argument)
    return values


def _value(typed: str, name: str, argument: str) -> Number | float:
    if typed.lower() in _TRUTHS:
        return _TRUTHS[typed.lower()]
    if _THOUSANDS.fullmatch(typed):
        return int(typed.replace(",", ""))
    if re.fullmatch(r"-?[0-9]*\.[0-9]*[0-9](?:e-?[0-9]+)?|-?[0-9]+e-?[0-9]+", typed):
        return float(typed)
    return numbers(typed, name, argument)


def numbers(typed: str, name: str, argument: str) -> Number:
    """One whole number, or one for each axis, as in `4x2` or `(4, 2)`."""
    is_hexadecimal = re.fullmatch(r"0x[0-9a-f]{2,}", typed, re.IGNORECASE)
    words = re.split(r"[\s,x×]+", typed.strip("()[], "))
    try:
        found = [int(typed, 16)] if is_hexadecimal else [int(word) for word in words]
    except ValueError:
        message = f"{name} must be a whole number, but it is {brief(typed)}."
        raise LayoutError(message, argument=argument) from None
    return found[0] if len(found) == 1 else tuple(found)


def as_typed(values: Mapping[str, Number | str]) -> str:
    texts = {name: times(x) if isinstance(x, tuple) else x for name, x in values.items()}
    return ", ".join(f"{name}={text}" for name, text in texts.items())

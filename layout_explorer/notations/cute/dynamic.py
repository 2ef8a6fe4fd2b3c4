"""The DSL prints `?` for a number that is known only at run time. The user has to supply it."""

import re
from collections.abc import Mapping
from typing import Any

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, count, listing
from layout_explorer.notations.assignments import numbers
from layout_explorer.notations.found import UnderstoodError

_RUN_TIME_UNIT = "?{=1}"  # a stride of 1 that CuTe cannot count on
_BRACES = r"(?!\{=)(\{[^{}\n]{0,40}\})?"
_NAMED = re.compile(r"(?:^|[,;\s])\s*([A-Za-z_][\w.:]{0,200}) *=(?!=)")
_LONGEST = 5000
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


class NeedsNamesError(UnderstoodError):
    """A template's parameters, a function's, or what is defined outside the text."""

    def __init__(self, names: tuple[str, ...]) -> None:
        verb, them = ("have", "them") if names[1:] else ("has", "it")
        example = ", ".join(f"{name}=…" for name in names[:8])
        super().__init__(
            f"{listing(names, 8)} {verb} no value. Define {them} on an earlier line, or give "
            f"{them} as dynamic: {example}",
            argument="dynamic",
        )
        self.names = names


def unknowns_in(text: str) -> int:
    return len(_UNKNOWN.findall(text)) if "?" in text else 0  # the pattern is slow on a long dump


def answers_for(text: str, typed: str) -> str:
    """Of what stands in a box, the part that the text still asks for."""
    named = _NAMED.search(typed[:_LONGEST])
    return typed if unknowns_in(text) else typed[named.start() :] if named else ""


def checked_names(given: Any) -> tuple[tuple[str, str], ...]:
    """Each name with its source text, from a dict or from `kM=64, Element=half_t`."""
    if isinstance(given, Mapping):
        return tuple((str(name).replace("::", "."), str(value)) for name, value in given.items())
    _, *parts = _NAMED.split(given[:_LONGEST]) if isinstance(given, str) else [""]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return tuple((name.replace("::", "."), source.strip(" ,;\n")) for name, source in pairs)


def checked_values(given: Any) -> tuple[int, ...]:
    """Those for each `?`, which come before any with a name."""
    if isinstance(given, Mapping):
        return ()
    given = _NAMED.split(given[:_LONGEST])[0] if isinstance(given, str) else given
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
        return _RUN_TIME_UNIT if value == 1 else str(value)

    return _UNKNOWN.sub(value_for, text)

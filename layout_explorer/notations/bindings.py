"""What source code goes on to do with the layouts that it has named.

We follow a name into another layout's constructor, and no further. Any other use that makes a new
layout of it, and any other value that it is given, is something that we have not read.
"""

import bisect
import re
from collections.abc import Iterator, Sequence

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.found import Found, Span, UnderstoodError
from layout_explorer.notations.paste import Paste
from layout_explorer.notations.python_calls import PYTHON
from layout_explorer.notations.surroundings import ALGEBRA, algebra_error, unknown_callee

_SOURCE_FORMS = ("code", "method")
_NAME = re.compile(r"(?<![\w.#%])[^\W\d]\w*")
_IS_ASSIGNED = re.compile(r" *(?:[-+*/]|: *[\w.]+ *)?=(?!=)(?!.*,\s*$)")
_STARTS_A_STATEMENT = re.compile(r"(?:^|[;:]) *$")
_ASSIGNS = re.compile(r"(\w+) *= *$")
_ONLY_LOOKS = re.compile(r"size\w*|cosize|rank|depth|shape|stride|len|isinstance|static_assert")
_CALL_ON_A_NAME = re.compile(r"\((?<=[\w>]\() *(\w+)")
_ENDS_A_STATEMENT = re.compile(r"[ );]*(?:(?:#|//).*)?\n?")
_OPENS_A_STATEMENT = re.compile(r"(?:[^=]*=)? *(?:[\w.:]+\()*[\w.:<>,]+")
_REACH = 200


def unfollowed(
    paste: Paste, found: Sequence[Found], spans: Sequence[Span]
) -> Iterator[tuple[Span, LayoutError]]:
    """`found` is in the order of the text. `spans` are all claims and comments, sorted."""
    yield from _calls_on_printed_ones(paste, found)
    defined = [layout for layout in found if layout.span.form in _SOURCE_FORMS and layout.label]
    if not defined:
        return
    yield from _rebound_in_a_block(paste, defined)
    first = {layout.label: layout.span.start for layout in reversed(defined)}
    definitions = {(layout.label, paste.line_number(layout.span.start)) for layout in defined}
    starts = [span.start for span in spans]
    lost: dict[str, LayoutError] = {}
    for mention in _NAME.finditer(paste.text, defined[0].span.stop):
        name = mention[0]
        position = mention.start()
        if position < first.get(name, len(paste.text)):
            continue
        nearest = spans[bisect.bisect_right(starts, position) - 1]
        if position < nearest.stop:
            if name in lost and nearest.form in _SOURCE_FORMS:
                yield nearest, lost[name]
        elif not _is_assigned(paste, mention):
            if error := _derivation(paste, mention):
                yield Span(*mention.span()), error
        elif (name, line := paste.line_number(position)) not in definitions:
            lost[name] = UnderstoodError(
                f"Cannot read the new value that line {line} gives to {name}. Print it."
            )
            yield Span(*mention.span()), lost[name]


def _calls_on_printed_ones(
    paste: Paste, found: Sequence[Found]
) -> Iterator[tuple[Span, LayoutError]]:
    """Only a call that is a whole line. One with more after it is the label of a result."""
    printed = {x.label for x in found if x.notation == "cute" and x.span.form not in _SOURCE_FORMS}
    for call in _CALL_ON_A_NAME.finditer(paste.text) if printed - {""} else ():
        if call[1] not in printed:
            continue
        rest = paste.after(PYTHON.end(paste, call.start()))
        callee = unknown_callee(paste, call.start())
        is_first = _OPENS_A_STATEMENT.fullmatch(paste.before(call.start()))
        if not (is_first or re.fullmatch(ALGEBRA, callee or "")):
            continue
        if _ENDS_A_STATEMENT.fullmatch(rest) and (error := _call_error(callee, call[1])):
            yield Span(*call.span(1)), error


def _rebound_in_a_block(
    paste: Paste, defined: Sequence[Found]
) -> Iterator[tuple[Span, LayoutError]]:
    """`a = a.replicate(2)` under a `for` or an `if` may happen any number of times."""
    indents: dict[str, int] = {}
    for layout in defined:
        start = paste.line_start(layout.span.start)
        line = paste.text[start : min(layout.span.start, start + _REACH)]
        indent = len(line) - len(line.lstrip())
        in_block = re.match(r" *(?:for|while|if|elif|else)\b", line)
        uses = _NAME.findall(paste.text, layout.span.start, layout.span.stop)
        if layout.label in uses and (in_block or indent > indents.get(layout.label, indent)):
            message = (
                f"{layout.label} is changed in a loop or a branch, which is not run. Print it."
            )
            yield layout.span, UnderstoodError(message)
        indents[layout.label] = indent


def _is_assigned(paste: Paste, mention: re.Match[str]) -> bool:
    return bool(
        _IS_ASSIGNED.match(paste.after(mention.end()))
        and _STARTS_A_STATEMENT.search(paste.before(mention.start()))
    )


def _derivation(paste: Paste, mention: re.Match[str]) -> LayoutError | None:
    name = mention[0]
    before = paste.before(mention.start())
    after = paste.after(mention.end())
    if (target := _ASSIGNS.search(before[-80:])) and re.match(r"\s*(?:\.|[-+*/@] )", after):
        return UnderstoodError(f"Cannot read how {target[1]} is made from {name}. Print it.")
    is_keyword = before.endswith("layout=") or re.match(" *=", after)
    if is_keyword or before.lstrip().startswith("def "):
        return None
    opening = _open_bracket(paste.text, mention.start())
    return _call_error(unknown_callee(paste, opening) if opening >= 0 else "", name)


def _call_error(callee: str, name: str) -> LayoutError | None:
    if re.fullmatch(f"{ALGEBRA}|composition", callee):
        return algebra_error(callee)
    if callee and not _ONLY_LOOKS.fullmatch(callee):
        return UnderstoodError(f"Cannot read what {callee}(...) makes of {name}. Print its result.")
    return None


def _open_bracket(text: str, position: int) -> int:
    """Where the innermost `(` around `position` is, or -1."""
    depth = 0
    for place in reversed(range(max(0, position - _REACH), position)):
        depth += {")": 1, "(": -1}.get(text[place], 0)
        if depth < 0:
            return place
    return -1

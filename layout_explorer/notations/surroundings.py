"""What touches a layout's span. Whatever could change its meaning stops it from being read."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Span, UnderstoodError
from layout_explorer.notations.paste import Paste

COMMENT = "comment"
STATEMENT = "statement"  # of source code, which its own reader has taken whole
# Calls that hand their argument on, or use it, as it is.
_HARMLESS = re.compile(
    r"print\w*|str|repr|list|tuple|dict|Array|Map|Out|constexpr|decltype|\w*(?:Error|Exception)"
    r"|parse|parse_all|explore|compare|annotate_layout|Parallel|distributed_type"
    r"|make_tensor|plot_layout|arange|zeros|full|load|convert_layout|set_auto_layout|allocate_shared_memory"
)
ALGEBRA = (
    r"coalesce|complement|(?:left|right)_inverse|\w{1,10}_(?:divide|product)|tile_to_shape"
    r"|local_(?:tile|partition)"
)
_BRACKET = re.compile(r"[(\[)\]]|<(?<=\w<)|>(?<![-=]>)")
_CALLEE = re.compile(rf"(?<![\w@%^])(?:([^\W\d]\w*)(?:<[^()\n]*>)?|({ALGEBRA}|composition)\s+)\Z")
_CLOSED_BY = {"(": ")", "[": "]", "<": ">"}
_OPERAND = r"(?:[-_]?\d|[(\[]|[\w.:]+[(<]|\w+[ ]*\n)"
_TOUCHES_AFTER = re.compile(
    rf"""[\w(\[{{<@]|:[^\s]|:[ ]*\(                # no space between: a call, an index, a stride
    |[ ]*(?:[-+*/%^&@×⊗⊘]|<<(?=[ ]*\d)|>>|x(?=[ ]*\())[ ]*{_OPERAND}
    |[ ]*\|[ ]*\d+[ ]*\n""",
    re.VERBOSE,
)
_METHOD_AFTER = re.compile(r"\s*\.(?:[^\W\d]|\s*\w+\()")  # and not a full stop
_DIGITS_AFTER = re.compile(r"\s*\d++(?![\w:-]|\.\d| +\w)")
_DIGITS_BEFORE = re.compile(r"(?<![\w:.,])_?\d+\s*\Z")
# Their own grammar says where they end.
_CLOSED_FORMS = ("type", "alias", "field", "values", STATEMENT)
_MOST_COMMENTS = 40
_REACH = 200
_TOUCHES_BEFORE = re.compile(r"(?:[\w)>\]] *[+*/^&@×⊗⊘] *|[\w)>~]|(?<![-\w])-)$")
_COMPOSED = re.compile(r"[\w)>\]}]\s+o\s+\(?\Z|[)>\]}]o\s*\Z")


def objections(paste: Paste, spans: Sequence[Span]) -> dict[Span, LayoutError]:
    """By span: why it cannot be taken as it stands. `spans` are all claims and comments, sorted."""
    reasons: dict[Span, LayoutError] = {}
    for span, callee in _enclosed(paste, spans):
        reasons[span] = _enclosure_error(callee)
    for number, span in enumerate(spans):
        if span.form == COMMENT or span.form in _CLOSED_FORMS or span in reasons:
            continue
        lead = _lead(paste, spans, number)
        trail = _trail(paste, spans, number)
        if reason := _cut_number(paste, span, lead, trail) or _touching(paste, span, lead, trail):
            reasons[span] = reason
    return reasons


def _lead(paste: Paste, spans: Sequence[Span], number: int) -> str:
    """The text before a span, back to the last claim, with a line break for each comment."""
    lead = ""
    stop = spans[number].start
    for other in [*reversed(spans[max(0, number - _MOST_COMMENTS) : number]), Span(0, 0)]:
        lead = paste.text[max(other.stop, stop - _REACH) : stop] + lead
        if other.form != COMMENT or len(lead) >= _REACH:
            return (")" if other.stop and len(lead) < _REACH else "") + lead
        lead = "\n" + lead
        stop = other.start
    return lead


def _trail(paste: Paste, spans: Sequence[Span], number: int) -> str:
    """The text after a span, with a line break for each comment and for the end of its line."""
    position = spans[number].stop
    line_end = position + len(paste.after(position))
    trail = ""
    for other in spans[number + 1 : number + 1 + _MOST_COMMENTS]:
        if other.form != COMMENT or other.start > position + _REACH:
            break
        trail += paste.text[position : other.start] + "\n"
        position = other.stop
    if position <= line_end:
        trail += paste.text[position:line_end] + "\n"
        position = line_end
    return trail + paste.text[position : position + _REACH]


def _enclosure_error(callee: str) -> LayoutError:
    if re.fullmatch(f"{ALGEBRA}|composition", callee):
        return algebra_error(callee)
    return LayoutError(
        f"The layout stands inside {brief(callee)}, which is not known and may change it. "
        "Paste the layout alone, or the printed result."
    )


def algebra_error(function: str) -> LayoutError:
    return UnderstoodError(
        f"{function}(...) is CuTe's algebra, which is evaluated only as a statement of its own. "
        "Paste it on its own line, after those that define its arguments, or paste its result."
    )


class _Open(NamedTuple):
    bracket: str
    position: int
    waiting: int  # how many spans were waiting when it opened


def _enclosed(paste: Paste, spans: Sequence[Span]) -> Iterator[tuple[Span, str]]:
    """The spans that stand inside an unknown call, each with the innermost such call's name."""
    stack: list[_Open] = []
    waiting: list[Span] = []  # inside some bracket, and not yet known to be inside a call
    gap_start = 0
    for span in [*spans, Span(len(paste.text), len(paste.text), COMMENT)]:
        for mark in _BRACKET.finditer(paste.text, gap_start, span.start):
            if mark[0] in _CLOSED_BY:
                stack.append(_Open(mark[0], mark.start(), len(waiting)))
                continue
            while mark[0] != ">" and stack and stack[-1].bracket == "<":
                stack.pop()  # it was a less-than sign
            if stack and _CLOSED_BY[stack[-1].bracket] == mark[0]:
                opened = stack.pop()
                if len(waiting) > opened.waiting and (
                    callee := unknown_callee(paste, opened.position)
                ):
                    yield from ((inner, callee) for inner in waiting[opened.waiting :])
                    del waiting[opened.waiting :]
        if stack and span.form != COMMENT:
            waiting.append(span)
        gap_start = max(gap_start, span.stop)
    # Prose leaves brackets open too, so one that never closes counts on its own line alone.
    for opened in stack:
        if len(waiting) > opened.waiting and (callee := unknown_callee(paste, opened.position)):
            first = waiting[opened.waiting]
            if first.start <= paste.line_end(opened.position):
                yield first, callee


def unknown_callee(paste: Paste, bracket: int) -> str:
    """The function whose arguments open at `bracket`, unless it is known to change nothing."""
    callee = _CALLEE.search(paste.text[max(0, bracket - 60) : bracket])
    if callee is None:
        return ""
    name = callee[1] or callee[2]
    is_mlir = paste.text.startswith("%", bracket + 1) or name in ("tensordesc", "ptr")
    return "" if is_mlir or _HARMLESS.fullmatch(name) else name


def _touching(paste: Paste, span: Span, lead: str, trail: str) -> LayoutError | None:
    before = paste.before(span.start)[-20:]
    glued_label = span.form == "strides" and before[-1:].isalpha()  # print("sA"); print(sA)
    follows_comment = before.endswith("*/")
    touched = _TOUCHES_BEFORE.search(before) and not (glued_label or follows_comment)
    if touched or _COMPOSED.search(lead):
        return _unread_neighbour(lead[-40:], "before")
    if _TOUCHES_AFTER.match(trail) or _METHOD_AFTER.match(trail):
        return _unread_neighbour(trail[:40], "after")
    return None


def _unread_neighbour(text: str, side: str) -> LayoutError:
    return LayoutError(
        f"Cannot read {brief(' '.join(text.split()))}, which stands right {side} the layout and "
        "may change it. Paste the layout alone, or the printed result."
    )


def _cut_number(paste: Paste, span: Span, lead: str, trail: str) -> LayoutError | None:
    """`16:1` over a line with `6` may be `16:16`, and nothing in the text can tell."""
    source = paste.text[span.start : span.stop]
    if source[-1].isdigit() and (stray := _DIGITS_AFTER.match(trail)):
        place = source[-12:] + stray[0]
    elif source[0].isdigit() and (stray := _DIGITS_BEFORE.search(lead)):
        place = stray[0] + source[:12]
    else:
        return None
    return UnderstoodError(
        f"The digits in {brief(' '.join(place.split()))} may be one number that a space or a line "
        "break has cut. Join them, or remove the stray ones."
    )

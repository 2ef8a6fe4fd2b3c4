"""Find TileLang's printed layouts, and its constructor calls, in text."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.brackets import MAX_LAYOUT_CHARACTERS, Brackets
from layout_explorer.notations.found import Found, Scanner, Span, label_before, refusing, symbolic
from layout_explorer.notations.paste import Paste
from layout_explorer.notations.python_calls import call_end, expression_at, module_start
from layout_explorer.notations.tilelang import code, printed

NOTATION = "tilelang"
_START = re.compile(
    r"(?:Partial)?Fragment\s*\(|(?:Memory)?Layout\s*\(|Shape\s*:\s*(?=[(\[][^:]{0,400}->)"
    r"|\.(?:repeat|replicate|condense_rep_var)\("
)
_TRACES = re.compile(
    r"forward_(?:thread|index)\s*:|thread_range\s*[:=]\s*I|transform\s*:\s*\(\s*_"
    r"|Index\s*:\s*[(\[][^\n]{0,200}_[i-m]\b|Thread\s*:[^\n]{0,200}_(?:[i-m]|rep)\b"
    r"|\.(?<![\w)\]]\.)(?:repeat|replicate|condense_rep_var)\("
    r"|make_\w{1,60}_layout\w{0,20}\((?<!composed_layout\()(?<!ordered_layout\()"
)
# `//` divides here, so only `#` starts a comment.
PRINTED = Brackets(r"[(\[]", r"[)\]]", comment=r"#", stop=r"Fragment\s*\(|Layout\s*\(")
_IS_PRINTED = re.compile(r"\(\s*(?:input_size|[(\[][^:=\"'#]{0,400}->)")
_IS_CODE = re.compile(r"""lambda\s+\w[\w\s,=]{0,200}:|forward_\w+\s*=|[,=]\s*['"]""")
_REPLICATE = re.compile(r"Replicate\s*:\s*(\d+)")
_INDEX = re.compile(r"Index\s*:\s*(?=[(\[])")
_ROLE = re.compile(r"(loop|fragment|current|previous|annotated|induced)(?:\s*layout)?:?\s*$")
_LISTED = re.compile(r"(?<!\S)(?:(\w+) \[[\w. ]+\[[^\]]*\]\]|(loop at line \d+)[^:]*): *$")
_ELEMENT_BITS = re.compile(r"\[[\w.]+ [a-z]+(\d{1,3})\w* \[[^\]]*\]\]: *$")


def _claim(paste: Paste, start: re.Match[str], floor: int) -> Span | None:
    if start[0].startswith("Shape"):
        return Span(start.start(), _visual_end(paste, start.end()), "visual")
    opening = start.end() - 1
    if start[0].startswith("."):
        owner = re.search(r"(?<![\w.])[^\W\d]\w*$", paste.before(start.start())[-80:])
        if owner is None or start.start() - len(owner[0]) < floor:
            return None
        return Span(start.start() - len(owner[0]), call_end(paste, opening), "method")
    first = max(module_start(paste, start.start()), floor)
    if _IS_PRINTED.match(paste.text, opening):
        return Span(first, PRINTED.end(paste, opening), "printed")
    arguments = paste.text[opening : PRINTED.end(paste, opening)]
    is_ours = paste.text[first : start.start()] in ("T.", "tilelang.", "tl.", "lx.")
    if is_ours or _IS_CODE.search(arguments):
        return Span(first, call_end(paste, opening), "code")
    if "->" in arguments and "forward_" in arguments:
        return Span(first, opening + len(arguments), "printed")
    if "Fragment" in start[0] and re.match(r"\(\s*[(\[\d]", arguments):
        return Span(first, opening + len(arguments), "printed")
    return None


def _visual_end(paste: Paste, start: int) -> int:
    """After the replica count; or, in a printout without one, after the index."""
    text = paste.text
    limit = min(len(text), start + MAX_LAYOUT_CHARACTERS)
    if following := _START.search(text, start, limit):
        limit = following.start()
    if count := _REPLICATE.search(text, start, limit):
        return min(count.end(), paste.line_end(count.start(1)))
    index = _INDEX.search(text, start, limit)
    return PRINTED.end(paste, index.end()) if index else limit


def _read(paste: Paste, spans: list[Span]) -> Iterator[Found]:
    found: list[Found] = []
    calls: dict[str, tuple[int, ast.expr]] = {}  # by name: its place in `found`, and its value
    for span in spans:
        if span.form in ("printed", "visual"):
            found.append(_printed(paste, span))
            continue
        owner = paste.text[span.start : span.stop].partition(".")[0]
        if span.form == "method" and owner not in calls:
            if not re.match(r"\w+\.repeat\((?![(\[]|repeats)", paste.text[span.start : span.stop]):
                unknown = symbolic(brief(owner))  # and not a torch tensor's repeat
                found.append(Found(f"{owner}.…", NOTATION, span, owner, refusing(unknown)))
            continue
        label = label_before(paste, span.start)
        try:
            call = expression_at(paste, span)
            if span.form == "method":
                place, value = calls[owner]
                call = code.called_on(call, value)
                found[place] = found[place]._replace(spare=True)
        except LayoutError as error:
            found.append(Found(label or "A", NOTATION, span, str(error), refusing(error), label))
            continue
        if label:
            calls[label] = len(found), call
        prepare = partial(code.prepare, call)
        found.append(Found(label or "A", NOTATION, span, ast.unparse(call), prepare, label))
    yield from found


def _printed(paste: Paste, span: Span) -> Found:
    source = PRINTED.code(paste, span.start, span.stop)
    key = " ".join(source.split())
    earlier = paste.text[max(0, span.start - 200) : span.start]
    if span.form == "visual":
        heading = re.search(r"(\w+) inferred layout:[^(]*$", earlier)
        label = heading[1] if heading else ""
        return Found(label or "A", NOTATION, span, key, partial(printed.visual, source), label)
    before = paste.before(span.start)
    if listed := _LISTED.search(before):
        label = listed[1] or listed[2]
    elif role := _ROLE.search(earlier[-40:]):
        label = role[1]
    else:
        label = label_before(paste, span.start)
    bits = _ELEMENT_BITS.search(before)
    element_bytes = int(bits[1]) // 8 if bits else 0
    kind = source.partition("(")[0].rpartition(".")[2].strip()
    prepare = partial(printed.one_line, source, element_bytes)
    return Found(label or kind, NOTATION, span, (key, element_bytes), prepare, label)


SCANNER = Scanner(_START, _claim, _read, _TRACES)

"""Find CuTe's layouts in text: printed, in a labelled printout, or as source code."""

import re
from collections.abc import Iterator
from functools import partial

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import brief
from layout_explorer.notations.brackets import BLOCK_COMMENT, GAP, MAX_LAYOUT_CHARACTERS, Brackets
from layout_explorer.notations.cute.algebra.values import Unknown
from layout_explorer.notations.cute.printouts import LABEL, Printout
from layout_explorer.notations.cute.reader import results
from layout_explorer.notations.cute.reader.fields import SWIZZLE_ALONE, read_term
from layout_explorer.notations.cute.reader.program import MOST_CHARACTERS, Program
from layout_explorer.notations.found import (
    Build,
    Found,
    Hints,
    Scanner,
    Span,
    label_before,
)
from layout_explorer.notations.paste import Paste
from layout_explorer.notations.python_calls import PYTHON, module_start
from layout_explorer.notations.surroundings import ALGEBRA, STATEMENT

NOTATION = "cute"
_MAY_BE_SOURCE = re.compile(
    rf"\b(?:{ALGEBRA}|compos(?:e|ition)|slice_?|make_\w+|select|group_modes|upcast|layout|get"
    r"|flatten) *[(<]|Layout\w*\s*[<(]|Tiled(?:MMA|Copy)\s*<"
    r"|[\w)][(\[](?:[\w (),]{0,80}[ (,])?(?:_|None) *[,)\]]|:[^:\n]{1,200} o [(_\d]"
)
_START = re.compile(
    rf"""(?=[(:!?_0-9A-Za-z])(?:
      (?P<strides>:(?<=[\d)]\):)(?=_?\d)
        |:(?={GAP}\((?:[\s(]*+(?:_?\s*-?[0-9?]|//|/\*|\#)|\(*[A-Za-z]\w{{0,30}}[ ]?[,)*])))
    | (?P<field>(?=[TtSsPpLlVv])(?i:{LABEL}){GAP}:{GAP}(?=[_(0-9?]))
    | (?P<heading>(?:MMA|Copy)[ _]Atom)
    | (?P<values>tensor\s*\(\s*(?=raw_ptr))
    | (?P<code>(?:(?:Composed)?Layout\s*<|ComposedLayout\(|Layout\s*\((?=\s*[(\d])
        |(?:make_(?:ordered_|composed_)?layout|make_swizzle)\s*\(
        |composition\s*\((?=\s*[\w.:]+\s*[<({{,])))
    | (?P<chain>\(?(?<![A-Za-z])(?:Sw|Swizzle|S)\s*[<(](?=\s*-?\d+\s*,)|SW_\d
        |[tT]ensor\s*<\s*(?=ptr|0x[0-9a-f]{{6}}|\()|!cute\.(?:layout|composed_layout|memref)\s*<
        |(?:[a-z]mem_|raw_)?(?:sub)?ptr\s*\[(?=\d+b)|tmem_\[|raw_ptr\s*\(|ptr\s*<(?<!tt\.ptr<)
        |ArithTuple|counting_iter)
    | (?P<line>(?<![\w:.])[_0-9?]{{1,12}}[ ]*:\s*[_0-9?-])
    )""",
    re.VERBOSE,
)
_TRACES = re.compile(
    rf"\d:\((?<![\w.]\d:\()[_\d(]|MNK?\s*:\s*\(|!cute\.tile<"
    rf"|(?=[clrtzfb])(?P<algebra>{ALGEBRA}|composition)\((?=[ ]*[_\d(])"
)
_CPP = Brackets(
    r"[(\[{<]", r"[)\]}>]", comment=r"(?<![:/])//|#(?=\s)", inline_comment=BLOCK_COMMENT
)
_NUMBER = re.compile(r"_?-?[0-9]+(?:@[0-9]+)*|\?|_(?![a-z])")
_WORD = re.compile(r"M_\d+\|\(\d+&\d+\)=\d+|SW(?:_-?\d+){3}|!cute\.\w+|[A-Za-z_]\w*")
_GOES_ON = re.compile(
    rf"(?<=\w)\s*(?=[<\[])|(?=[({{<\[])|\s*(?=\((?:unset|0x|\(nil))|{GAP}_\s*(?=[a-z]+_?[a-z]*ptr)"
)
_COLON = re.compile(rf"{GAP}:{GAP}(?=[_(0-9?A-Za-z-])")
_COMPOSED = re.compile(rf"{GAP}o(?:(?=\()|(?=\s){GAP}(?=[\w({{?-]))")
_LINE_ENDS = re.compile(r"""[`"'.,;]*\s*(?:$|//|#|/\*)|[`"']""")
_OTHER_FIELD = re.compile(r"[A-Z]\s*:\s*\(")
_LONGEST_POINTER = 300
_NEXT_IN_A_LIST = re.compile(r"[,; ]+(?:and |or |vs\.? |\w+ *[:=] *)?(?:[_\d]+:[_\d]|\(.*\):\()")


def _claim(paste: Paste, start: re.Match[str], floor: int) -> Span | None:
    position = start.start()
    match start.lastgroup:
        case "strides":
            return _around_colon(paste, position, floor)
        case "field":
            return Span(position, _chain_end(paste, start.end()), "field")
        case "heading":
            return None if paste.after(start.end()).strip() else Span(*start.span(), "field")
        case "values":  # the DSL's `tensor(pointer o layout, data=...)`
            stop = PYTHON.end(paste, paste.text.index("(", position))
            is_whole = paste.text[stop - 1] == ")"
            return Span(position, stop if is_whole else _chain_end(paste, start.end()), "values")
        case "code":
            first = max(module_start(paste, position), floor)
            return Span(first, _code_end(paste, start.end() - 1), "code")
        case "line":
            return _one_mode(paste, position)
    stop = _chain_end(paste, position)
    source = paste.text[position:stop]
    if source.startswith("Swizzle") and ":" not in source and "Layout" not in source:
        first = max(module_start(paste, position), floor)
        return Span(first, stop, "code")
    is_short = len(source) <= _LONGEST_POINTER
    is_lone_pointer = is_short and not re.search(r"[^:]:[\s(_]*[\d?-]|S\w*\s*[<(_]|\so\s", source)
    return None if is_lone_pointer and "!cute" not in source else Span(position, stop, "chain")


def _around_colon(paste: Paste, colon: int, floor: int) -> Span | None:
    """A plain `shape:stride`, found from its middle since `(` starts so much else."""
    nearby = _code_before(paste, max(floor, colon - 500), colon).rstrip()
    if not nearby.endswith(")") or re.search(r"(?:%[\w#.]+|[}(]) *\)$", nearby[-80:]):
        return None  # or the signature of an MLIR operation
    stride = _COLON.match(paste.text, colon)
    if stride is None:
        return None
    if "\n" in stride[0] and nearby[: _last_opening(nearby)][-1:].isalnum():
        return None  # a block of Python, such as `for i in range(4):`
    stop = _chain_end(paste, stride.end(), after_colon=True)
    if stride.end() > colon + 1 and paste.text.startswith(":(", stop):
        return None  # a label in brackets, as in `tile (row-major): (4,8):(8,1)`
    window = max(floor, colon - MAX_LAYOUT_CHARACTERS)
    return Span(window + _last_opening(_code_before(paste, window, colon)), stop, "strides")


def _code_before(paste: Paste, start: int, colon: int) -> str:
    """Without comments, unless the colon is itself in one."""
    code = _CPP.code(paste, start, colon + 1)
    return code[:-1] if code.endswith(":") else paste.text[start:colon]


def _last_opening(text: str) -> int:
    """Where the bracket that `text` ends with opens; failing that, its first bracket."""
    depth = 0
    for position in range(len(text) - 1, -1, -1):
        depth += {")": 1, "(": -1}.get(text[position], 0)
        if depth == 0 and text[position] == "(":
            return position
    return max(text.find("("), 0)


def _one_mode(paste: Paste, position: int) -> Span | None:
    """`32:1`. Times and source positions look the same, so its line must show that it is one."""
    stop = _chain_end(paste, position)
    source = paste.text[position:stop]
    before = paste.before(position).strip()
    after = paste.after(stop).rstrip()
    labelled = bool(label_before(paste, position))
    is_time = re.fullmatch(r"[0-9]{2}:[0-9]{2}", source) and (before or after)
    is_heading = "\n" in source and before and not labelled
    is_choice = re.search(r"\s\?(?:\s|$)", before)
    if is_time or is_heading or is_choice or after.startswith(":"):
        return None
    in_a_list = (labelled and re.match(r"[,; ]", after)) or _NEXT_IN_A_LIST.match(after)
    is_printed = in_a_list or re.match(r"_\d+:_", source) or _LINE_ENDS.match(after)
    return Span(position, stop, "chain") if is_printed else None


def _chain_end(paste: Paste, position: int, after_colon: bool = False) -> int:
    """Just past `stage o stage o shape:stride`, whatever the stages are."""
    limit = position + MAX_LAYOUT_CHARACTERS
    while (stop := _term_end(paste, position, limit)) < limit:
        if not after_colon and (colon := _COLON.match(paste.text, stop)):
            position = colon.end()
            after_colon = True
        elif composed := _COMPOSED.match(paste.text, stop):
            position = composed.end()
            after_colon = False
        else:
            break
    return stop


def _term_end(paste: Paste, position: int, limit: int) -> int:
    """Just past a number, a bracketed group, or a name with its brackets."""
    text = paste.text
    if number := _NUMBER.match(text, position):
        first_digit = number.end() - max(len(number[0].lstrip("_-")), 1)
        stop = min(number.end(), paste.line_end(first_digit))  # the next line is not its digits
        return _CPP.end(paste, stop) if text.startswith("?{", stop - 1) else stop
    if text.startswith(("(", "{"), position):
        return _CPP.end(paste, position)
    while position < limit:
        if word := _WORD.match(text, position):
            position = word.end()
        if (more := _GOES_ON.match(text, position)) is None:
            break
        position = more.end()
        if text[position] in "([{<":
            position = _CPP.end(paste, position)
    return position


def _code_end(paste: Paste, opening: int) -> int:
    stop = PYTHON.end(paste, opening)
    if paste.text[opening] == "<" or re.search("[<{]|::", PYTHON.code(paste, opening, stop)):
        stop = _CPP.end(paste, opening)
    return stop + 2 if paste.text.startswith(("{}", "()"), stop) else stop


def _read(paste: Paste, spans: list[Span]) -> Iterator[Found]:
    yield from _in_code(paste, [span for span in spans if span.form == "code"])
    printout = Printout()
    for span in spans:
        if span.form == "code":
            continue
        source = _CPP.code(paste, span.start, span.stop).strip()
        if span.form == "field":
            label, _, value = source.partition(":")
            if not printout.takes(label):
                yield from printout.layouts()
                printout = Printout()
            if printout.spans and (
                line := _OTHER_FIELD.search(paste.text, printout.spans[-1].stop, span.start)
            ):
                printout.stray = brief(paste.before(line.end()).strip())
            printout.add(label, value, span)
        elif printout.expects_more and _follows(paste, printout.spans[-1], span):
            printout.stray = brief(paste.before(span.start).strip() + " " + source)
            printout.spans.append(span)
        else:
            yield _printed(paste, span, source)
    yield from printout.layouts()


def _follows(paste: Paste, field: Span, span: Span) -> bool:
    """Labelled, and within two lines, since a label may have been broken in two."""
    lines = paste.line_number(span.start) - paste.line_number(field.stop - 1)
    return lines <= 2 and paste.before(span.start).rstrip().endswith(":")


def _printed(paste: Paste, span: Span, source: str) -> Found:
    if span.form == "values":
        source = re.split(", *data *=", source.partition("(")[2])[0]
    source = " ".join(source.split())
    label = label_before(paste, span.start)
    name = label or (source if len(source) <= 60 else source[:59] + "…")
    return Found(name, NOTATION, span, source, partial(_prepare, source), label)


def _prepare(source: str, hints: Hints) -> Build:
    return results.prepared_term(read_term(source, dict(hints.names)), hints)


def source_in(paste: Paste, foreign: list[Span], hints: Hints) -> tuple[list[Span], list[Found]]:
    """The whole statements that deal with layouts, and what they give. The rest is scanned."""
    if len(paste.text) > MOST_CHARACTERS or not _MAY_BE_SOURCE.search(paste.text):
        return [], []
    program = Program(paste.text, dict(hints.names))
    outcomes = [
        outcome
        for outcome in results.of_cute(program.outcomes)
        if not any(
            x.start < outcome.statement.stop and outcome.statement.start < x.stop for x in foreign
        )
    ]
    spans = {Span(x.statement.start, x.statement.stop, STATEMENT) for x in outcomes}
    spans |= {Span(*each, STATEMENT) for each in program.skipped if outcomes}
    return sorted(spans), list(results.layouts_in(program, outcomes))


def _in_code(paste: Paste, spans: list[Span]) -> Iterator[Found]:
    """Pieces of code in prose, or in a compiler's message. A later one may use an earlier one."""
    lines = []
    for span in spans:
        source = PYTHON.code(paste, span.start, span.stop)
        if re.search("[<{]|::", source) or "/*" in source:
            source = _CPP.code(paste, span.start, span.stop)
        label = label_before(paste, span.start)
        lines.append(f"{label and f'{label} = '}{' '.join(source.split())}")
    program = Program("")
    outcomes = [program.continued(line) for line in lines]
    place = dict(zip(outcomes, spans, strict=True))
    for outcome, span in place.items():
        outcome.statement = outcome.statement._replace(start=span.start, stop=span.stop)
        is_used = any(outcome in other.uses for other in outcomes)
        if isinstance(outcome.value, Swizzle) and not is_used:
            outcome.value = Unknown(LayoutError(SWIZZLE_ALONE))
    yield from results.layouts_in(program, outcomes, "code")


SCANNER = Scanner(_START, _claim, _read, _TRACES)

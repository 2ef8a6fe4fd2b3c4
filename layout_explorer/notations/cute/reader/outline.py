"""Cut source code into statements, and nest them as its braces, indents and `#if`s do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.brackets import BLOCK_COMMENT
from layout_explorer.notations.cute.reader.grammar import marked
from layout_explorer.notations.grammar import MAX_NESTING

_CPP = re.compile(
    r"[\w>]::|\{\}|\b(?:Int|Shape|Layout)<|\bmake_(?:shape|stride)\("
    r"|^\s*(?:using|auto|static|constexpr|template|struct|int)\b",
    re.M,
)
_DSL = re.compile(r"(?<![!/])\bcute\.[a-z]\w+[(.\n]|^ *def \w+\(", re.M)
_STRING = r'"""(?s:.*?)"""|"(?:[^"\n\\]|\\.)*"'
_DIRECTIVE = r"# *(?:if|ifdef|ifndef|elif|else|endif|define)\b"
_IN_CPP = re.compile(rf"({_STRING}|^ *{_DIRECTIVE})|{BLOCK_COMMENT}|//.*|#.*|\\(?=\n)", re.M)
_IN_PYTHON = re.compile(
    rf"({_STRING})|{BLOCK_COMMENT}|#.*|^ *(?:>>>|\.\.\.|In \[[0-9]+\]:) |\\\n"
    # It divides after a number, and starts a comment after a layout or a semicolon.
    r"|(?:^(?! +// *\(?[\w.]+ *(?:[-+*/%(),]|$))|(?<=[;,{(>])) *//.*"
    r"|(?P<layout>\):\([^()\n]*\)|:[_0-9]+|\b(?:make_|coalesce|\w+_divide)"
    r"\w*\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*\)) *//.*",
    re.M,
)
_MARK = re.compile(rf"{_STRING}|^ *{_DIRECTIVE}.*|[(\[{{⟨⟩}}\])\n;]", re.M)
_HEADS_A_BLOCK = re.compile(
    r"(?:template\s*⟨.*⟩\s*)?"
    r"(?:(?:struct|class|namespace|union|enum|extern|else|do|try|if|for|while|switch)\b.*"
    r"|[^=(]+\(.*\)[\w\s]*(?:->.*)?)|",
    re.S,
)
_HEADS_A_SUITE = re.compile(
    r"(?:def|class|if|elif|else|for|while|with|try|except|match|case)\b.*:", re.S
)
_GOES_ON = re.compile(r"(?:[=+*/%|&?¦,-]|::|\btypename)\Z")
_CARRIES_ON = re.compile(r"\s*(?:[?¦=.+*/%⟨]|&&|\|\||::|<<|-\s)")


@dataclass
class Item:
    """A statement; or with `body`, the heading of a block. `text` has the signs of `marked`."""

    text: str
    start: int
    stop: int
    is_ended: bool = False  # by a semicolon
    body: list["Item"] | None = None
    indent: int | None = field(default=None, compare=False)  # of a heading in Python


def is_cpp(text: str) -> bool:
    return bool(_CPP.search(text)) and ("cute::" in text or not _DSL.search(text))


def outline(text: str) -> list[Item]:
    """A block that a paste cuts short ends with the text."""
    top = Item("", 0, 0, body=[])
    opened = [top]
    in_cpp = is_cpp(text)
    code = marked((_IN_CPP if in_cpp else _IN_PYTHON).sub(_blanked, text)) + "\n"
    for item in _items(code, in_cpp):
        indent = item.start - code.rfind("\n", 0, item.start) - 1
        while (own := opened[-1].indent) is not None and indent <= own:
            opened.pop()
        if re.match(r"}|# *(?:elif|else|endif)", item.text) and len(opened) > 1:
            opened.pop()
        if item.body is None and not in_cpp and _HEADS_A_SUITE.fullmatch(item.text):
            item.body, item.indent = [], indent
        if not re.match(r"}|# *endif", item.text):
            assert opened[-1].body is not None
            opened[-1].body.append(item)
        if item.body is not None:
            opened.append(item)
        if len(opened) > MAX_NESTING:
            raise LayoutError(f"The code nests over {MAX_NESTING} blocks deep, the limit.")
    return top.body or []


def _blanked(found: re.Match[str]) -> str:
    """A comment becomes spaces, so that all else keeps its place."""
    kept = found[1] or found.groupdict().get("layout") or ""
    return kept + re.sub(r"\\\n|.", lambda x: " " * len(x[0]), found[0][len(kept) :])


def _items(code: str, in_cpp: bool) -> Iterator[Item]:
    start = depth = 0

    def item(stop: int, **traits: bool | list[Item]) -> Item:
        text = code[start:stop]
        first = stop - len(text.lstrip())
        return Item(text.strip(), first, first + len(text.strip()), **traits)  # type: ignore[arg-type]

    for mark in _MARK.finditer(code):
        sign = mark[0].lstrip(" ")
        if depth or sign[0] == '"':
            depth += (sign in "([{⟨") - (sign in ")]}⟩")
            continue
        pending = code[start : mark.start()].strip()
        if sign[0] == "#":
            start = mark.start()
            yield item(
                mark.end(), **({} if re.match("# *(?:define|endif)", sign) else {"body": []})
            )
        elif sign == "{" and in_cpp and _HEADS_A_BLOCK.fullmatch(pending):
            yield item(mark.start(), body=[])
        elif sign in "([{⟨":
            depth = 1
            continue
        elif sign in ")]⟩" or (sign == "\n" and pending and _continues(pending, code, mark.end())):
            continue
        else:
            yield from [item(mark.start(), is_ended=sign == ";")] if pending else []
            yield from [Item("}", mark.start(), mark.end())] if sign == "}" else []
        start = mark.end()
    yield from [item(len(code))] if code[start:].strip() else []


def _continues(pending: str, code: str, position: int) -> bool:
    following = code[position : position + 400]
    if _HEADS_A_BLOCK.fullmatch(pending) and re.match(r"\s*[{:]", following):
        return True
    if "=" in pending and not pending.startswith("template"):
        return bool(_GOES_ON.search(pending[-10:]) or _CARRIES_ON.match(following))
    is_launch = pending.endswith(">>>") or re.match(r"\s*<<<", following)
    return bool(is_launch or re.match(r"\s*(?:[=.]\s*\w|⟨)", following))


def bracketed(text: str) -> tuple[str, str]:
    """What its first bracket encloses, and what follows that."""
    depth = 0
    for place, sign in enumerate(text):
        depth += (sign in "([{⟨") - (sign in ")]}⟩")
        if not depth:
            return text[1:place], text[place + 1 :].strip()
    return text[1:], ""


def split(text: str) -> list[str]:
    """At the commas that no bracket encloses."""
    pieces = [""]
    depth = 0
    for sign in text:
        depth += (sign in "([{⟨") - (sign in ")]}⟩")
        if sign == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += sign
    return [piece.strip() for piece in pieces if piece.strip()]

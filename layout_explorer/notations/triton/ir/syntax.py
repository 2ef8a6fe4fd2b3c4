"""The grammar of printed MLIR, down to operations and their bracketed parts.

Each dialect prints its operations in its own way, and releases differ. So the grammar knows what
they all share, and an operation that we have never seen is still read whole.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import lark

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import pointer
from layout_explorer.notations.grammar import MAX_NESTING

_STRING = r'"(?:[^"\\\n]|\\.)*+"'


def _balanced(opening: str, closing: str) -> str:
    """What follows an opening bracket, up to its partner."""
    plain = rf'[^{opening}{closing}"\n-]++|->?|{_STRING}'
    pattern = rf"(?:{plain})*+{closing}"
    for _ in range(MAX_NESTING):
        pattern = rf"(?:{plain}|{opening}{pattern})*+{closing}"
    return pattern


_TO_PARENTHESIS = _balanced(r"\(", r"\)")
_TO_ANGLE = _balanced("<", ">")
_GRAMMAR = rf"""
start: _NEWLINE? _line*
_line: definition | label | operation
definition: ALIAS EQUALS _item+ _NEWLINE
label: BLOCK parentheses? COLON _NEWLINE
operation: results (WORD | STRING) _item* _NEWLINE
results: (result (COMMA result)* EQUALS)?
result: VALUE (COLON NUMBER)?
_item: _atom | COMMA | EQUALS | region
_atom: VALUE | WORD | STRING | NUMBER | SYMBOL | ALIAS | BLOCK | ANGLED | LOCATION
     | COLON | ARROW | SIGN | parentheses | brackets | attributes | _PROPERTIES attributes ">"
parentheses: "(" _item* ")"
brackets: "[" _item* "]"
attributes: "{{" (attribute (COMMA attribute)*)? "}}"
attribute: (WORD | STRING) (EQUALS _atom+)?
region: _REGION _line* "}}"

LOCATION.3: /loc\({_TO_PARENTHESIS}/
ANGLED.2: /(?:[!#]?[A-Za-z_][\w.]*+<|<(?!\{{)){_TO_ANGLE}/
_PROPERTIES: /<(?=\{{)/
_REGION.2: /\{{ *+(?:\/\/[^\n]*+)?\n(?: *+(?:\/\/[^\n]*+)?\n)*+/
_NEWLINE: /\n(?: *+(?:\/\/[^\n]*+)?\n)*+/
VALUE: /%[\w.$-]+(?:#[0-9]{{1,6}})?/
WORD: /!?[A-Za-z_][\w.$]*/
STRING: /{_STRING}/
NUMBER: /-?(?:0x[0-9A-Fa-f]+|[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)/
SYMBOL: /@(?:[\w.$]+|{_STRING})/
ALIAS: /#[\w.$]+/
BLOCK: /\^[\w.$]+/
ARROW.2: "->"
COLON: ":"
COMMA: ","
EQUALS: "="
SIGN: /[*+?|]/
%ignore / +/
%ignore /\/\/[^\n]*/
"""


class Group(NamedTuple):
    """`kind` is "parentheses", "brackets" or "region". A region's items are its lines."""

    kind: str
    items: Sequence[Any]
    depth: int


class Definition(NamedTuple):
    name: str
    text: str


class Label(NamedTuple):
    name: lark.Token
    parameters: Sequence[Any]


class Statement(NamedTuple):
    """An operation as printed. Its items are tokens, groups, and dicts of attributes."""

    results: list[tuple[str, int]]  # each name, and how many values it stands for
    name: lark.Token
    items: Sequence[Any]
    depth: int


def _depth_around(items: Sequence[Any]) -> int:
    depth = max((item.depth for item in items if isinstance(item, Group | Statement)), default=0)
    if depth >= MAX_NESTING:
        raise LayoutError(f"The IR nests over {MAX_NESTING} deep, the limit.")
    return depth


class _Parts(lark.Transformer[lark.Token, Any]):
    start = list

    def definition(self, parts: list[Any]) -> Definition:
        return Definition(str(parts[0]), " ".join(p for p in parts[2:] if isinstance(p, str)))

    def label(self, parts: list[Any]) -> Label:
        return Label(parts[0], parts[1].items if isinstance(parts[1], Group) else ())

    def operation(self, parts: list[Any]) -> Statement:
        results, name, *items = parts
        return Statement(results, name, items, _depth_around(items))

    def results(self, parts: list[Any]) -> list[tuple[str, int]]:
        return parts[::2]

    def result(self, parts: list[str]) -> tuple[str, int]:
        many = parts[2] if parts[1:] else "1"
        if not (many.isdigit() and len(many) <= 4):
            raise LayoutError(f"{parts[0]} cannot stand for {many[:20]} values.")
        return str(parts[0]), int(many)

    def parentheses(self, items: list[Any]) -> Group:
        return Group("parentheses", items, _depth_around(items) + 1)

    def brackets(self, items: list[Any]) -> Group:
        return Group("brackets", items, _depth_around(items) + 1)

    def region(self, lines: list[Any]) -> Group:
        return Group("region", lines, _depth_around(lines) + 1)

    def attributes(self, parts: list[Any]) -> dict[str, str]:
        return dict(parts[::2])

    def attribute(self, parts: list[Any]) -> tuple[str, str]:
        """Its value is the first token, without the type that may follow."""
        value = parts[2] if parts[1:] and isinstance(parts[2], str) else ""
        return parts[0].strip('"'), value.strip('"')


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Parts())


def statements(lines: Sequence[str], first_line: int) -> list[Any]:
    """The definitions and operations of `lines`, the first of which has that number."""
    try:
        parsed: Any = _parser().parse("\n" * (first_line - 1) + "\n".join(lines) + "\n")
    except lark.UnexpectedInput as error:
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            message = "The IR ends inside its module. Paste all of it, down to the last line."
            raise LayoutError(message) from None
        line = lines[min(max(error.line - first_line, 0), len(lines) - 1)]
        raise LayoutError(
            f"Cannot read line {error.line:,} of the IR. If it was wrapped or cut, copy it again "
            f"from the file.\n{pointer(line, min(error.column - 1, len(line)))}"
        ) from None
    return list(parsed)

"""The grammar of PTX. It gives statements as they are written, and `reading.py` resolves names."""

import struct
from functools import cache
from typing import Any, NamedTuple

import lark

from layout_explorer.notations.ptx.model import Address, Group, Name, Operand, Real

_GRAMMAR = r"""
module: (HEADER | function | declaration)*
function: qualifiers? FUNCTION results WORD results tuning (block | ";")
results: ("(" (parameter ("," parameter)*)? ")")?
tuning: (DIRECTIVE (INTEGER ("," INTEGER)*)?)*
parameter: qualifiers declarator
declaration: qualifiers declarator ("," declarator)* ";"
qualifiers: (DIRECTIVE INTEGER?)+
declarator: WORD ["<" INTEGER ">"] sizes ["=" operand]
sizes: size*
size: "[" INTEGER? "]"
block: OPEN (PLACE | declaration | label | table | instruction | block)* CLOSE
label: WORD ":"
table: TARGETS WORD ("," WORD)* ";"
instruction: [guard] WORD DIRECTIVE* operands ";"
guard: "@" name
operands: (operand ("," operand)*)?
?operand: name | sum | REAL -> real | "-" REAL -> negative_real
        | name "+" sum -> moved | name "|" name -> pair
        | OPEN operands CLOSE -> group | "(" operands ")" -> group
        | OPEN operands CLOSE "|" name -> group_and_flag
        | "[" operands "]" -> address | WORD "(" operand ")" ("+" sum)? -> generic
name: WORD | "!" WORD -> negated
?sum: product | sum "+" product -> plus | sum "-" product -> minus
?product: number | product "*" number -> times
?number: INTEGER -> integer | "-" number -> negative
OPEN: "{"
CLOSE: "}"
HEADER.3: /\.(version|target|address_size|file)\b[^\n]*/
PLACE.3: /\.loc\s[^\n]*/
FUNCTION.3: /\.(entry|func)\b/
TARGETS.3: /\.branchtargets\b/
DIRECTIVE: /\.[a-z_][\w:]*/i
WORD: /[%$_a-z][\w$]*(\.\w+|::\w+)*/i
REAL.2: /0f[0-9a-f]{8}|0d[0-9a-f]{16}|[0-9]+\.[0-9]*(e[-+]?[0-9]+)?/i
INTEGER: /(0x[0-9a-f]{1,16}|0b[01]{1,64}|[0-9]{1,20})u?/i
_UNUSED.4: /\.section\s+\.\w+\s*\{[^}]*\}|\.(pragma|callprototype|calltargets|alias)\b[^;]*;/
         | /\.attribute\s*\([^)]*\)/
%ignore /(\s|\/\/[^\n]*)+|\/\*[\s\S]*?\*\//
%ignore _UNUSED
"""


class Declarator(NamedTuple):
    """`family` is the 8 of `%r<8>`. A size of 0 was left open."""

    name: str
    family: int | None
    sizes: list[int]
    initial: Operand | None


class Declaration(NamedTuple):
    """Each qualifier has the number that follows it, or 0."""

    qualifiers: dict[str, int]
    declarators: list[Declarator]


class Statement(NamedTuple):
    guard: Name | None
    opcode: str
    operands: tuple[Operand, ...]
    line: int


class Block(NamedTuple):
    items: list[Any]
    last_line: int


class Definition(NamedTuple):
    kind: lark.Token
    results: list[Declaration]
    name: str
    parameters: list[Declaration]
    tuning: dict[str, tuple[int, ...]]
    block: Block | None


def _whole(token: str) -> int:
    digits = token.rstrip("uU")
    is_octal = digits[0] == "0" and digits.isdigit() and not set(digits) & {"8", "9"}
    return int(digits, 8 if is_octal else 10 if digits.isdigit() else 0)


def _with_numbers(tokens: list[lark.Token]) -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {}
    word = ""
    for token in tokens:
        word = token[1:] if token.type == "DIRECTIVE" else word
        found[word] = (*found[word], _whole(token)) if token.type == "INTEGER" else ()
    return found


@lark.v_args(inline=True)
class _Builder(lark.Transformer[lark.Token, Any]):
    def module(self, *items: Any) -> list[Any]:
        return list(items)

    results = sizes = module

    def function(self, *parts: Any) -> Definition:
        parts = parts[1:] if isinstance(parts[0], dict) else parts
        kind, results, name, parameters, tuning, *block = parts
        return Definition(kind, results, str(name), parameters, tuning, next(iter(block), None))

    def tuning(self, *tokens: lark.Token) -> dict[str, tuple[int, ...]]:
        return _with_numbers(list(tokens))

    def qualifiers(self, *tokens: lark.Token) -> dict[str, int]:
        return {word: sum(numbers) for word, numbers in _with_numbers(list(tokens)).items()}

    def declaration(self, qualifiers: dict[str, int], *declarators: Declarator) -> Declaration:
        return Declaration(qualifiers, list(declarators))

    parameter = declaration

    def declarator(
        self, name: str, count: str | None, sizes: list[int], initial: Any
    ) -> Declarator:
        return Declarator(str(name), None if count is None else _whole(count), sizes, initial)

    def size(self, number: str = "0") -> int:
        return _whole(number)

    def block(self, _: lark.Token, *items: Any) -> Block:
        return Block(list(items[:-1]), items[-1].line)

    def label(self, name: str) -> Name:
        return Name(str(name))

    name = label

    def table(self, _: str, *labels: str) -> Group:
        return Group(tuple(map(self.label, labels)))

    def instruction(self, guard: Name | None, *words: Any) -> Statement:
        return Statement(guard, "".join(words[:-1]), words[-1], words[0].line)

    def guard(self, name: Name) -> Name:
        return name

    def operands(self, *items: Operand) -> tuple[Operand, ...]:
        return items

    def negated(self, name: str) -> Name:
        return Name(str(name), is_negated=True)

    def moved(self, name: Name, offset: int) -> Name:
        return name._replace(offset=offset)

    def pair(self, first: Name, second: Name) -> Group:
        return Group((first, second))

    def group(self, *parts: Any) -> Group:
        return Group(parts[len(parts) // 2])

    def group_and_flag(self, _: str, items: tuple[Operand, ...], *rest: Any) -> Group:
        return Group((*items, rest[-1]))

    def address(self, items: tuple[Operand, ...]) -> Address:
        first, *coordinates = items or (0,)
        if isinstance(first, Name):
            return Address(first._replace(offset=0), first.offset, tuple(coordinates))
        return Address(None, first if isinstance(first, int) else 0)

    def generic(self, _: str, operand: Operand, offset: int = 0) -> Operand:
        return operand._replace(offset=offset) if isinstance(operand, Name) else operand

    def real(self, token: str) -> Real:
        if "." in token:
            return Real(int.from_bytes(struct.pack(">d", float(token))), 64)
        return Real(int(token[2:], 16), 4 * len(token[2:]))

    def negative_real(self, token: str) -> Real:
        bits, size = self.real(token)
        return Real(bits ^ 1 << size - 1, size)

    def integer(self, token: str) -> int:
        return _whole(token)

    def negative(self, number: int) -> int:
        return -number

    def plus(self, first: int, second: int) -> int:
        return first + second

    def minus(self, first: int, second: int) -> int:
        return first - second

    def times(self, first: int, second: int) -> int:
        return first * second % 2**64


@cache
def parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="module", parser="lalr", transformer=_Builder())

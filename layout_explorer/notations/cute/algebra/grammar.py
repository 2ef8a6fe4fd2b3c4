"""One statement of algebra, as printed or as the DSL or C++ spell it, into a Python syntax tree.

What Python has no syntax for becomes a call of a name that nobody can type, such as ":".
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import lark

from layout_explorer.core import limits
from layout_explorer.core.formulas.formula import check_size
from layout_explorer.core.nesting import check_depth_in_browser
from layout_explorer.notations.cute.algebra.terms import basis_stride
from layout_explorer.notations.grammar import integer, parsed
from layout_explorer.notations.python_calls import last_name
from layout_explorer.notations.surroundings import ALGEBRA

PRINTED, CHAIN, STAGE, GROUP, SLICE = ":", " o ", "stage ", "()", "[]"
_GRAMMAR = r"""
?chain: term (_AFTER term)*
?term: sum | sum ":" sum -> printed
?sum: product | sum PLUS product -> arithmetic
?product: postfix | product TIMES postfix -> arithmetic
?postfix: atom
        | postfix "(" items ")" -> call
        | postfix "{" items "}" -> call
        | postfix "[" items "]" -> index
        | postfix "." NAME -> member
?atom: NUMBER -> number | "-" atom -> negative | BASIS -> basis | STAGE -> stage
     | NAME -> name | NAME "<" items ">" -> template
     | "(" items ")" -> group | "<" items ">" -> tiler | "[" items "]" -> tiler
items: (item (COMMA item)* COMMA?)?
?item: chain | NAME "=" chain -> keyword | ":" -> everything
STAGE.4: /(Sw|S) *< *-?[0-9]+ *, *-?[0-9]+ *, *-?[0-9]+ *>(_(?=[a-z]+_ptr)\w+\[\d+b\]\(\w+\))?/
       | /\w+\[\d+b\] *\([\w.]+\)/ | /ptr *<([^<>]|<[^<>]*>)*>/
BASIS.3: /_?[0-9]+@[0-9]/
NUMBER.2: /_?[0-9]+[uUlL]{0,3}\b/ | /_-[0-9]+/
NAME: /(::)?([A-Za-z_]\w*::)*[A-Za-z_]\w*/
_AFTER.2: /o\b/ | "∘"
COMMA: ","
PLUS: "+" | "-"
TIMES: "*" | "//" | "/"
%ignore /\s+/
"""
_TERMINALS = {
    **dict.fromkeys(("NUMBER", "BASIS"), "a number"),
    **dict.fromkeys(("PLUS", "TIMES", "_AFTER"), "an operator"),
    "NAME": "a name",
    "STAGE": "a swizzle",
    "COMMA": "a comma",
}
_PRINTS = ("print", "printf", "print_layout", "print_tensor", "print_latex")
_OPERATORS = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.FloorDiv, "//": ast.FloorDiv}
_COMMENT = re.compile(r"#.*|/\*(?s:.*?)\*/")
_NO_DIVIDEND = re.compile(r"(?:^|[;,{}(<>]) *$")
_GIVES_A_LAYOUT = re.compile(
    rf"(?:cute(?:\.|::))?(?:{ALGEBRA}|composition|make_\w+|decltype|print\w*)\(|[-\d(),_ @]+:|Sw?<"
)
_PROMPT = re.compile(r"^ *(?:>>>|\.\.\.|In \[[0-9]+\]:) ", re.M)
_PRINTING = re.compile(r'\bprintf?\((?:"[^"]*"|.)*')
_QUOTED = re.compile(r"""(f?)("[^"]*"|'[^']*') *,?""")
_FIELD = re.compile(r"\{([^{}]+?)=?\}")
_SET_UP = re.compile(r"(?:import|from|using +namespace) ")
_TARGETS = re.compile(
    r"(?:[^\W\d][\w:]* +){0,5}"  # a type
    r"([^\W\d]\w*(?: *, *\w+){0,9}) *(?:(?:: *[\w.]+ *)?=(?!=)|:(?=\s))\s*"
)


class Statement(NamedTuple):
    """`names` are what it assigns to, and `start` and `stop` its place in the text."""

    names: tuple[str, ...]
    source: str
    start: int
    stop: int


def statements_in(text: str) -> Iterator[Statement]:
    limits.check_text(text, limits.MAX_FORMULA_CHARACTERS)
    code = _code_alone(text)
    for start, stop in _statement_spans(code):
        line = code[start:stop].strip()
        if not line or _SET_UP.match(line):
            continue
        names: tuple[str, ...] = ()
        if targets := _TARGETS.match(line):
            names = tuple(re.findall(r"\w+", targets[1]))
            line = line[targets.end() :]
        source = " ".join(line.split())
        if len(names) > 1:  # as in `M, N = 8, 16`
            source = f"({source})"
        yield Statement(names, source, start, min(stop, len(text)))


def _code_alone(text: str) -> str:
    """With spaces for printed words, prompts and comments, and a line break at its end."""
    code = _PRINTING.sub(lambda line: _QUOTED.sub(_fields_alone, line[0]), text)
    code = _PROMPT.sub(_blank, code)
    code = _COMMENT.sub(_blank, code)
    return "".join(f"{_without_slashes(line)}\n" for line in code.split("\n"))


def _statement_spans(code: str) -> Iterator[tuple[int, int]]:
    """A line break or a semicolon ends one, unless a bracket is open."""
    depth = 0
    start = 0
    for mark in re.finditer(r"[(\[{<>}\])\n;]", code):
        if mark[0] in "([{<":
            depth += 1
        elif mark[0] in ")]}>":
            depth -= 1
        elif depth <= 0 or mark.end() == len(code):
            yield start, mark.start()
            start = mark.end()
            depth = 0


def _blank(match: re.Match[str]) -> str:
    return re.sub(".", " ", match[0])


def _without_slashes(line: str) -> str:
    """`//` divides in Python. It starts a C++ comment where no number can stand before it."""
    for slashes in re.finditer("//", line):
        before = line[: slashes.start()]
        statement = before.rpartition(";")[2].strip()
        targets = _TARGETS.match(statement)
        is_layout = _GIVES_A_LAYOUT.match(statement, targets.end() if targets else 0)
        is_closed = statement.count("(") == statement.count(")")
        if _NO_DIVIDEND.search(before[-80:]) or (is_layout and is_closed):
            return before.ljust(len(line))
    return line


def _fields_alone(quoted: re.Match[str]) -> str:
    """What an f-string prints becomes arguments, and its words go. The length stays."""
    fields = _FIELD.findall(quoted[2]) if quoted[1] else []
    return "".join(f"{field}," for field in fields).ljust(len(quoted[0]))


def _special(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _Items(NamedTuple):
    values: list[ast.expr]
    keywords: list[ast.keyword]
    has_comma: bool


class _Tree(lark.Transformer[lark.Token, Any]):
    def chain(self, terms: list[ast.expr]) -> ast.expr:
        return _special(CHAIN, *terms)

    def printed(self, sides: list[ast.expr]) -> ast.expr:
        return _special(PRINTED, *sides)

    def arithmetic(self, parts: list[Any]) -> ast.expr:
        left, sign, right = parts
        return ast.BinOp(left, _OPERATORS[sign](), right)

    def negative(self, parts: list[ast.expr]) -> ast.expr:
        return ast.UnaryOp(ast.USub(), parts[0])

    def number(self, tokens: list[str]) -> ast.expr:
        return ast.Constant(integer(tokens[0].rstrip("uUlL")))

    def basis(self, tokens: list[str]) -> ast.expr:
        scale, axis = map(integer, tokens[0].split("@"))
        return ast.Constant(basis_stride(scale, axis))

    def stage(self, tokens: list[str]) -> ast.expr:
        return _special(STAGE, ast.Constant(str(tokens[0])))

    def name(self, tokens: list[str]) -> ast.expr:
        return ast.Name(str(tokens[0]).rpartition("::")[2], ast.Load())

    def everything(self, _: list[Any]) -> ast.expr:
        return ast.Name("_", ast.Load())

    def keyword(self, parts: list[Any]) -> ast.keyword:
        return ast.keyword(str(parts[0]), parts[1])

    def items(self, parts: list[Any]) -> _Items:
        values = [part for part in parts if isinstance(part, ast.expr)]
        keywords = [part for part in parts if isinstance(part, ast.keyword)]
        return _Items(values, keywords, len(values) + len(keywords) < len(parts))

    def member(self, parts: list[Any]) -> ast.expr:
        return ast.Attribute(parts[0], str(parts[1]), ast.Load())

    def template(self, parts: list[Any]) -> ast.expr:
        return ast.Call(self.name(parts), parts[1].values, parts[1].keywords)

    def call(self, parts: list[Any]) -> ast.expr:
        """`Shape<_4, _8>{}` and `A.shape()` are what stands before their empty brackets."""
        function, items = parts
        if not items.values and not items.keywords:
            return function  # type: ignore[no-any-return]
        return ast.Call(function, items.values, items.keywords)

    def index(self, parts: list[Any]) -> ast.expr:
        return _special(SLICE, parts[0], self.group(parts[1:]))

    def group(self, parts: list[_Items]) -> ast.expr:
        """`(4)` is a tuple in a printed layout, and a number elsewhere."""
        (items,) = parts
        if items.keywords or (len(items.values) == 1 and not items.has_comma):
            return ast.Call(ast.Name(GROUP, ast.Load()), items.values, items.keywords)
        return ast.Tuple(items.values, ast.Load())

    def tiler(self, parts: list[_Items]) -> ast.expr:
        return self.group([parts[0]._replace(has_comma=True)])


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="chain", parser="lalr", transformer=_Tree())


def read_expressions(source: str) -> list[ast.expr]:
    """A statement has one. Printing has one for each value."""
    check_depth_in_browser(source)
    tree: ast.expr = parsed(_parser, source, "CuTe", _TERMINALS)
    check_size(tree)
    if isinstance(tree, ast.Call) and last_name(tree.func) in _PRINTS:
        return tree.args
    return [] if last_name(tree) in _PRINTS else [tree]

"""Integer formulas: read with an allow-list, printed, and rewritten. Nothing is executed."""

import ast
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas import evaluate
from layout_explorer.core.nesting import check_depth_in_browser
from layout_explorer.core.wording import brief, listing, pointer

REPLICA = "rep"

# TileLang prints operators as calls.
_OPERATOR_CALLS: dict[str, Callable[[], ast.operator]] = {
    "bitwise_xor": ast.BitXor,
    "bitwise_and": ast.BitAnd,
    "bitwise_or": ast.BitOr,
    "shift_left": ast.LShift,
    "shift_right": ast.RShift,
    "floordiv": ast.FloorDiv,
    "floormod": ast.Mod,
    "FloorDiv": ast.FloorDiv,
    "FloorMod": ast.Mod,
}
_RENAMED_CALLS = {"Div": "truncdiv", "Mod": "truncmod", "Min": "min", "Max": "max"}
_INTEGER_CASTS = {"int", "int32", "int64", "uint32", "uint64"}


def coordinate_names(rank: int) -> tuple[str, ...]:
    """TileLang's names, less its underscore: i, j, k, ..."""
    return tuple(chr(ord("i") + axis) if axis < 16 else f"i{axis}" for axis in range(rank))


def python_tree(
    text: str, mode: str = "eval", most: int = limits.MAX_FORMULA_CHARACTERS
) -> ast.AST:
    """The syntax tree of `text`, or an error that points at the place."""
    limits.check_text(text, most)
    check_depth_in_browser(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode=mode)
    except SyntaxError as error:
        line = (error.text or text).rstrip()
        place = pointer(line, min((error.offset or len(line) + 1) - 1, len(line)))
        raise LayoutError(f"Cannot read this as Python: {error.msg}.\n{place}") from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except ValueError as error:
        raise LayoutError(f"Cannot read {brief(text)}: {error}.") from None


def formula_tree(text: str) -> ast.expr:
    """A formula may run over several lines, each with its own comment."""
    limits.check_text(text)
    code = " ".join(line.partition("#")[0] for line in text.splitlines())
    tree = python_tree(" ".join(code.replace("\N{MINUS SIGN}", "-").split()))
    assert isinstance(tree, ast.Expression)
    return tree.body


def read_formulas(text: str, variables: Sequence[str]) -> "list[Formula | None]":
    """One formula, or several between commas. A whole `lambda` is read too."""
    if not text.strip():
        raise LayoutError("The formula is empty. Type one such as i % 8 * 4 + j // 2.")
    body = formula_tree(text)
    names = spellings(variables)
    if isinstance(body, ast.Lambda):
        names = _parameters(body.args, variables)
        body = body.body
    parts = body.elts if isinstance(body, ast.Tuple | ast.List) else [body]
    return [
        None if isinstance(part, ast.Constant) and part.value is None else Formula.of(part, names)
        for part in parts
    ]


def _parameters(signature: ast.arguments, variables: Sequence[str]) -> dict[str, str]:
    """The variable that each parameter of a lambda stands for."""
    parameters = [parameter.arg for parameter in signature.args]
    if len(set(parameters)) < max(len(variables), len(parameters)):
        raise LayoutError(
            f"The lambda takes ({ast.unparse(signature)}), but is called with "
            f"({', '.join(variables)}): one coordinate for each dimension, and {REPLICA} last for "
            "the thread of a fragment with two or more replicas."
        )
    return dict(zip(parameters, variables, strict=False))


def spellings(variables: Sequence[str]) -> dict[str, str]:
    """Each variable under its own name and under TileLang's, with an underscore."""
    return {prefix + name: name for prefix in ("", "_") for name in variables}


class Formula:
    """An integer expression with Python's meaning.

    >>> thread = Formula.parse("i%8*4 + j//2", "ij")
    >>> thread.explain({"i": 9, "j": 5})
    '9 % 8 * 4 + 5 // 2 = 6'
    """

    def __init__(self, tree: ast.expr) -> None:
        self.tree = tree

    @classmethod
    def parse(cls, text: str, variables: Sequence[str]) -> "Formula":
        parts = read_formulas(text, variables)
        if len(parts) != 1 or parts[0] is None:
            raise LayoutError(f"Expected one integer formula, but got {brief(text)}.")
        return parts[0]

    @classmethod
    def of(cls, tree: ast.expr, names: Mapping[str, str]) -> "Formula":
        """Check an untrusted tree. `names` maps each allowed spelling to its variable."""
        check_size(tree)
        return cls(_allowed(tree, names))

    @cached_property
    def text(self) -> str:
        return ast.unparse(self.tree)

    @cached_property
    def variables(self) -> frozenset[str]:
        names = {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}
        return frozenset(names - evaluate.FUNCTIONS.keys())

    def __repr__(self) -> str:
        return self.text

    def __call__(self, values: Mapping[str, Ints | int]) -> Ints:
        """The value at every point; arrays broadcast."""
        return evaluate.evaluate(self.tree, values)

    def substitute(self, replacements: "Mapping[str, Formula | int]") -> "Formula":
        trees = {
            name: value.tree if isinstance(value, Formula) else constant(value)
            for name, value in replacements.items()
        }

        def rebuilt(node: object) -> object:
            if isinstance(node, ast.Name):
                return trees.get(node.id, node)
            if isinstance(node, ast.expr):
                fields = {name: rebuilt(value) for name, value in ast.iter_fields(node)}
                return type(node)(**fields)  # type: ignore[arg-type]
            return [rebuilt(item) for item in node] if isinstance(node, list) else node

        tree = rebuilt(self.tree)
        assert isinstance(tree, ast.expr)
        return Formula(tree)

    def explain(self, values: Mapping[str, int]) -> str:
        """The arithmetic with numbers in place of variables, and its result."""
        filled = self.substitute(values).text
        result = str(int(self(values)))
        return result if filled == result else f"{filled} = {result}"


class Formulas(NamedTuple):
    """The thread formula counts from the fragment's first thread. None means there is none."""

    thread: Formula | None = None
    slot: Formula | None = None


def constant(value: int) -> ast.expr:
    # A bare negative Constant would print as `-2 ** i`, which means something else.
    return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if value < 0 else ast.Constant(value)


def check_size(tree: ast.AST) -> None:
    level = [tree]
    nodes = 0
    for _ in range(limits.MAX_FORMULA_DEPTH):
        nodes += sum(isinstance(node, ast.expr) for node in level)
        if nodes > limits.MAX_FORMULA_NODES:
            raise LayoutError(
                f"The formula has over {limits.MAX_FORMULA_NODES:,} terms, the limit."
            )
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> LayoutError:
    return LayoutError(f"The formula nests over {limits.MAX_FORMULA_DEPTH} levels deep, the limit.")


def _allowed(node: ast.expr, names: Mapping[str, str]) -> ast.expr:
    """A copy of `node` built only from what the evaluator knows."""

    def inner(child: ast.expr) -> ast.expr:
        return _allowed(child, names)

    match node:
        case ast.Constant(value=int(value)) if value.bit_length() <= limits.MAX_INTEGER_BITS:
            return ast.Constant(int(value))
        case ast.Constant(value=int()):
            raise LayoutError(f"A number has over {limits.MAX_INTEGER_BITS} bits, the limit.")
        case ast.Name(id=name) if name in names:
            return ast.Name(names[name], ast.Load())
        case ast.Name(id=name):
            raise _unknown_name(name, names)
        case ast.BinOp(op=ast.Div()):
            raise LayoutError(
                f"{_quoted(node)} uses /, which gives fractions. Use // for whole-number division."
            )
        case ast.BinOp(left, op, right) if type(op) in evaluate.BINARY:
            return ast.BinOp(inner(left), op, inner(right))
        case ast.UnaryOp(unary, operand):
            return ast.UnaryOp(unary, inner(operand))
        case ast.BoolOp(logical, values):
            return ast.BoolOp(logical, [inner(value) for value in values])
        case ast.Compare(left, ops, others) if all(type(op) in evaluate.COMPARISONS for op in ops):
            return ast.Compare(inner(left), ops, [inner(other) for other in others])
        case ast.IfExp(test, body, orelse):
            return ast.IfExp(inner(test), inner(body), inner(orelse))
        case ast.Call(ast.Name(id=name) | ast.Attribute(ast.Name(id="T"), name), arguments, []):
            if name in ("Cast", "cast"):
                arguments = [item for item in arguments if not _is_integer_type(item)]
                name = "int"
            if call := _call(name, [inner(argument) for argument in arguments]):
                return call
    raise LayoutError(
        f"{_quoted(node)} is not allowed in a formula. Use whole numbers, + - * // % **, "
        "& | ^ ~ << >>, comparisons, `a if test else b`, min, max and abs."
    )


def _call(name: str, arguments: list[ast.expr]) -> ast.expr | None:
    name = _RENAMED_CALLS.get(name, name)
    match arguments:
        case [left, right] if name in _OPERATOR_CALLS:
            return ast.BinOp(left, _OPERATOR_CALLS[name](), right)
        case [test, body, orelse] if name in ("if_then_else", "Select"):
            return ast.IfExp(test, body, orelse)
        case [operand] if name == "bitwise_not":
            return ast.UnaryOp(ast.Invert(), operand)
        case [operand] if name in _INTEGER_CASTS:
            return operand
    if name in evaluate.FUNCTIONS and len(arguments) in evaluate.FUNCTIONS[name]:
        return ast.Call(ast.Name(name, ast.Load()), arguments, [])
    return None


def _is_integer_type(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value in _INTEGER_CASTS


def _quoted(node: ast.expr) -> str:
    try:
        return brief(ast.unparse(node))
    except ValueError:  # holds a number too long for Python to print
        return "Part of it"


def _unknown_name(name: str, names: Mapping[str, str]) -> LayoutError:
    known = [spelling for spelling in names if not (spelling[0] == "_" and spelling[1:] in names)]
    if name.lstrip("_") == REPLICA:
        way_out = "rep exists only in the thread formula, and only with two or more replicas."
    else:
        way_out = "Replace a symbolic size by its number."
    return LayoutError(
        f"Unknown name {brief(name)}: the variables here are {listing(known)}. {way_out}"
    )

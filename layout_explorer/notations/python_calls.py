"""Constructor calls in Python source. They are parsed, and never executed."""

import ast
import re
from collections.abc import Sequence

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import Formula, check_size, python_tree
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.brackets import GAP, MAX_LAYOUT_CHARACTERS, Brackets
from layout_explorer.notations.found import Span, symbolic
from layout_explorer.notations.paste import Paste

PYTHON = Brackets(
    r"[(\[{]", r"[)\]}]", comment="#", opaque=r""""[^"\n]{0,4000}"|'[^'\n]{0,4000}'"""
)
_METHOD = re.compile(rf"{GAP}\.(?:\w+{GAP}|{GAP}\w+)(?=\()")
_MODULE = re.compile(r"(?:[^\W\d]\w*(?:\.|::))+$")


def call_end(paste: Paste, opening: int) -> int:
    """Just past the call whose bracket is at `opening`, and any methods called on its result."""
    stop = PYTHON.end(paste, opening)
    while stop < opening + MAX_LAYOUT_CHARACTERS and (method := _METHOD.match(paste.text, stop)):
        stop = PYTHON.end(paste, method.end())
    return stop


def module_start(paste: Paste, position: int) -> int:
    """Where the `T.` or `cute::` before the name at `position` begins."""
    module = _MODULE.search(paste.before(position)[-80:])
    return position - len(module[0]) if module else position


def expression_at(paste: Paste, span: Span) -> ast.expr:
    tree = python_tree(PYTHON.code(paste, span.start, span.stop).strip())
    assert isinstance(tree, ast.Expression)
    check_size(tree)
    return tree.body


def last_name(node: ast.AST) -> str:
    """`Fragment` for `T.Fragment` and for `Fragment`; empty for anything but a name."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(module, name) if last_name(module):
            return name
    return ""


def named_arguments(call: ast.Call, parameters: Sequence[str]) -> dict[str, ast.expr]:
    """The call's arguments by name, given the names that its positions stand for."""
    function = last_name(call.func)
    if len(call.args) > len(parameters):
        raise LayoutError(f"{function} takes {listing(parameters, 10)}, but is given more.")
    arguments = dict(zip(parameters, call.args, strict=False))
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg in arguments:
            raise LayoutError(f"Cannot read {brief(ast.unparse(keyword))} in {function}(...).")
        arguments[keyword.arg] = keyword.value
    return arguments


def literal_integer(node: ast.expr) -> int:
    """The value of arithmetic on numbers."""
    if names := [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]:
        raise symbolic(brief(names[0]))
    return int(Formula.of(node, {})({}))

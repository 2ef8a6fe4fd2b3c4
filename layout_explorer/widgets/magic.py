"""`%%cuda_kernel`: a cell of CUDA C++, launched on the notebook's own arrays."""

import ast
from operator import add, floordiv, mul, sub
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.display import display

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing
from layout_explorer.kernels.front_ends.cuda.compiling import Source, signature_in
from layout_explorer.kernels.inspection import inspect_kernel
from layout_explorer.widgets.opening import explore

_SETTINGS = ("grid", "block", "shared_bytes", "kernel", "program", "arch", "threshold")
_SIGNS = {ast.Add: add, ast.Sub: sub, ast.Mult: mul, ast.FloorDiv: floordiv}
_EXAMPLE = "%%cuda_kernel a, b, n, grid=(2, 2), block=(32, 8)"


def register(shell: Any) -> None:
    def cuda_kernel(line: str, cell: str) -> None:
        """Run this cell's kernel with no GPU, and keep what is found as `report`.

        The first line is that of a call: %%cuda_kernel a, b, n, grid=(2, 2), block=(32, 8)
        An argument that is left out is the notebook's variable of that name.
        """
        text = "\n" + cell  # so that its lines have the numbers that the cell shows
        try:
            values, named = _read(line, shell.user_ns)
            settings = {name: named.pop(name) for name in _SETTINGS if name in named}
            names = [each.name for each in signature_in(text, settings.get("kernel", ""))]
            args = _arguments(names, values, named, shell.user_ns) if names else values
            report = inspect_kernel(Source(text, "cell.cu", (".",)), args, **settings)
        except LayoutError as error:
            raise UsageError(str(error)) from None
        shell.user_ns["report"] = report
        display(explore(report))  # type: ignore[no-untyped-call]

    shell.register_magic_function(no_var_expand(cuda_kernel), "cell")


def _read(line: str, variables: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    try:
        call = ast.parse(f"launch({line}\n)", mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        call = None
    if not isinstance(call, ast.Call):
        raise LayoutError(f"Cannot read {brief(line)}. Write it as in: {_EXAMPLE}")
    values = [_value(each, variables) for each in call.args]
    return values, {each.arg or "**": _value(each.value, variables) for each in call.keywords}


def _value(node: ast.expr, variables: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) if name in variables:
            return variables[name]
        case ast.Name(name):
            raise LayoutError(f"The notebook has no {name}. Run the cell that makes it.")
        case ast.Tuple(items) | ast.List(items):
            return tuple(_value(item, variables) for item in items)
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, variables)
        case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
            return _SIGNS[type(sign)](_value(left, variables), _value(right, variables))
    raise LayoutError(
        f"The first line may have names, numbers and + - * //, but not {brief(ast.unparse(node))}. "
        "Work that out in a cell above."
    )


def _arguments(
    names: list[str], values: list[Any], named: dict[str, Any], variables: dict[str, Any]
) -> Any:
    if len(values) > len(names):
        return values
    given = {name: variables[name] for name in names if name in variables}
    given |= dict(zip(names, values, strict=False)) | named
    if missing := [name for name in names if name not in given]:
        raise LayoutError(
            f"The notebook has no {listing(missing, last='or')}. Give them as in: {_EXAMPLE}"
        )
    return given

"""A `@cuda.jit` kernel. Numba compiles it with no card, and spreads each array's fields out."""

import ast
import inspect
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.kernels.front_ends.cuda.compiling import target_of
from layout_explorer.kernels.front_ends.ptx import tracing as ptx
from layout_explorer.kernels.front_ends.ptx.arguments import InOrder, by_name
from layout_explorer.kernels.front_ends.ptx.python_source import (
    compiled_from_python,
    functions_in,
)
from layout_explorer.kernels.front_ends.ptx.records import Declared, Signature
from layout_explorer.kernels.front_ends.ptx.tensors import tensor_of
from layout_explorer.kernels.front_ends.ptx.tracing import Request
from layout_explorer.kernels.privacy import without_folders
from layout_explorer.kernels.trace import Trace

_SHARED = re.compile(r"\.b8 (_cudapy_smem_([0-9]+))\[([0-9]*)\]")
_OPERATORS = {ast.Add: int.__add__, ast.Sub: int.__sub__, ast.Mult: int.__mul__}


def is_numba(thing: Any) -> bool:
    return type(thing).__name__ == "CUDADispatcher"


def trace_of(kernel: Any, request: Request, arch: str | None) -> Trace:
    function = kernel.py_func
    names = list(inspect.signature(function).parameters)
    given = by_name(names, request.args)
    text, shared = _with_own_names(_ptx_of(kernel, list(given.values()), arch), function)
    spread = [
        x for name, key in zip(names, given, strict=True) for x in _spread(name, key, given[key])
    ]
    known = compiled_from_python(text, function.__name__, (each for each, _, _ in spread))
    known = replace(known, shared=shared)
    return ptx.trace_of(known, replace(request, args=InOrder({key: x for _, key, x in spread})))


def _ptx_of(kernel: Any, values: list[Any], arch: str | None) -> str:
    from numba import cuda, typeof  # it is loaded already, since this is one of its kernels

    def type_of(value: Any) -> Any:
        tensor = tensor_of(value)
        return typeof(value if tensor is None else tensor.contents)

    capability = divmod(int(target_of(arch).rstrip("a")), 10)
    fastmath = kernel.targetoptions.get("fastmath", False)
    try:
        types = tuple(map(type_of, values))
        text, _ = cuda.compile_ptx(
            kernel.py_func, types, cc=capability, lineinfo=True, fastmath=fastmath
        )
    except Exception as error:  # Numba's errors have no common base
        raise LayoutError(f"Numba cannot compile it. {without_folders(str(error))}") from None
    return str(text)


def _spread(name: str, key: int | str, value: Any) -> Iterator[tuple[Signature, int | str, Any]]:
    tensor = tensor_of(value)
    if tensor is None:
        if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
            raise LayoutError(
                f"{name} must be an array or a number, not {brief(value)}.", argument="args"
            )
        yield Signature(name), key, value
        return
    size = math.prod(tensor.shape)
    before = {"meminfo": 0, "parent": 0, "size": size, "itemsize": tensor.element_bytes}
    after = {f"shape{axis}": each for axis, each in enumerate(tensor.shape)}
    after |= {f"stride{axis}": each for axis, each in enumerate(tensor.strides)}
    yield from ((Signature(f"{name}.{x}", "s64"), f"{name}.{x}", before[x]) for x in before)
    yield Signature(name, "pointer"), key, tensor
    yield from ((Signature(f"{name}.{x}", "s64"), f"{name}.{x}", after[x]) for x in after)


def _with_own_names(text: str, function: Any) -> tuple[str, tuple[Declared, ...]]:
    """Numba numbers shared arrays in the order of the source."""
    symbols = sorted(_SHARED.findall(text), key=lambda found: int(found[1]))
    own = [x for x in functions_in(function.__code__.co_filename) if x.name == function.__name__]
    first = function.__code__.co_firstlineno
    nodes = ast.walk(min(own, key=lambda x: abs(x.lineno - first))) if own else ()
    calls = [
        (node.lineno, ast.unparse(node.targets[0]), node.value)
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call)
        if ast.unparse(node.value.func).endswith("shared.array")
    ]
    variables = inspect.getclosurevars(function)
    constants = {**variables.globals, **variables.nonlocals}
    declared = []
    pairs = zip(symbols, sorted(calls, key=lambda call: call[0]), strict=False)
    for (symbol, _, size), (_, name, call) in pairs if len(calls) == len(symbols) else ():
        if name.isascii() and name.isidentifier() and not re.search(rf"\.b8 {name}\[", text):
            text = re.sub(rf"\b{symbol}\b", name, text)
            given = next((x.value for x in call.keywords if x.arg == "shape"), None) or call.args[0]
            shape = tuple(_size(x, constants) for x in getattr(given, "elts", [given]))
            if math.prod(shape):
                declared.append(Declared(name, int(size or 0) // math.prod(shape), shape))
    return text, tuple(declared)


def _size(node: ast.expr, constants: dict[str, Any]) -> int:
    """0 if it is not plain."""
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = _size(node.left, constants), _size(node.right, constants)
        return left and right and _OPERATORS[type(node.op)](left, right)
    value = constants.get(node.id) if isinstance(node, ast.Name) else getattr(node, "value", 0)
    return value if type(value) is int else 0

"""TileLang's integer expressions as our formulas."""

from collections.abc import Callable

from layout_explorer.core import limits
from layout_explorer.kernels.front_ends.tilelang.capture import THREADS
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, bits_of, called, kind_of

_INFIX = {
    **{"Add": "+", "Sub": "-", "Mul": "*", "FloorDiv": "//", "FloorMod": "%"},
    **{"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="},
    **{"And": "and", "Or": "or"},
}
_FUNCTIONS = {"Div": "truncdiv", "Mod": "truncmod", "Min": "min", "Max": "max"}
_CALLS = {
    "tirx.bitwise_xor": "({} ^ {})",
    "tirx.bitwise_and": "({} & {})",
    "tirx.bitwise_or": "({} | {})",
    "tirx.bitwise_not": "(~{})",
    "tirx.shift_left": "({} << {})",
    "tirx.shift_right": "({} >> {})",
    "tirx.if_then_else": "({1} if {0} else {2})",
    "tirx.likely": "{}",
    # One thread is elected from each run of so many, or for 0 from the whole block.
    "tl.tl_shuffle_elect": f"(({THREADS[0]} % {{0}} if {{0}} else {THREADS[0]}) == 0)",
}
_MAY_WRAP = ("Add", "Sub", "Mul", "Cast", "tirx.shift_left", "tirx.bitwise_not")
_WHOLE = ("int", "uint", "bool")


class OpaqueError(Exception):
    """An expression that has no formula. The message is what it depends on."""


def formula(node: Node, variable: Callable[[Node], str], lane: str = "0") -> str:
    """`variable` gives the formula of one. Of a vector, this is the element numbered `lane`."""
    text = _unbounded(node, variable, lane)
    if kind_of(node) not in _MAY_WRAP and called(node) not in _MAY_WRAP:
        return text
    dtype = str(node.dtype)
    if dtype.startswith("bool"):
        return f"({text} != 0)"
    values = 2 ** bits_of(dtype)
    if dtype.startswith("uint") and values <= 2**32:
        return f"({text} % {values})"
    if values < 2**32 or (values == 2**32 and _is_hashing(node)):
        return f"(({text} + {values // 2}) % {values} - {values // 2})"
    return text


def _is_hashing(node: Node) -> bool:
    """An int32 is taken not to overflow, unless it is multiplied by a huge constant."""
    factors = (node.a, node.b) if kind_of(node) == "Mul" else ()
    return any(kind_of(each) == "IntImm" and abs(each.value) >= 2**28 for each in factors)


def _unbounded(node: Node, variable: Callable[[Node], str], lane: str) -> str:
    def inner(child: Node) -> str:
        return formula(child, variable, lane)

    kind = kind_of(node)
    if kind == "IntImm":
        return str(node.value) if node.value >= 0 else f"({node.value})"
    if kind in ("Var", "SizeVar"):
        return variable(node)
    if kind in _INFIX:
        return _bounded(f"({inner(node.a)} {_INFIX[kind]} {inner(node.b)})")
    if kind in _FUNCTIONS:
        return _bounded(f"{_FUNCTIONS[kind]}({inner(node.a)}, {inner(node.b)})")
    if kind == "Not":
        return f"(not {inner(node.a)})"
    if kind == "Select":
        return (
            f"({inner(node.true_value)} if {inner(node.condition)} else {inner(node.false_value)})"
        )
    if kind == "Broadcast" or (kind == "Cast" and str(node.dtype).startswith(_WHOLE)):
        return inner(node.value)
    if kind == "Ramp":
        return f"({inner(node.base)} + {inner(node.stride)} * {lane})"
    if kind == "BufferLoad":
        raise OpaqueError(f"the contents of {node.buffer.name}")
    if (name := called(node)) in _CALLS:
        return _bounded(_CALLS[name].format(*map(inner, node.args)))
    if name:
        raise OpaqueError(f"T.{name.rpartition('.')[2]}, which is not modelled")
    raise OpaqueError("a value that is not an integer")


def _bounded(text: str) -> str:
    if len(text) > limits.MAX_FORMULA_CHARACTERS:
        raise OpaqueError(f"an expression of over {limits.MAX_FORMULA_CHARACTERS:,} characters")
    return text

"""`__constant__` and `__device__` variables, which the host may set before a launch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.ptx.arguments import Parameter
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES
from layout_explorer.kernels.front_ends.ptx.launch import Launch
from layout_explorer.kernels.front_ends.ptx.origins import written_origins
from layout_explorer.kernels.front_ends.ptx.program import Program, called_from
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor, tensor_of
from layout_explorer.notations.ptx.mangling import variable_name
from layout_explorer.notations.ptx.model import Function, Module, Variable, names_in


def _used(module: Module, entry: Function) -> Iterator[tuple[str, Variable]]:
    far = [each for each in module.variables.values() if each.space in ("const", "global")]
    functions = called_from(entry, module) if far else ()
    used = {name.text for f in functions for each in f.body for name in names_in(*each.operands)}
    return ((variable_name(each.name), each) for each in far if each.name in used)


def split_symbols(
    module: Module, entry: Function, parameters: Sequence[Parameter], args: Any
) -> tuple[Any, dict[str, Any]]:
    """The arguments of the kernel, and those that name a variable."""
    if not isinstance(args, Mapping):
        return args, {}
    names = {name for name, _ in _used(module, entry)} - {each.name for each in parameters}
    symbols = {name: tensor_of(args[name]) or args[name] for name in args if name in names}
    rest = {key: value for key, value in args.items() if key not in symbols}
    return rest if symbols else args, symbols


def set_symbols(program: Program, launch: Launch, symbols: Mapping[str, Any]) -> None:
    """One that the kernel updates, such as a counter, starts at zero as it does on a card."""
    written = {name for function in program.functions for name in written_origins(function)}
    for name, variable in _used(program.module, program.main.function):
        storage = program.region_of(variable).storage
        assert storage
        content = _content(name, variable, symbols[name]) if name in symbols else b""
        if name in symbols or not (variable.initial or variable.name in written):
            reason = f"{name} (the host sets it, so name it among the arguments)"
            storage.data[: len(content)] = bytearray(content)
            if len(content) < variable.size:
                storage.doubts_to_change()[len(content) :] = launch.doubt(reason)


def _content(name: str, variable: Variable, value: Any) -> bytes:
    if isinstance(value, Tensor):
        content = b"" if value.contents is None else value.contents.tobytes()
    elif isinstance(value, int | float | np.generic) and not variable.is_array:
        content = np.array(value).astype(DTYPES[variable.type]).tobytes()
    else:
        raise LayoutError(f"{name} must be given as an array.", argument="args")
    if len(content) > variable.size:
        message = f"{name} has {variable.size:,} bytes, but it was given {len(content):,}."
        raise LayoutError(message, argument="args")
    return content

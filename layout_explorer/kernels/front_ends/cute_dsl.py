"""A `@cute.jit` function that launches one kernel. It is compiled, and never run."""

import inspect
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from numbers import Real
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.cuda.compiling import target_of
from layout_explorer.kernels.front_ends.ptx import tracing as ptx
from layout_explorer.kernels.front_ends.ptx.arguments import InOrder, Key, by_name
from layout_explorer.kernels.front_ends.ptx.memory import MOST_SHARED_BYTES
from layout_explorer.kernels.front_ends.ptx.python_source import compiled_from_python
from layout_explorer.kernels.front_ends.ptx.records import Signature
from layout_explorer.kernels.front_ends.ptx.tensors import tensor_of
from layout_explorer.kernels.front_ends.ptx.tracing import Request
from layout_explorer.kernels.privacy import without_folders
from layout_explorer.kernels.trace import Trace
from layout_explorer.notations.ptx.reading import read_module

_WIDEST = 16
# These give a tensor another layout, and leave its start where it is.
_KEEP_THE_START = (
    *("get_iter", "make_view", "recast_iter", "composition", "coalesce", "group_modes", "select"),
    *("logical_divide", "zipped_divide", "tiled_divide", "flat_divide"),
)


class _Launch(NamedTuple):
    """`origins` has each parameter's name, and the number of the host's run-time value for it."""

    function: Any
    origins: list[tuple[str, int | None]]
    settings: dict[str, Any]


def is_cute(thing: Any) -> bool:
    home = str(getattr(thing, "__globals__", {}).get("__name__"))
    return home.startswith("cutlass.") and find_spec("cutlass") is not None


def trace_of(host: Any, request: Request, arch: str | None) -> Trace:
    parameters = inspect.signature(host).parameters
    given = by_name(list(parameters), request.args)
    text, launch = _compiled(host, list(given.values()), arch)
    annotations = (str(each.annotation) for each in parameters.values())
    at_run_time = [
        key
        for (key, value), annotation in zip(given.items(), annotations, strict=True)
        if "Constexpr" not in annotation and (isinstance(value, Real) or tensor_of(value))
    ]
    module = read_module(text)
    signatures, args = [], InOrder()
    origins = iter(launch.origins)
    for variable in module.entries[0].parameters:
        name, number = next(origins, ("a parameter", None))
        if number is None or variable.size > np.dtype(np.int64).itemsize:
            raise LayoutError(
                f"The kernel takes {name}, which {host.__name__} works out as it runs. Only arrays "
                "with their layouts, and numbers that are passed straight on, can be followed."
            )
        key: Key = at_run_time[number]
        signatures.append(Signature(name))
        args[name if key in args else key] = given[key]
    known = compiled_from_python(text, launch.function.__name__, signatures)
    settings = {name: getattr(request, name) or value for name, value in launch.settings.items()}
    return ptx.trace_of(known, replace(request, args=args, **settings))


def _compiled(host: Any, values: list[Any], arch: str | None) -> tuple[str, _Launch]:
    from cutlass import cute
    from cutlass.cutlass_dsl.cutlass import KernelLauncher

    launches = []
    original = KernelLauncher.launch

    def watched(launcher: Any, *args: Any, **kwargs: Any) -> Any:
        launches.append(
            _launch_of(launcher, dict(zip(("grid", "block"), args, strict=False)) | kwargs)
        )
        return original(launcher, *args, **kwargs)

    with tempfile.TemporaryDirectory() as folder, patch.object(KernelLauncher, "launch", watched):
        options = (
            f"--gpu-arch sm_{target_of(arch)} --keep-ptx --generate-line-info --dump-dir {folder}"
        )
        try:
            text = cute.compile(host, *map(_for_the_dsl, values), options=options).__ptx__
        except Exception as error:  # the DSL's errors have no common base
            raise LayoutError(
                f"The CuTe DSL cannot compile it. {without_folders(str(error))}"
            ) from None
    if len(launches) != 1:
        raise LayoutError(
            f"{host.__name__} must launch one kernel, but it launches {len(launches)}."
        )
    return str(text), launches[0]


def _for_the_dsl(value: Any) -> Any:
    import cutlass
    from cutlass.cute.runtime import make_fake_tensor

    tensor = tensor_of(value)
    if tensor is None:
        return value
    named = {"bfloat16": "BFloat16", "float8_e4m3fn": "Float8E4M3FN", "float8_e5m2": "Float8E5M2"}
    type = getattr(cutlass, named.get(tensor.type_name, tensor.type_name.capitalize()))
    strides = tuple(stride // tensor.element_bytes for stride in tensor.strides)
    alignment = min(tensor.offset & -tensor.offset or _WIDEST, _WIDEST)
    return make_fake_tensor(type, tensor.shape, strides, assumed_align=alignment)


def _launch_of(launcher: Any, config: dict[str, Any]) -> _Launch:
    def plain(sizes: Any) -> Any:
        numbers = list(sizes) if isinstance(sizes, list | tuple) else [sizes]
        return numbers if all(type(each) is int for each in numbers) else None

    shared = config.get("smem")
    settings = {name: plain(config.get(name, 1)) for name in ("grid", "block")}
    settings["shared_bytes"] = shared if type(shared) is int else MOST_SHARED_BYTES
    bound = inspect.signature(launcher.funcBody).bind(*launcher.func_args, **launcher.func_kwargs)
    return _Launch(launcher.funcBody, list(_origins(bound.arguments)), settings)


def _origins(arguments: dict[str, Any]) -> Iterator[tuple[str, int | None]]:
    from cutlass import extract_mlir_values
    from cutlass._mlir import ir

    for name, argument in arguments.items():
        for value in extract_mlir_values(argument):
            if "cute." in str(value.type) and not any(
                x in str(value.type) for x in ("memref", "ptr", "?")
            ):
                continue  # a layout or a copy that is all in its type
            while (
                not isinstance(value.owner, ir.Block)
                and value.owner.name.removeprefix("cute.") in _KEEP_THE_START
            ):
                value = value.owner.operands[0]
                value = getattr(value, "value", value)
            is_the_hosts = isinstance(value.owner, ir.Block)
            yield name, ir.BlockArgument(value).arg_number if is_the_hosts else None

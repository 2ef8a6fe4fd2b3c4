"""The launches that one call of a TileLang kernel makes, each from its PTX."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import tilelang
from tilelang import tvm

from layout_explorer.analysis.tma.modes import MODES
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.cuda import compilers
from layout_explorer.kernels.front_ends.cuda.compiling import target_of
from layout_explorer.kernels.front_ends.ptx import tracing as ptx
from layout_explorer.kernels.front_ends.ptx.arguments import InOrder
from layout_explorer.kernels.front_ends.ptx.python_source import compiled_from_python
from layout_explorer.kernels.front_ends.ptx.records import Signature
from layout_explorer.kernels.front_ends.ptx.resources import assembled
from layout_explorer.kernels.front_ends.ptx.snapshots import Taker
from layout_explorer.kernels.front_ends.ptx.tensor_maps import SWIZZLES, TensorMap
from layout_explorer.kernels.front_ends.ptx.tracing import Request
from layout_explorer.kernels.front_ends.tilelang.capture import Capture
from layout_explorer.kernels.front_ends.tilelang.live import capturing, nodes
from layout_explorer.kernels.front_ends.tilelang.live.compiler import Compiler
from layout_explorer.kernels.front_ends.tilelang.live.kernels import Kernel
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, kind_of, tirx
from layout_explorer.kernels.front_ends.tilelang.live.program import Program
from layout_explorer.kernels.front_ends.tilelang.tracing import explained_by_capture
from layout_explorer.kernels.privacy import without_folders
from layout_explorer.kernels.trace import Trace

_ON_EVERY_LINE = {"tl.emit_line_directives": 2}
_TENSOR_MAP = "__tvm_tensormap_create_tiled"
_DYNAMIC_SHARED = "use_dyn_shared_memory"


class Built:
    """A kernel, lowered for one architecture."""

    def __init__(self, kernel: Kernel, arch: str) -> None:
        self.kernel = kernel
        self.arch = arch
        compiler = Compiler(arch, {**kernel.settings, **_ON_EVERY_LINE})
        self.artifact = compiler.artifact(Program(kernel.function))

    @cached_property
    def ptx(self) -> str:
        folders = (tilelang.env.TILELANG_TEMPLATE_PATH, tilelang.env.CUTLASS_INCLUDE_DIR)
        options = (
            "-w",
            *["--use_fast_math"] * bool(self.kernel.settings.get("tl.enable_fast_math")),
        )
        source, target = self.artifact.kernel_source, target_of(self.arch)
        output = compilers.by_nvcc(
            compilers.Job(source, "tilelang.cu", "", target, folders, options)
        )
        if not output.ptx:
            raise LayoutError(f"nvcc cannot compile TileLang's code. {without_folders(output.log)}")
        return output.ptx

    @cached_property
    def capture(self) -> Capture | None:
        with suppress(capturing.OtherPassesError):
            return capturing.capture(self.kernel, self.arch, seconds=0)
        return None

    def host_calls(self) -> list[list[Node]]:
        """Each starts with the name of what is called."""
        (host,) = self.artifact.host_mod.functions.values()
        calls = (node for node in nodes.everything_in(host.body) if kind_of(node) == "Call")
        return [list(call.args) for call in calls if "call_packed" in nodes.called(call)]


def bound(function: Node, given: Sequence[Any], made: Sequence[int]) -> dict[str, Any]:
    """Each parameter and each symbolic size, by name. Those at the places `made` are allocated."""
    import torch

    buffers = [function.buffer_map.get(parameter) for parameter in function.params]
    places = [place for place in range(len(buffers)) if place not in made]
    if len(given) != len(places):
        raise ValueError(f"The kernel takes {len(places)} arguments, but it got {len(given)}.")
    values: dict[str, Any] = {}
    for place, value in zip(places, given, strict=True):
        buffer = buffers[place]
        values[(function.params[place] if buffer is None else buffer).name] = value
        if buffer is not None and value is not None:
            _bind_sizes(buffer, value, values)
    for buffer in (buffers[place] for place in made):
        shape = [_number(size, values) for size in buffer.shape]
        values[buffer.name] = torch.zeros(shape, dtype=buffer.dtype.as_torch())
    return values


def _bind_sizes(buffer: Node, tensor: Any, values: dict[str, Any]) -> None:
    """It refuses what TileLang's own launcher would."""
    sizes = [*zip(buffer.shape, tensor.shape, strict=False)]
    for size, actual in (*sizes, *zip(buffer.strides, tensor.stride(), strict=False)):
        if kind_of(size) == "Var":
            values.setdefault(size.name, actual)
    fits = all(_number(size, values) == actual for size, actual in sizes)
    fits = fits and len(buffer.shape) == tensor.dim() and buffer.dtype.as_torch() == tensor.dtype
    strides = zip(buffer.strides, tensor.stride(), tensor.shape, strict=False)
    if not (fits and all(size == 1 or _number(x, values) == own for x, own, size in strides)):
        raise ValueError(
            f"{buffer.name} must be {buffer.dtype} of {list(buffer.shape)}, with strides "
            f"{list(buffer.strides)}. It is {tensor.dtype} of {list(tensor.shape)}, "
            f"with {list(tensor.stride())}."
        )


def _number(expression: Node, values: Mapping[str, Any]) -> Any:
    if kind_of(expression) == "Var":
        return values[expression.name]
    variables = {node for node in nodes.everything_in(expression) if kind_of(node) == "Var"}
    numbers = {each: tirx.const(values[each.name], each.dtype) for each in variables}
    return tvm.arith.Analyzer().simplify(tirx.stmt_functor.substitute(expression, numbers)).value


def traces_of(
    built: Built, values: Mapping[str, Any], take: Taker, program: Any = None
) -> Iterator[Trace]:
    """A later one takes its tensors only when it is asked for."""
    kernels = {name.name_hint: own for name, own in built.artifact.device_mod.functions.items()}
    maps = {}
    for callee, *args in built.host_calls():
        if callee.value == _TENSOR_MAP:
            maps[args[0].name] = args[1:]
        elif callee.value in kernels:
            given = {
                name: _tensor_map(maps[name], values, take)
                if name in maps
                else _value(arg, values, take)
                for parameter, arg in zip(kernels[callee.value].params, args, strict=False)
                for name in [getattr(arg, "name", parameter.name)]
            }
            sizes = [_number(arg, values) for arg in args[len(given) :]]
            trace = _trace(built, callee.value, kernels[callee.value], given, sizes, program)
            capture = built.capture if len(kernels) == 1 else None
            yield explained_by_capture(trace, capture) if capture else trace


def _value(expression: Node, values: Mapping[str, Any], take: Taker) -> Any:
    value = _number(expression, values)
    return take(value) if hasattr(value, "untyped_storage") else value


def _tensor_map(fields: list[Node], values: Mapping[str, Any], take: Taker) -> TensorMap:
    """They are `cuTensorMapEncodeTiled`'s, but with a stride for the innermost axis too."""
    _, rank, tensor, *numbers = (_value(field, values, take) for field in fields)
    shape, strides, box = (tuple(numbers[n * rank :][:rank][::-1]) for n in range(3))
    _, swizzle, _, fills_nans = numbers[4 * rank :]
    return TensorMap(tensor, box, MODES[SWIZZLES[swizzle]], shape, strides, bool(fills_nans))


def _trace(
    built: Built, entry: str, kernel: Node, given: dict[str, Any], sizes: list[int], program: Any
) -> Trace:
    launch = dict(zip(map(str, kernel.attrs["tirx.kernel_launch_params"]), sizes, strict=False))
    grid, block = (
        [launch.get(f"{x}.{axis}", 1) for axis in "xyz"] for x in ("blockIdx", "threadIdx")
    )
    shared_bytes = next((size for name, size in launch.items() if _DYNAMIC_SHARED in name), 0)
    types = (re.sub("loat", "", str(each.dtype)) for each in kernel.params)
    parameters = [Signature(name, x * ("f" in x)) for name, x in zip(given, types, strict=True)]
    known = compiled_from_python(built.ptx, built.kernel.name, parameters, entry)
    trace = ptx.trace_of(known, Request(InOrder(given), grid, block, shared_bytes, program=program))
    figures = (built.ptx, entry, trace.arch, math.prod(block), shared_bytes)
    return replace(trace, resources=partial(assembled, compilers.ptxas(), *figures))

"""Catch TileLang's launches. With no card, it could not even build a kernel, so ours stands in."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple
from unittest.mock import patch

import tilelang
import torch
from tilelang.autotuner.tuner import AutoTuneImpl
from tilelang.jit import JITImpl, JITKernel

from layout_explorer.core.arch import checked_arch, compute_capability
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.capturing.recorder import Recorder
from layout_explorer.kernels.front_ends import python_edits
from layout_explorer.kernels.front_ends.ptx.snapshots import Snapshot, Taker
from layout_explorer.kernels.front_ends.tilelang import handover
from layout_explorer.kernels.front_ends.tilelang.live import edits, launching
from layout_explorer.kernels.front_ends.tilelang.live.kernels import Kernel, kernel_of
from layout_explorer.kernels.front_ends.tilelang.live.launching import Built
from layout_explorer.kernels.front_ends.tilelang.tracing import trace_of as trace_of_capture
from layout_explorer.kernels.trace import Draft, Trace, Workshop

_JIT = sys.modules["tilelang.jit"]  # the package's own attribute is the decorator
_REAL_BUILD, _REAL_CALL, _REAL_COMPILE = _JIT.cached, JITKernel.__call__, JITImpl.compile
_RECIPE = "layout_explorer_recipe"
_open: list[Recorder] = []


class _Recipe(NamedTuple):
    """How a kernel was made, so that an edit of it can be made the same way."""

    builder: Any
    args: Sequence[Any]
    kwargs: dict[str, Any]


class _Unbuilt:
    """TileLang keeps it in its caches. Outside a capture, it builds the real kernel after all."""

    def __init__(self, func: Any, **settings: Any) -> None:
        self.prim_func = func
        self.out_idx, self.target = settings["out_idx"], settings["target"]
        self.pass_configs = settings["pass_configs"]
        self._real = cache(partial(_REAL_BUILD, func=func, **settings))

    def __call__(self, *args: Any) -> Any:
        return _launch(_open[-1], self, args) if _open else self._real()(*args)

    def get_kernel_source(self, kernel_only: bool = True) -> str:
        return str(_built(self, _arch_of(self, "")).artifact.kernel_source)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", _RECIPE)):
            raise AttributeError(name)
        return getattr(self._real(), name)


@contextmanager
def hooked(recorder: Recorder) -> Iterator[None]:
    def compiled(builder: Any, *args: Any, **kwargs: Any) -> Any:
        kernel = _REAL_COMPILE(builder, *args, **kwargs)
        setattr(kernel, _RECIPE, _Recipe(builder, args, kwargs))
        return kernel

    with ExitStack() as stack:
        _open.append(recorder)
        stack.callback(_open.pop)
        stack.enter_context(patch.object(JITImpl, "compile", compiled))
        stack.enter_context(
            patch.object(JITKernel, "__call__", lambda *x: _launch(recorder, x[0], x[1:]))
        )
        if not torch.cuda.is_available():
            stack.enter_context(patch.object(_JIT, "cached", _Unbuilt))
            stack.enter_context(patch.object(AutoTuneImpl, "__call__", _first_configuration))
        yield


def _first_configuration(tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """In place of timing them all. What the call itself gives is kept."""
    builder = tuner.jit_impl
    build = builder.compile if kwargs.pop("__return_kernel", False) else builder
    given = builder.signature.bind_partial(*args).arguments.keys() | kwargs.keys()
    first = (tuner.configs(*args, **kwargs) if callable(tuner.configs) else tuner.configs)[0]
    return build(
        *args, **kwargs, **{key: first[key] for key in first.keys() - given - {"__pass_configs__"}}
    )


def _kernel_of(made: Any, function: Any = None) -> Kernel:
    kernel = kernel_of(made.prim_func if function is None else function, {})
    given = {getattr(key, "value", key): value for key, value in (made.pass_configs or {}).items()}
    recipe = getattr(made, _RECIPE, None)
    name = recipe.builder.func.__name__ if recipe else kernel.name
    return kernel._replace(name=name, settings={**kernel.settings, **given})


def _arch_of(made: Any, wanted: str) -> str:
    return wanted or checked_arch(handover.arch_in(str(made.target or ""))) or handover.DEFAULT_ARCH


@lru_cache(maxsize=16)
def _built(made: Any, arch: str) -> Built:
    return Built(_kernel_of(made), arch)


def _launch(recorder: Recorder, made: Any, args: Sequence[Any]) -> Any:
    function = made.prim_func
    listed = [made.out_idx] if isinstance(made.out_idx, int) else made.out_idx or ()
    places = [place % len(function.params) for place in listed]
    is_on_a_card = any(getattr(each, "is_cuda", False) for each in args)
    given = [x.detach().cpu() if getattr(x, "is_cuda", False) else x for x in args]
    result = _REAL_CALL(made, *args) if is_on_a_card else None
    try:
        values = launching.bound(function, given, places)
        _record(recorder, made, values)
    except (LayoutError, ValueError) as error:
        if not is_on_a_card:
            raise
        recorder.give_up(_kernel_of(made).name, LayoutError(str(error)))
    if is_on_a_card:
        return result
    outputs = [values[function.buffer_map[function.params[place]].name] for place in places]
    return outputs[0] if len(outputs) == 1 else outputs or None


def _record(recorder: Recorder, made: Any, values: dict[str, Any]) -> None:
    arch = _arch_of(made, recorder.arch)
    read = None
    if not 0 < compute_capability(arch) <= 90:
        capture = _built(made, arch).capture
        assert capture
        read = trace_of_capture(capture, {name: values[name] for name in capture.scalars}, 0)
        arch = handover.DEFAULT_ARCH
    built, snapshots = _built(made, arch), [recorder.snapshot()]
    for trace in launching.traces_of(built, values, lambda tensor: snapshots[-1].take(tensor)):
        if hasattr(made, _RECIPE) and len(built.artifact.device_mod.functions) == 1:
            trace = replace(trace, workshop=_workshop(made, built, values, snapshots[-1]))
        recorder.record(trace, snapshots[-1], read)
        snapshots.append(recorder.snapshot())


def _workshop(
    made: Any, built: Built, values: dict[str, Any], snapshot: Snapshot
) -> Workshop | None:
    builder, args, kwargs = getattr(made, _RECIPE)
    python = builder.func.orig_func
    source = python_edits.source_of(python)

    @cache
    def rebuilt(text: str) -> Built:
        if text == source:
            return built
        twin = tilelang.jit(python_edits.with_source(python, text), out_idx=builder.out_idx)
        return Built(_kernel_of(made, twin.get_tir(*args, **kwargs)), built.arch)

    def rerun(take: Callable[[], Taker], program: Any, draft: Draft) -> Trace:
        try:
            return next(launching.traces_of(rebuilt(draft.source), values, take(), program))
        except Exception as error:  # an edit may fail anywhere in the compiler
            raise LayoutError(str(error)) from None

    find = edits.finder(python)
    trial, launch = (
        partial(rerun, cache(snapshot.for_a_trial), 0),
        partial(rerun, lambda: snapshot.take, None),
    )
    return (
        Workshop(source, partial(edits.proposals, find, source), trial, launch) if source else None
    )

"""Catch Triton's launches."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import triton
from triton.backends import backends
from triton.compiler import CompiledKernel
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from layout_explorer.core.arch import checked_arch
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.capturing.recorder import Recorder
from layout_explorer.kernels.front_ends.ptx.resources import in_binary
from layout_explorer.kernels.front_ends.ptx.snapshots import Snapshot
from layout_explorer.kernels.front_ends.triton.live import calls, tracing
from layout_explorer.kernels.front_ends.triton.live.calls import DEFAULT_ARCH, Binary, Call
from layout_explorer.kernels.trace import Trace

_TUNED_RUN = Autotuner.run


@contextmanager
def hooked(recorder: Recorder) -> Iterator[None]:
    calls.check_version()
    hooks = _Hooks(recorder)
    with ExitStack() as stack:
        stack.enter_context(patch.object(JITFunction, "run", _as_method(hooks.run)))
        stack.enter_context(patch.object(Autotuner, "run", _as_method(hooks.tuned_run)))
        if not any(backend.driver.is_active() for backend in backends.values()):
            stack.enter_context(calls.standing_in(recorder.arch or DEFAULT_ARCH))
            stack.enter_context(patch.object(CompiledKernel, "_init_handles", _fill_in_figures))
            stack.enter_context(
                patch.object(CompiledKernel, "__getitem__", _as_method(hooks.runner))
            )
        yield


def _as_method(function: Any) -> Any:
    return lambda own, *args, **kwargs: function(own, *args, **kwargs)


def _fill_in_figures(kernel: Any) -> None:
    """Those that loading it on a card would give."""
    figures = in_binary(
        triton.knobs.nvidia.cuobjdump.path, kernel.asm["cubin"], DEFAULT_ARCH, 32, 0
    )
    kernel.n_regs, kernel.n_spills = (
        (figures.registers, figures.spilled_bytes // 4) if figures else (0, 0)
    )


def _is_on_a_card(*values: Any) -> bool:
    return any(tensor.is_cuda for tensor in calls.tensors_in(values))


class _Hooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._tuning: tuple[Any, Any, Mapping[str, Any]] | None = None  # the tuner and its call

    def tuned_run(self, tuner: Any, *args: Any, **kwargs: Any) -> Any:
        self._tuning = (tuner, args, kwargs)
        try:
            if not _is_on_a_card(*args, *kwargs.values()):
                return calls.run_first_that_fits(tuner, *args, **kwargs)
            with patch.object(tuner, "_bench", partial(self._timed, tuner)):
                return _TUNED_RUN(tuner, *args, **kwargs)
        finally:
            self._tuning = None

    def _timed(self, tuner: Any, *args: Any, **kwargs: Any) -> Any:
        with patch.object(JITFunction, "run", calls.ORIGINAL_RUN):
            return type(tuner)._bench(tuner, *args, **kwargs)  # noqa: SLF001

    def run(self, function: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        if warmup:
            return calls.ORIGINAL_RUN(function, *args, grid=grid, warmup=True, **kwargs)
        call = Call.of(function, args, kwargs, grid)
        snapshot = self._recorder.snapshot()
        for tensor in calls.tensors_in(list(call.values.values())):
            snapshot.take(tensor)
        if not _is_on_a_card(*call.values.values()):
            arch = self._recorder.arch or DEFAULT_ARCH
            kernel = call.compiled(arch)
            self._record(call, kernel, snapshot, arch)
            return kernel
        kernel = calls.ORIGINAL_RUN(function, *args, grid=grid, warmup=False, **kwargs)
        target = kernel.metadata.target
        own = checked_arch(f"sm{target.arch}" if target.backend == "cuda" else target.arch)
        arch = self._recorder.arch or own
        try:
            self._record(call, kernel if arch == own else call.compiled(arch), snapshot, arch)
        except LayoutError as error:
            self._recorder.give_up(kernel.name, error)
        return kernel

    def runner(self, kernel: Any, grid: Any) -> Any:
        """For a kernel that the user has compiled ahead, and then launches."""

        def launch(*args: Any, stream: object = None) -> None:
            values = dict(zip(kernel.src.signature, args, strict=False))
            snapshot = self._recorder.snapshot()
            trace = tracing.launch_of(Binary.of(kernel), values, tuple(grid), snapshot.take)
            self._recorder.record(trace, snapshot)

        return launch

    def _record(self, call: Call, kernel: Any, snapshot: Snapshot, arch: str) -> None:
        if 0 in call.sizes():
            return
        if tracing.can_be_run(arch, call):
            trace = tracing.trace_of(call, Binary.of(kernel), snapshot, arch)
            if self._tuning:
                trace = replace(trace, configurations=partial(_each, *self._tuning, snapshot, arch))
            self._recorder.record(trace, snapshot)
            return
        read = tracing.read_from_ir(call, Binary.of(kernel))
        if not snapshot.live:
            self._recorder.add_read(read)
            return
        # The results are the same on any card, so they come from a build that can be run.
        plain = replace(call, options={**call.options, "num_ctas": 1})
        built = Binary.of(plain.compiled(DEFAULT_ARCH))
        self._recorder.record(
            tracing.trace_of(plain, built, snapshot, DEFAULT_ARCH), snapshot, read
        )


def _each(
    tuner: Any, args: Any, kwargs: Mapping[str, Any], snapshot: Snapshot, arch: str
) -> Iterator[tuple[str, Trace | str]]:
    for configuration in calls.configurations_of(tuner, args, kwargs):
        settings = configuration.all_kwargs()
        shown = {x: value for x, value in settings.items() if (x, value) != ("num_ctas", 1)}
        name = ", ".join(f"{key}={value}" for key, value in shown.items())
        try:
            launch = partial(calls.run_as, tuner, configuration, args, kwargs)
            with calls.restoring(tuner, *args, *kwargs.values()):
                call = calls.call_made_by(launch, arch)
            yield name, tracing.trace_of(call, Binary.of(call.compiled(arch)), snapshot, arch)
        except (triton.TritonError, LayoutError) as error:
            yield name, str(error).strip().splitlines()[-1]

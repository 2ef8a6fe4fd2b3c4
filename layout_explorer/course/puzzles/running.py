"""Run an answer, which is CUDA C++ or a Triton kernel, on one launch."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.course.answers import described
from layout_explorer.course.puzzles import versions
from layout_explorer.kernels.capturing.session import capture
from layout_explorer.kernels.front_ends.cuda import compilers, compiling
from layout_explorer.kernels.front_ends.ptx import scheduler, tracing
from layout_explorer.kernels.front_ends.ptx.records import Compiled
from layout_explorer.kernels.privacy import without_folders
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.reporting import report_of
from layout_explorer.kernels.trace import Masked

TRITON_ARCH = "sm80"
_MOST_STEPS = 50_000  # instructions, for one thread
_NOT_IN_A_BROWSER = (
    "This page has no C++ compiler, so it can run only the puzzle's own kernels, and yours is none "
    "of those. Download this notebook, and open it where the package is installed: with `make lab` "
    "on Linux or Windows, on Binder, or on Colab."
)


class CannotJudgeError(LayoutError):
    """The answer may be right."""


class CannotRunError(LayoutError):
    """The fault is not one that the puzzle's hint is about."""


@contextmanager
def impatiently() -> Iterator[None]:
    """An endless loop is a usual slip, and should be named within seconds."""
    token = scheduler.steps_allowed.set(_MOST_STEPS)
    try:
        yield
    except scheduler.EndlessLoopError as error:
        message = str(error).partition(" If it is meant")[0]
        raise CannotRunError(f"{in_lines(message)} Does its condition ever fail?") from None
    except CannotJudgeError:
        raise
    except LayoutError as error:
        raise CannotRunError(str(error)) from None
    finally:
        scheduler.steps_allowed.reset(token)


def in_lines(message: str) -> str:
    """The student has seen no file."""
    message = re.sub(r"^\S+:(\d+): (.)", lambda at: f"On line {at[1]}, {at[2]}", message)
    return re.sub(r"\S+\.(?:cu|py):(\d+)", r"line \1", message).replace("At line", "On line")


class Run(NamedTuple):
    """`outputs` are by the names that the puzzle gives, whatever the kernel calls them."""

    report: KernelReport
    outputs: Mapping[str, Masked]
    ptx: str


def as_source(answer: str) -> str:
    """Its first line is line 1, though a string in a cell starts with a line break."""
    return compiling.cleaned(answer).strip("\n") + "\n"


def _compiled(text: str) -> Compiled:
    try:
        compilers.check_installed()
    except LayoutError as error:
        if twin := versions.compiled_twin(text):
            return twin
        raise CannotJudgeError(_NOT_IN_A_BROWSER if limits.IN_BROWSER else str(error)) from None
    return compiling.compiled(compiling.Source(text), None, None)


def of_cuda(answer: Any, args: Mapping[str, Any], grid: Any, block: Any) -> Run:
    if not isinstance(answer, str) or "__global__" not in answer:
        what = "It has none" if isinstance(answer, str) else f"It is {described(answer)}"
        raise LayoutError(f"The answer should be text with a __global__ function. {what}.")
    kernel = _compiled(as_source(answer))
    request = tracing.Request(list(args.values()), grid, block)
    report = report_of(tracing.trace_of(kernel, request))
    outputs = {name: report.outputs[n] for n, name in enumerate(args) if n in report.outputs}
    return Run(report, outputs, kernel.ptx)


class _Pointer(np.ndarray[Any, Any]):
    """Triton takes it for a tensor, so the puzzles do without PyTorch."""

    def data_ptr(self) -> int:
        return 0  # Triton asks only how it is aligned


def _for_triton(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return np.array(np.ma.filled(value, np.nan if value.dtype.kind == "f" else 0)).view(_Pointer)


def of_triton(answer: Any, args: Mapping[str, Any], grid: Any) -> Run:
    if not hasattr(answer, "arg_names"):
        raise LayoutError(
            f"The answer should be a @triton.jit function. It is {described(answer)}."
        )
    from triton import TritonError

    values = {name: _for_triton(value) for name, value in args.items()}
    with warnings.catch_warnings(), capture(TRITON_ARCH) as launches:
        warnings.simplefilter("ignore", UserWarning)  # unknown results are drawn instead
        try:
            kernel = answer[tuple(np.atleast_1d(grid).tolist())](*values.values())
        except (TritonError, TypeError) as error:
            raise LayoutError(f"Triton cannot compile it.\n{without_folders(str(error))}") from None
    arrays = {name: np.asarray(x) for name, x in values.items() if isinstance(x, _Pointer)}
    outputs = {name: np.ma.masked_where(np.isnan(x), x) for name, x in arrays.items()}
    return Run(launches[0], outputs, kernel.asm["ptx"])

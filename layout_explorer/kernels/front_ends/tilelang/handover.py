"""Take a live TileLang kernel. TileLang is imported from here alone, and only when asked."""

import importlib.metadata
import importlib.util
import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from layout_explorer.core.arch import checked_arch
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.kernels.front_ends.tilelang.capture import TESTED, Capture

DEFAULT_ARCH = "sm80"
_LAUNCHERS = {
    "cutlass": "CuTe DSL",
    "torch": "PyTorch",
    "jax": "JAX",
    "jaxlib": "JAX",
    "numba": "Numba",
    "taichi": "Taichi",
    "warp": "Warp",
}
_PASTE = "paste TileLang's error or its printed layouts into the explorer, which needs no compiler"


def is_tilelang(thing: Any) -> bool:
    """A plain function is taken to build a kernel."""
    package = type(thing).__module__.partition(".")[0]
    is_layout = type(thing).__name__.endswith(("Layout", "Fragment"))
    return inspect.isfunction(thing) or (package in ("tilelang", "tvm") and not is_layout)


def check_installed() -> None:
    if importlib.util.find_spec("tilelang") is None:
        raise LayoutError(
            "Inspecting a live TileLang kernel needs TileLang, which is not installed. Run "
            f"`pip install tilelang=={TESTED}`, or {_PASTE}."
        )


def captured(
    thing: Any, args: Any, arch: str | None, seconds: float
) -> tuple[Capture, Mapping[str, Any]]:
    """With the arguments that did not go to build the kernel."""
    if not (isinstance(seconds, Real) and float(seconds) >= 0):
        message = f"seconds must be a number from 0 up, but it is {brief(seconds)}."
        raise LayoutError(message, argument="seconds")
    _check_not_launched_by_a_call(thing)
    check_installed()
    try:
        from layout_explorer.kernels.front_ends.tilelang.live import capturing, kernels
    except (ImportError, AttributeError) as error:
        raise _other_version(error) from error
    kernel = kernels.kernel_of(thing, {} if args is None else args)
    chosen = checked_arch(arch or arch_in(kernel.target))
    try:
        capture = capturing.capture(kernel, chosen or DEFAULT_ARCH, seconds)
    except capturing.OtherPassesError as error:
        raise _other_version(error) from error
    except (AttributeError, TypeError, KeyError, IndexError) as error:
        if _version().partition("+")[0] == TESTED:
            raise
        raise _other_version(error) from error
    if capture.failure:  # no run-time value has a part in a conflict
        kernels.check_scalars(kernel)
    return replace(capture, arch_is_assumed=not chosen), {} if capture.failure else kernel.unused


def _check_not_launched_by_a_call(thing: Any) -> None:
    """We call a plain function to build its kernel, but some decorators return one that runs it."""

    def library_of(function: Any) -> str:
        module = getattr(function, "__globals__", {}).get("__name__") or type(function).__module__
        return _LAUNCHERS.get(str(module).partition(".")[0], "")

    if not inspect.isfunction(thing):
        return
    if library := library_of(inspect.unwrap(thing, stop=library_of)):
        raise LayoutError(
            f"{thing.__name__} is a {library} function, which runs when it is called, so it was "
            "not called. Only Triton's and TileLang's kernels are inspected. The layouts that it "
            "prints can be pasted into the explorer."
        )


def arch_in(target: str) -> str | None:
    if named := re.search(r"\b(?:sm_[0-9]+|gfx[0-9a-f]+)", target):
        return named[0]
    if target and not re.search(r"\b(?:auto|cuda|cutedsl)\b", target):
        raise LayoutError(
            f"The kernel's target, {brief(target)}, names no NVIDIA or AMD architecture. Give "
            "arch, such as 'sm_80' or 'gfx942'.",
            argument="arch",
        )
    return None


def _version() -> str:
    return importlib.metadata.version("tilelang")


def _other_version(error: Exception) -> LayoutError:
    return LayoutError(
        f"TileLang {_version()} differs from {TESTED}, whose passes we follow ({error}). Install "
        f"that version, or {_PASTE}."
    )

"""A launch as its user wrote it, and what Triton compiles for it. No card is needed."""

import importlib.metadata
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

from triton.backends.compiler import GPUTarget
from triton.runtime.autotuner import Autotuner
from triton.runtime.driver import driver
from triton.runtime.errors import OutOfResources
from triton.runtime.jit import JITFunction

from layout_explorer.core.arch import compute_capability, is_amd, warp_size_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.ptx.resources import SMS, most_shared_bytes

OLDEST = (3, 4)
DEFAULT_ARCH = "sm90"
ORIGINAL_RUN = JITFunction.run


def check_version() -> None:
    version = importlib.metadata.version("triton")
    if tuple(map(int, version.split(".")[:2])) < OLDEST:
        raise LayoutError(
            f"Launches are run with Triton {OLDEST[0]}.{OLDEST[1]} or later, "
            f"and this is {version}. Upgrade it, or give inspect_kernel the kernel's .ttgir."
        )


class StandIn:
    """What Triton and its users ask of a driver before a launch."""

    def __init__(self, arch: str) -> None:
        self._arch = arch
        properties = {"max_shared_mem": most_shared_bytes(arch), "multiprocessor_count": SMS}
        properties |= {"max_num_regs": 65536, "warpSize": warp_size_of(arch)}
        self.utils = SimpleNamespace(get_device_properties=lambda _: properties)

    def get_current_target(self) -> Any:
        if is_amd(self._arch):
            return GPUTarget("hip", self._arch, warp_size_of(self._arch))
        return GPUTarget("cuda", compute_capability(self._arch), warp_size_of(self._arch))

    def get_current_device(self) -> int:
        """Triton keeps compiled kernels by this number, so it is no real card's."""
        return -abs(hash(self._arch))

    def get_current_stream(self, *_: object) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self, *_: object, **__: object) -> None:
        raise LayoutError("Nothing can be timed without a GPU. Leave do_bench out of the capture.")

    def get_benchmarker(self) -> Callable[..., Any]:
        return self.get_device_interface


@contextmanager
def standing_in(arch: str) -> Iterator[None]:
    """Triton 3.4 has a lazy proxy in `active`, and later ones a property over `_active`."""
    with patch.object(driver, "_active" if hasattr(driver, "_active") else "active", StandIn(arch)):
        yield


class Binary(NamedTuple):
    """`signature` has each parameter's type, which is "constexpr" if it was compiled in."""

    asm: Mapping[str, Any]
    metadata: Any
    signature: Mapping[str, Any]

    @classmethod
    def of(cls, kernel: Any) -> "Binary":
        """Triton's cache may give it under the name of another file with the same function."""
        asm = dict(kernel.asm)
        if cached := re.search(r'\.file\s+1\s+("[^"]*")', asm.get("ptx", "")):
            own = f'"{kernel.src.fn.fn.__code__.co_filename}"'
            asm |= {key: asm[key].replace(cached[1], own) for key in ("ptx", "ttgir")}
        return cls(asm, kernel.metadata, kernel.src.signature)


@dataclass(frozen=True)
class Call:
    """`values` has every parameter by name, and `options` such settings as `num_warps`."""

    function: Any
    values: Mapping[str, Any]
    options: Mapping[str, Any]
    grid: Any

    @classmethod
    def of(cls, function: Any, args: Any, kwargs: Mapping[str, Any], grid: Any) -> "Call":
        parameters = function.signature.parameters
        bound = function.signature.bind(
            *args, **{k: x for k, x in kwargs.items() if k in parameters}
        )
        bound.apply_defaults()
        options = {key: value for key, value in kwargs.items() if key not in parameters}
        return cls(function, bound.arguments, options, grid)

    def sizes(self) -> tuple[int, ...]:
        return tuple(map(int, self.grid(dict(self.values)) if callable(self.grid) else self.grid))

    def compiled(self, arch: str) -> Any:
        with standing_in(arch):
            kernel = ORIGINAL_RUN(
                self.function, grid=None, warmup=True, **self.values, **self.options
            )
        if kernel.metadata.shared > most_shared_bytes(arch):
            raise OutOfResources(kernel.metadata.shared, most_shared_bytes(arch), "shared memory")
        return kernel


def configurations_of(tuner: Any, args: Any, kwargs: Mapping[str, Any]) -> list[Any]:
    with patch.object(tuner, "nargs", dict(zip(tuner.arg_names, args, strict=False)), create=True):
        return list(tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs)


def run_as(tuner: Any, configuration: Any, args: Any, kwargs: Mapping[str, Any]) -> Any:
    settings = configuration.all_kwargs()
    if configuration.pre_hook:
        configuration.pre_hook(
            {**dict(zip(tuner.arg_names, args, strict=False)), **kwargs, **settings}
        )
    return tuner.fn.run(*args, **kwargs, **settings)


def run_first_that_fits(tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """In place of timing them all."""
    *others, last = configurations_of(tuner, args, kwargs)
    for configuration in others:
        with suppress(OutOfResources):
            tuner.best_config = configuration
            return run_as(tuner, configuration, args, kwargs)
    tuner.best_config = last
    return run_as(tuner, last, args, kwargs)


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for each in value:
            yield from tensors_in(each)
    elif hasattr(value, "untyped_storage"):
        yield value
    elif hasattr(getattr(value, "base", None), "untyped_storage"):
        yield value.base


@contextmanager
def restoring(kernel: Any, *values: Any) -> Iterator[None]:
    """A configuration's `pre_hook` may write to the tensors, though nothing is launched."""
    while not (isinstance(kernel, Autotuner | JITFunction)):
        kernel = kernel.fn
    has_hook = any(each.pre_hook for each in getattr(kernel, "configs", ()))
    storages = [each.untyped_storage() for each in tensors_in(values) if has_hook]
    saved = [each.clone() for each in storages]
    try:
        yield
    finally:
        for storage, contents in zip(storages, saved, strict=True):
            storage.copy_(contents)


def call_made_by(launch: Callable[[], object], arch: str) -> Call:
    """What gets through the decorators around a kernel. It is compiled, and not launched."""
    calls = []

    def noted(function: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        calls.append(Call.of(function, args, kwargs, grid))
        return calls[-1].compiled(arch)

    with (
        patch.object(JITFunction, "run", noted),
        patch.object(Autotuner, "run", run_first_that_fits),
    ):
        launch()
    return calls[-1]

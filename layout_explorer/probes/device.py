"""A GPU reached through CuPy, and the shape of a check that runs on it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.finding import LayoutError

Array = np.ndarray[Any, Any]
Launch = Callable[..., list[Array]]  # (block, *arrays) -> the arrays after the kernel


class Check(NamedTuple):
    """`source` defines a kernel named `probe`; `observe` runs it; `expect` needs no GPU.

    A `control` is deliberately wrong, and passes only if the GPU disagrees with it.
    """

    group: str
    name: str
    since: int  # compute capability, such as 80
    source: str
    observe: Callable[[Launch], Any]
    expect: Callable[[], Any]
    control: bool = False

    def agrees(self, observed: Any) -> bool:
        return bool(observed == self.expect()) != self.control


class Device:
    def __init__(self) -> None:
        try:
            self._cupy = import_module("cupy")
        except ImportError:
            raise LayoutError(
                "No GPU to verify on: this needs an NVIDIA card and CuPy (the `verify` extra)."
            ) from None
        try:
            card = self._cupy.cuda.runtime.getDeviceProperties(0)
        except RuntimeError as error:
            raise LayoutError(f"No GPU to verify on: {str(error).splitlines()[0]}") from None
        self.name: str = card["name"].decode()
        self.capability: int = card["major"] * 10 + card["minor"]
        self.compiler = "NVRTC {}.{}".format(*self._cupy.cuda.nvrtc.getVersion())

    def supports(self, check: Check) -> bool:
        only_hopper = "wgmma" in check.source
        return self.capability == check.since if only_hopper else self.capability >= check.since

    def compile(self, source: str) -> bytes:
        """Through NVRTC itself, since CuPy's own kernels cannot ask for sm_90a."""
        nvrtc = self._cupy.cuda.nvrtc
        program = nvrtc.createProgram(source, "probe.cu", [], [])
        suffix = "a" if "wgmma" in source else ""
        try:
            nvrtc.compileProgram(program, [f"-arch=sm_{self.capability}{suffix}"])
            return bytes(nvrtc.getCUBIN(program))
        except nvrtc.NVRTCError:
            raise RuntimeError(nvrtc.getProgramLog(program).strip()) from None
        finally:
            nvrtc.destroyProgram(program)

    def launcher(self, binary: bytes) -> Launch:
        module = self._cupy.cuda.Module()
        module.load(binary)

        def launch(block: tuple[int, ...], *arrays: Array) -> list[Array]:
            copies = [self._cupy.asarray(np.ascontiguousarray(array)) for array in arrays]
            module.get_function("probe")((1,), tuple(block), tuple(copies))
            return [copy.get() for copy in copies]

        return launch

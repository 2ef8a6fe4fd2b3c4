"""A GPU reached through CuPy, and the shape of a check that runs on it."""

import ctypes
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.finding import LayoutError

Array = np.ndarray[Any, Any]
Launch = Callable[..., list[Array]]  # (block, *arrays) -> the arrays after the kernel
_MAP_BYTES = 128
_UNSIGNED_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}  # CUtensorMapDataType, by bytes


class TensorMap(NamedTuple):
    """As an argument of a launch, it describes the first array from byte `offset` on.

    Sizes are innermost first, and `strides` are the outer ones, in bytes.
    """

    element_bytes: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    box: tuple[int, ...]
    swizzle: int
    offset: int


class RefusedError(Exception):
    """The driver would not encode a tensor map."""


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

        def launch(block: tuple[int, ...], *arrays: Array | TensorMap) -> list[Array]:
            copies: list[Any] = []
            for given in arrays:
                array = (
                    _encoded(given, copies[0].data.ptr) if isinstance(given, TensorMap) else given
                )
                copies.append(self._cupy.asarray(np.ascontiguousarray(array)))
            module.get_function("probe")((1,), tuple(block), tuple(copies))
            return [copy.get() for copy in copies]

        return launch


def _encoded(described: TensorMap, address: int) -> Array:
    """Through the driver itself, since CuPy does not wrap this call."""
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    room = np.zeros(2 * _MAP_BYTES, np.uint8)
    aligned = room[-room.ctypes.data % _MAP_BYTES :][:_MAP_BYTES]
    rank = len(described.sizes)
    status = driver.cuTensorMapEncodeTiled(
        ctypes.c_void_p(aligned.ctypes.data),
        _UNSIGNED_TYPES[described.element_bytes],
        rank,
        ctypes.c_void_p(address + described.offset),
        (ctypes.c_uint64 * rank)(*described.sizes),
        (ctypes.c_uint64 * rank)(*described.strides),
        (ctypes.c_uint32 * rank)(*described.box),
        (ctypes.c_uint32 * rank)(*[1] * rank),  # every element
        0,  # no interleaving
        described.swizzle,
        0,  # no promotion to L2
        0,  # zeros outside the tensor
    )
    if status:
        raise RefusedError
    return aligned

"""The arrays of a launch, from numpy, PyTorch, CuPy or Numba. They are only read."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES, Values

# Types that numpy lacks. They are kept as their bits, and come back as float32.
SHORT_FLOATS = {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}


@dataclass(eq=False)
class Tensor:
    """`strides` are in bytes, and so is its `offset` in the storage that `owner` stands for.

    Its `contents` are None if they are not known, and `unknown` may flag single elements. `raw` has
    the bytes of its whole extent, if the contents lie in those.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...]
    contents: Values | None
    owner: object
    offset: int = 0
    short_float: str = ""  # its type's name, if `dtype` only holds the bits
    raw: Values | None = None
    unknown: Values | None = None

    def copied(self) -> "Tensor":
        """So that it keeps its contents when the original changes."""
        if self.raw is None:
            return replace(self, contents=None if self.contents is None else self.contents.copy())
        raw = self.raw.copy()
        return replace(self, raw=raw, contents=self.within(raw, self.extent.start))

    def forget(self) -> None:
        self.contents = self.raw = self.unknown = None

    @property
    def element_bytes(self) -> int:
        return self.dtype.itemsize

    @property
    def type_name(self) -> str:
        return self.short_float or self.dtype.name

    @property
    def extent(self) -> range:
        """The bytes of its storage from its first to its last."""
        if not math.prod(self.shape):
            return range(self.offset, self.offset)
        reaches = [
            stride * (size - 1) for stride, size in zip(self.strides, self.shape, strict=True)
        ]
        below, above = sum(min(x, 0) for x in reaches), sum(max(x, 0) for x in reaches)
        return range(self.offset + below, self.offset + above + self.element_bytes)

    @property
    def held_bytes(self) -> int:
        return min(len(self.extent), self.element_bytes * math.prod(self.shape))

    @property
    def is_row_major(self) -> bool:
        sizes = (math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))
        axes = zip(self.strides, sizes, self.shape, strict=True)
        return all(own == 1 or stride == self.element_bytes * size for stride, size, own in axes)

    def can_be_read_as(self, element: str) -> bool:
        """Bytes, structs and unsigned numbers often stand for something else, on either side."""
        wanted, own = DTYPES[element], self.dtype
        if 1 in (wanted.itemsize, own.itemsize) or own.kind not in "fiu":
            return True
        if element.startswith("u"):
            return own.itemsize == wanted.itemsize or (own.itemsize == 2 and own.kind != "i")
        is_bits = own.kind == "u" and not self.short_float and own.itemsize == wanted.itemsize
        return is_bits or self.type_name == type_name_of(element)

    def within(self, content: Values, start: int, dtype: Any = None) -> Values:
        """A view of bytes that begin at that byte of its storage."""
        if not self.extent:
            return np.zeros(self.shape, dtype or self.dtype)
        return np.ndarray(
            self.shape, dtype or self.dtype, content, self.offset - start, self.strides
        )

    def as_numbers(self, stored: Values) -> Values:
        if not self.short_float:
            return stored
        return floats.decoded(stored, floats.FORMATS[SHORT_FLOATS[self.short_float]]).astype("f4")


def type_name_of(element: str) -> str:
    return {"f16": "float16", "bf16": "bfloat16"}.get(element, DTYPES[element].name)


def tensor_of(value: Any) -> Tensor | None:
    if isinstance(value, Tensor):
        return value
    if hasattr(value, "untyped_storage"):
        return _of_torch(value)
    if isinstance(value, np.ndarray):
        root = value
        while isinstance(root.base, np.ndarray):
            root = root.base
        return _checked(value, value.strides, id(root), value.ctypes.data - root.ctypes.data)
    if hasattr(value, "__cuda_array_interface__"):
        contents = value.copy_to_host() if hasattr(value, "copy_to_host") else value.get()
        address = value.__cuda_array_interface__["data"][0]
        start = getattr(getattr(getattr(value, "data", None), "mem", None), "ptr", address)
        return _checked(contents, value.strides, ("device", start), address - start)
    return None


def _checked(contents: Values, strides: tuple[int, ...], owner: object, offset: int) -> Tensor:
    if contents.dtype.hasobject or not contents.dtype.isnative or not contents.itemsize:
        raise LayoutError(f"A kernel cannot take an array of {contents.dtype}.", argument="args")
    unknown = np.ma.getmaskarray(contents) if np.ma.is_masked(contents) else None
    plain = np.asarray(contents)
    is_dense = plain.flags.c_contiguous and plain.strides == tuple(strides) and plain.size
    raw = plain.reshape(-1).view(np.uint8) if is_dense else None
    return Tensor(plain.shape, plain.dtype, tuple(strides), plain, owner, offset, "", raw, unknown)


def _of_torch(given: Any) -> Tensor:
    import torch  # it is loaded already, since this is one of its tensors

    name, size = str(given.dtype).removeprefix("torch."), given.element_size()
    is_numpys = hasattr(np, name) and name not in SHORT_FLOATS
    storage = given.untyped_storage()
    tensor = Tensor(
        tuple(given.shape),
        np.dtype(name if is_numpys else f"u{size}"),
        tuple(size * stride for stride in given.stride()),
        None,
        (str(given.device), storage.data_ptr()),
        size * given.storage_offset(),
        name * (name in SHORT_FLOATS),
    )
    if given.device.type != "meta":
        whole = torch.empty(0, dtype=torch.uint8, device=given.device).set_(storage)
        tensor.raw = whole[tensor.extent.start : tensor.extent.stop].cpu().numpy()
        tensor.contents = tensor.within(tensor.raw, tensor.extent.start)
    return tensor

"""What TMA knows of a tensor. The driver's 128 bytes are secret, so these are our own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from layout_explorer.analysis.tma.box import tma_box
from layout_explorer.analysis.tma.modes import Mode, mode_named
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor, tensor_of

MOST_AXES = 5
# With the names and the codes of `tensormap.replace`. Axes are innermost first.
FIELDS = np.dtype(
    [
        ("global_address", "i8"),
        ("global_stride", "i8", MOST_AXES - 1),
        *((name, "i4", MOST_AXES) for name in ("box_dim", "global_dim", "element_stride")),
        *(
            (name, "i4")
            for name in ("rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode")
        ),
        ("spare", "i8"),
    ]
)
ELEMENT_TYPES = (
    *("u8", "u16", "u32", "s32", "u64", "s64", "f16"),
    *("f32", "f32", "f64", "bf16", "f32", "f32"),
)
SWIZZLES = ("none", "32B", "64B", "128B")


@dataclass(frozen=True)
class TensorMap:
    """An argument that stands for a `CUtensorMap`."""

    tensor: Tensor
    box: tuple[int, ...]
    mode: Mode
    shape: tuple[int, ...] = ()  # and strides in bytes, where they are not the tensor's
    strides: tuple[int, ...] = ()
    fills_nans: bool = False

    def encoded(self, address: int) -> bytes:
        tensor, rank = self.tensor, len(self.box)
        fields = np.zeros((), FIELDS)
        fields["global_address"], fields["rank"] = address, rank - 1
        fields["global_stride"][: rank - 1] = (self.strides or tensor.strides)[-2::-1]
        fields["fill_mode"] = self.fills_nans
        fields["box_dim"][:rank], fields["global_dim"][:rank] = (
            self.box[::-1],
            (self.shape or tensor.shape)[::-1],
        )
        fields["element_stride"] = 1
        named = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
        type = named.get(tensor.type_name, f"u{8 * tensor.element_bytes}")
        fields["elemtype"] = ELEMENT_TYPES.index(type)
        fields["swizzle_mode"] = SWIZZLES.index(self.mode.name)
        return fields.tobytes()


def tensor_map(array: Any, box: Any, swizzle: Any = None) -> TensorMap:
    """An argument for `inspect_kernel`, where the kernel takes a `CUtensorMap`.

    `box` is outermost first, and `swizzle` is 32, 64 or 128, as for `tma_box`.

    >>> tensor_map(np.zeros((256, 64), np.float16), (64, 64), swizzle=128).box
    (64, 64)
    """
    tensor = tensor_of(array)
    if tensor is None:
        raise LayoutError("A tensor map needs an array or a tensor.", argument="array")
    strides = [stride // tensor.element_bytes for stride in tensor.strides]
    checked = tma_box(tensor.shape, box, tensor.element_bytes, swizzle, strides=strides)
    checked.assert_ok()
    mode = mode_named(swizzle or 0)
    if not mode.is_on_hopper:
        raise LayoutError(f"Only Blackwell has {mode.title}, and its kernels are not run.")
    return TensorMap(tensor, tuple(checked.layout.shape), mode)

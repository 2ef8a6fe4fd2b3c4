"""Data for a trial. An edit that mixes up an array of zeros would pass for a right one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.kernels.front_ends.ptx import chance
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor, tensor_of
from layout_explorer.kernels.front_ends.ptx.tracing import Request

_LOOKED_AT = 4096
_PERIOD = 1021  # a prime, so that no tile repeats another
_MOST_WHOLE = 7  # small, since it may be an index or a length


def for_a_trial(request: Request) -> Request:
    """One block, with varied numbers in each array that is all alike or not known."""
    args = request.args or ()
    if isinstance(args, Mapping):
        args = type(args)({key: varied(value) for key, value in args.items()})  # type: ignore[call-arg]
    else:
        args = [varied(value) for value in args]
    return replace(request, args=args, program=request.program or 0)


def varied(value: Any) -> Any:
    tensor = tensor_of(value)
    if tensor is None or not tensor.extent:
        return value
    if tensor.contents is not None:
        start = tensor.contents.flat[:_LOOKED_AT].view(f"V{tensor.element_bytes}")
        if (start != start[0]).any():
            return tensor
    return replace(
        tensor, contents=np.resize(_pattern(tensor), tensor.shape), raw=None, unknown=None
    )


def _pattern(tensor: Tensor) -> np.ndarray:
    if tensor.dtype.kind == "f":
        return (chance.fractions(_PERIOD, 0) + 0.5).astype(tensor.dtype)
    if tensor.short_float or tensor.dtype.kind not in "iub":  # any float reads these as small
        content = chance.integers(_PERIOD * tensor.element_bytes, 0, 0x30, 0x3F).astype(np.uint8)
        return content.view(tensor.dtype)
    return chance.integers(_PERIOD, 0, 0, _MOST_WHOLE).astype(tensor.dtype)

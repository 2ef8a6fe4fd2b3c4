"""The tensor map that CuTe or TileLang prints when the driver refuses it.

It lists sizes innermost first, and strides in bytes. The numbers of formats and swizzles are those
of `CUtensorMapDataType` and `CUtensorMapSwizzle`.
"""

import re
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.paste import plain_lines

_ELEMENT_BYTES = (1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4, 0.5, 0.5)
_PADDED = 14
_SWIZZLES = {0: "none", 1: "32B", 2: "64B", 3: "128B", 4: "128B_atom_32B", 6: "128B_atom_64B"}
_HEADING = re.compile(r"TMA Desc Addr|Failed to initialize the TMA descriptor")
_NUMBER = r"0x[0-9a-fA-F]{1,16}|[0-9]{1,20}"


def is_tensor_map(text: str) -> bool:
    return "globalDim" in text and bool(_HEADING.search(text))


def read_tensor_map(text: str) -> dict[str, Any]:
    """The arguments of `tma_box`, for the last map in the text."""
    words = " ".join(plain_lines(text)).rpartition("TMA Desc Addr")[2]

    def numbers(label: str, count: int = 1) -> list[int]:
        found = re.search(rf"\b{label}:?\s+([(\[][^)\]]{{0,200}}|{_NUMBER}|\(nil)", words)
        listed = re.findall(_NUMBER, found[1].replace("nil", "0")) if found else []
        if len(listed) < count:
            raise LayoutError(
                f"The tensor map's {label.partition('(')[0]} line is missing or cut short."
            )
        return [int(each, 16 if "x" in each else 10) for each in listed[:count]]

    if "Corner" in words or "smem_box_channel" in words:
        raise LayoutError("This tensor map is for im2col, which is not modelled.")
    (rank,), (kind,), (swizzle,) = map(numbers, ("dim", "format", "swizzle"))
    if not 1 <= rank <= 5:
        raise LayoutError(f"A tensor map has 1 to 5 dimensions, but this has {rank}.")
    if kind >= len(_ELEMENT_BYTES) or swizzle not in _SWIZZLES:
        raise LayoutError(f"Format {kind} with swizzle {swizzle} is not modelled.")
    if numbers("interleave") != [0] or set(numbers("elementStrides", rank)) != {1}:
        raise LayoutError(
            "This tensor map has interleaving or element strides, which are not modelled."
        )
    sizes, box = numbers("globalDim", rank), numbers("boxDim", rank)
    for name, sides in (("globalDim", sizes), ("boxDim", box)):
        if 0 in sides:
            message = (
                f"Every size of a tensor map must be at least 1, but {name}[{sides.index(0)}] is 0."
            )
            raise LayoutError(f"{message} Skip the launch if the tensor is empty.")
    size = _ELEMENT_BYTES[kind]
    _, *pitches = numbers("globalStrides(?:Raw)?", rank)  # the driver is not given the first
    if odd := [pitch for pitch in pitches if pitch % size]:
        raise LayoutError(f"A stride must be a multiple of 16 bytes, but one is {odd[0]:,}.")
    return {
        "tensor": tuple(sizes[::-1]),
        "box": tuple(box[::-1]),
        "element_bytes": size,
        "swizzle": _SWIZZLES[swizzle],
        "strides": (*(int(pitch // size) for pitch in pitches[::-1]), 1),
        "global_address": numbers("gmem_address")[0] % 1024,
        "padded": kind == _PADDED,
    }

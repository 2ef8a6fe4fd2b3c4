"""A tensor on a device mesh, in the notation of PyTorch's DTensor."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_sizes, whole_number
from layout_explorer.core.arrays import Ints, coordinates_of, read_only
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import element_number
from layout_explorer.core.nesting import json_depth
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, count, listing, named, times

MOST_DEVICES = 256
REPLICATED = "R"
PARTIAL = "P"
Region = tuple[range, ...]
_PLACEMENT = re.compile(
    r"(r|replicate|p|partial)(?:\((?:sum)?\))?|(?:s|shard)\(?(?:dim=)?(-?[0-9]{1,3})\)?"
)


@dataclass(frozen=True, eq=False, repr=False)
class Sharding(Result):
    """A tensor that is split over a mesh of devices."""

    shape: tuple[int, ...]
    """The whole tensor's sizes."""
    mesh: Ints
    """The devices' ids, as an array."""
    placements: tuple[str, ...]
    """For each axis of the mesh: "R", "P", or a split such as "S(0)"."""
    name: str
    """What messages call the tensor."""
    remarks: tuple[Finding, ...] = ()

    @cached_property
    def regions(self) -> dict[int, Region]:
        """By device id, in mesh order: the range that it holds of each dimension."""
        found = {}
        for position, device in np.ndenumerate(self.mesh):
            region = [range(size) for size in self.shape]
            for placement, index, parts in zip(
                self.placements, position, self.mesh.shape, strict=True
            ):
                if (axis := sharded_axis(placement)) is not None:  # as torch.chunk cuts it
                    chunk = -(-len(region[axis]) // parts)
                    region[axis] = region[axis][index * chunk : (index + 1) * chunk]
            found[int(device)] = tuple(region)
        return found

    def owners(self, *coordinates: int) -> list[int]:
        """The sorted ids of the devices that hold an element, or a partial sum of it."""
        point = coordinates_of(element_number(self.name, self.shape, coordinates), self.shape)
        return sorted(
            d for d, region in self.regions.items() if all(map(range.__contains__, region, point))
        )

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        sizes = [times(map(len, region)) for region in self.regions.values()]
        if len(set(sizes)) == 1:
            return self.remarks
        message = f"{self.name} is cut unevenly, as DTensor does it: into {listing(sizes, 8)}."
        found = [Finding("uneven", "note", message, "nvFuser and JAX reject uneven shards.")]
        if empty := [device for device, region in self.regions.items() if not all(region)]:
            message = f"{self.name} has an empty shard on {named('device', empty)}."
            found.append(Finding("empty_shard", "note", message))
        return (*self.remarks, *found)

    def described(self) -> str:
        return f"{', '.join(self.placements)} on {self.mesh.tolist()}"


def sharded_axis(placement: str) -> int | None:
    return int(placement[2:-1]) if placement[0] == "S" else None


def shard(
    shape: Sequence[int], mesh: Any, placements: Sequence[str] | str, name: str = "T"
) -> Sharding:
    """`mesh` is a nested list of device ids, with a placement for each of its axes.

    "R" replicates, "S(i)" shards dimension i, and "P" means that each device holds a partial sum.

    >>> shard((10,), [0, 1, 2, 3], ["S(0)"]).regions[3]
    (range(9, 10),)
    """
    sizes = checked_sizes(shape, "shape")
    devices = _checked_mesh(mesh)
    whole_number(math.prod(sizes), "The element count", most=2**62)
    words = (
        placements
        if isinstance(placements, str)
        else ",".join(map(str, np.ravel(np.array(placements, object))))
    )
    parts = re.findall(
        r"[^\s,;\[\]'\"]+",
        re.sub(
            r"\s*([(=])\s*|\s+(?=\))",
            r"\1",
            re.sub(r"^\s*\((.*)\)\s*$", r"\1", words[:1000].lower()),
        ),
    )
    if len(parts) != devices.ndim:
        raise LayoutError(
            f"The mesh has {count(devices.ndim, 'axis', 'axes')}, so it needs "
            "that many placements, "
            f"but got {brief(placements)}.",
            argument="placements",
        )
    spelt = tuple(_placement(part, sizes) for part in parts)
    return Sharding(sizes, devices, spelt, str(name), _remarks_on(mesh, devices))


def _remarks_on(mesh: Any, devices: Ints) -> tuple[Finding, ...]:
    """A bare `4` is easily meant as four devices."""
    is_bare = devices.size == 1 and str(mesh).strip().isdecimal()
    if not is_bare or (device := int(devices.item())) < 2:
        return ()
    message = f"The mesh {device} is read as one device, whose id is {device}."
    ids = list(range(device)) if device <= 8 else f"[0, 1, ..., {device - 1}]"
    hint = f"For {device} devices, write {ids}. For that one alone, write [{device}]."
    return (Finding("lone_device", "warning", message, hint),)


def _placement(text: str, shape: tuple[int, ...]) -> str:
    if not (spelt := _PLACEMENT.fullmatch(text)):
        raise LayoutError(f"A placement is R, S(i) or P, not {brief(text)}.", argument="placements")
    if spelt[1]:
        return spelt[1][0].upper()
    if not -len(shape) <= int(spelt[2]) < len(shape):
        message = f"S({spelt[2]}) names a dimension that a {times(shape)} tensor does not have."
        raise LayoutError(message, argument="placements")
    return f"S({int(spelt[2]) % len(shape)})"


def mesh_from_text(text: str) -> Any:
    """`[[0, 1], [2, 3]]` or `0, 1`; or `2x4` for consecutive ids."""
    limits.check_text(text, limits.MAX_FORMULA_CHARACTERS)
    try:
        if "x" in text.lower():
            sizes = checked_sizes(text, "mesh")
            return np.arange(whole_number(math.prod(sizes), "mesh", most=MOST_DEVICES)).reshape(
                sizes
            )
        listed = re.sub(r"(?<=[0-9\]])\s+(?=[0-9\[])", ",", text.strip())
        if json_depth(listed) > limits.MAX_JSON_DEPTH:
            raise RecursionError
        return json.loads(listed if listed.startswith("[") else f"[{listed}]")
    except (ValueError, RecursionError):
        message = (
            f"A mesh is a list such as [[0, 1], [2, 3]], or a size such as 2x4, not {brief(text)}."
        )
        raise LayoutError(message, argument="mesh") from None


def _most_items(mesh: Any, axes: int = 4) -> int:
    """How many ids a nested list holds, as far as it takes to see that they are too many."""
    if not axes or isinstance(mesh, str) or not isinstance(mesh, Sequence):
        return 1
    total = 0
    for row in itertools.islice(mesh, MOST_DEVICES + 1):
        total += max(_most_items(row, axes - 1), 1)
        if total > MOST_DEVICES:
            break
    return total


def _checked_mesh(mesh: Any) -> Ints:
    given = mesh_from_text(mesh) if isinstance(mesh, str) else mesh
    if _most_items(given) > MOST_DEVICES:
        raise LayoutError(f"A mesh has at most {MOST_DEVICES} devices.", argument="mesh")
    try:
        devices = np.array(given)
    except ValueError:
        raise LayoutError("The rows of the mesh differ in length.", argument="mesh") from None
    if (
        devices.dtype.kind not in "iu"
        or not 1 <= devices.ndim <= 3
        or not 1 <= devices.size <= MOST_DEVICES
    ):
        message = (
            f"A mesh has 1 to 3 axes and 1 to {MOST_DEVICES} whole device ids, but got "
            f"{brief(mesh)}."
        )
        raise LayoutError(message, argument="mesh")
    if devices.min() < 0 or devices.max() > limits.MAX_ID or len(np.unique(devices)) < devices.size:
        message = (
            f"Device ids must be distinct, from 0 to {limits.MAX_ID:,}, but got "
            f"{brief(devices.tolist())}."
        )
        raise LayoutError(message, argument="mesh")
    return read_only(devices.astype(np.int64))

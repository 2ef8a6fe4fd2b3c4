"""Follow one element through a launch. It is marked as unknown, so all that it reaches is too."""

from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import element_number
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine
from layout_explorer.kernels.front_ends.ptx.places import Place, Reach
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor
from layout_explorer.kernels.trace import Hop


def marked(name: str, array: Any, point: tuple[int, ...]) -> Tensor:
    if not isinstance(array, Tensor):
        raise LayoutError(f"The kernel has no array {name}.", argument="follow")
    unknown = np.zeros(array.shape, bool)
    unknown.flat[element_number(name, array.shape, [point])] = True
    return replace(array, unknown=unknown)


def note_hop(machine: Machine, place: Place, reach: Reach, doubts: Doubts, offset: int) -> None:
    launch, region = machine.launch, place.region
    if not launch.followed or doubts is None or region.space not in ("global", "shared"):
        return
    carriers = machine.full(doubts == launch.followed)
    carriers = carriers if place.span.mask is None else carriers & place.span.mask
    if not carriers.any():
        return
    key, count = (reach.spot.where, reach.verb, region.name), int(carriers.sum())
    if earlier := launch.hops.get(key):
        launch.hops[key] = earlier._replace(others=earlier.others + count)
        return
    block, thread = machine.first_of(carriers)
    element = region.element_at(place.address(machine, block, thread) + offset)
    who = machine.name_of(block, thread)
    launch.hops[key] = Hop(reach.spot.where, reach.verb, region.space, element, who, count - 1)

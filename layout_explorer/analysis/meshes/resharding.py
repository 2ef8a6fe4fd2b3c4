"""What must move between two shardings. That follows from ownership alone, on any mesh."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.meshes.nvfuser import Collective, choose
from layout_explorer.analysis.meshes.sharding import PARTIAL, Region, Sharding
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, times


class Transfer(NamedTuple):
    """A region of the whole tensor. A target adds up all that it gets, starting from zero."""

    source: int
    """The id of the device that sends it."""
    target: int
    """The id of the device that gets it."""
    region: Region
    """A range of the whole tensor along each dimension."""

    @property
    def size(self) -> int:
        """The elements in the region."""
        return math.prod(map(len, self.region))


@dataclass(frozen=True, eq=False, repr=False)
class Resharding(Result):
    """What must move, for a tensor to change from one sharding to another."""

    before: Sharding
    """The sharding that it has."""
    after: Sharding
    """The sharding that is wanted."""
    transfers: list[Transfer]
    """The regions that cross between devices."""
    kept: list[Transfer]
    """The regions that a device has already."""
    collectives: list[Collective]
    """The exchanges that nvFuser would make."""
    findings: tuple[Finding, ...]

    @property
    def moved(self) -> int:
        """The elements that cross between devices, counted once for each target."""
        return sum(transfer.size for transfer in self.transfers)


def reshard(a: Sharding, b: Sharding) -> Resharding:
    """The data that must move from `a` to `b`, and the collective that nvFuser would choose.

    >>> from layout_explorer import shard
    >>> reshard(shard((4,), [0, 1], ["R"]), shard((4,), [1, 2], ["R"])).collectives
    [Collective(kind='Broadcast', root=0, team=[1, 2, 0])]
    """
    for side in (a, b):
        if not isinstance(side, Sharding):
            raise LayoutError(f"reshard takes two results of shard(), but got {brief(side)}.")
    if a.shape != b.shape:
        raise LayoutError(f"The shapes differ: {times(a.shape)} against {times(b.shape)}.")
    collectives, findings = choose(a, b)
    planned = list(_plan(a, b, {collective.root for collective in collectives}))
    return Resharding(
        before=a,
        after=b,
        transfers=[transfer for transfer in planned if transfer.source != transfer.target],
        kept=[transfer for transfer in planned if transfer.source == transfer.target],
        collectives=collectives,
        findings=tuple(dict.fromkeys([*findings, *a.findings, *b.findings])),
    )


def _summands(sharding: Sharding) -> dict[int, dict[int, int]]:
    """For each device, its position along each partial mesh axis."""
    axes = [axis for axis, placement in enumerate(sharding.placements) if placement == PARTIAL]
    return {
        int(device): {axis: at[axis] for axis in axes}
        for at, device in np.ndenumerate(sharding.mesh)
    }


def _plan(a: Sharding, b: Sharding, roots: set[int | None]) -> Iterator[Transfer]:
    """Of several holders, a collective's root sends; failing that, the least busy one."""
    same_mesh = a.mesh.tolist() == b.mesh.tolist()
    sent = Counter[int]()
    holders = defaultdict(list)
    for device, position in _summands(a).items():
        holders[a.regions[device], tuple(position.items())].append(device)
    for target, wanted in _summands(b).items():
        for (held, summand), devices in holders.items():
            # A sum that stays pending keeps its parts; a new one is whole on its first device.
            goes_to = dict(summand) if same_mesh else {}
            region = tuple(
                range(max(x.start, y.start), min(x.stop, y.stop))
                for x, y in zip(held, b.regions[target], strict=True)
            )
            if all(region) and all(goes_to.get(axis, 0) == at for axis, at in wanted.items()):
                senders = [device for device in devices if device in roots] or devices
                source = target if target in devices else min(senders, key=sent.__getitem__)
                sent[source] += source != target
                yield Transfer(source, target, region)

"""The collective that nvFuser would choose, as read from its source of April 2026; not run."""

from collections.abc import Iterator
from typing import NamedTuple

from layout_explorer.analysis.meshes.sharding import PARTIAL, REPLICATED, Sharding, sharded_axis
from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import listing

_AXIS_NAMES = "xyz"  # counted from the mesh's last axis

# By input and output placement: on one mesh, and between two.
_CHOICES = {
    "RR": ("", "Broadcast"),
    "RS": ("Scatter", "Scatter"),
    "SR": ("Allgather", "Gather"),
    "SS": ("AllToAll", "AllToAll"),
    "PR": ("Allreduce", "Reduce"),
    "PS": ("ReduceScatter", "ReduceScatter"),
}
_ONE_DIMENSIONAL = {
    **dict.fromkeys(("Broadcast", "Reduce", "SendRecv", "AllToAll"), ("input", "output")),
    "Scatter": ("output",),
    "Gather": ("input",),
}


class Collective(NamedTuple):
    """One exchange between devices, as nvFuser would lower it."""

    kind: str
    """Such as "Allgather" or "Broadcast"."""
    root: int | None
    """The id of the device that sends or gathers, or None if there is none."""
    team: list[int]
    """The ids of the devices that take part, in order."""

    @property
    def root_position(self) -> int | None:
        """The root as nvFuser stores it: a position in the team."""
        return None if self.root is None else self.team.index(self.root)


def choose(a: Sharding, b: Sharding) -> tuple[list[Collective], list[Finding]]:
    same_mesh = a.mesh.tolist() == b.mesh.tolist()
    rank = max(a.mesh.ndim, b.mesh.ndim)
    before, after = ([*side.placements[::-1], *[REPLICATED] * rank][:rank] for side in (a, b))
    changed = [axis for axis in range(rank) if before[axis] != after[axis] or not same_mesh]
    if not changed:
        return [], []
    axis = next((axis for axis in changed if before[axis] != after[axis]), 0)
    source = before[axis]
    target = after[axis]
    if target == PARTIAL:
        return [], [_refusal(a, b, ["no collective gives partial sums"], "Make the output R or S.")]
    kind = (
        "SendRecv"
        if source == target != REPLICATED
        else _CHOICES[source[0] + target[0]][not same_mesh]
    )
    rules = list(_broken_rules(kind, a, b, same_mesh))
    if len(changed) > 1:
        names = listing([_AXIS_NAMES[axis] for axis in changed])
        why = "" if same_mesh else ", as all do between different meshes"
        rules.append(f"only one mesh axis may change at a time, but {names} do{why}")
    if rules:
        way_out = "Change one axis at a time, on one mesh."
        if not same_mesh:
            flatten = "Flatten the meshes to 1-D, or reshard on one mesh first."
            way_out = flatten if rank > 1 else "Reshard on one mesh first, and then move it."
        return [], [_refusal(a, b, rules, way_out)]
    return list(_collectives(kind, a, b)), list(_cautions(kind, a, b, axis, source, target))


def _broken_rules(kind: str, a: Sharding, b: Sharding, same_mesh: bool) -> Iterator[str]:
    ranks = {"input": a.mesh.ndim, "output": b.mesh.ndim}
    if roles := [role for role in _ONE_DIMENSIONAL.get(kind, ()) if ranks[role] != 1]:
        yield f"{kind} needs a 1-D mesh (rank 1) for its {listing(roles)}"
    if kind in ("AllToAll", "ReduceScatter") and not same_mesh:
        yield f"{kind} needs the same mesh on both sides"
    if kind == "SendRecv" and a.mesh.size != b.mesh.size:
        yield "SendRecv needs meshes of equal size"
    if kind == "Scatter" and not a.regions.keys() & b.regions.keys():
        yield "Scatter needs a device that is in both meshes, as its root"


def _refusal(a: Sharding, b: Sharding, rules: list[str], hint: str) -> Finding:
    sides = " ".join(
        f"The {role}, {side.name}, is {', '.join(side.placements)} on mesh {side.mesh.tolist()}, "
        f"of rank {side.mesh.ndim}."
        for role, side in (("input (sender)", a), ("output (receiver)", b))
    )
    return Finding(
        "nvfuser_refuses", "error", f"nvFuser would refuse: {'; and '.join(rules)}. {sides}", hint
    )


def _collectives(kind: str, a: Sharding, b: Sharding) -> Iterator[Collective]:
    senders = list(a.regions)
    receivers = list(b.regions)

    def rooted(root: int, others: list[int]) -> Collective:
        return Collective(kind, root, others if root in others else [*others, root])

    if kind == "Broadcast":
        yield rooted(senders[0], receivers)
    elif kind == "Scatter":
        yield rooted(next(device for device in senders if device in receivers), receivers)
    elif kind in ("Gather", "Reduce"):
        yield from (rooted(receiver, senders) for receiver in receivers)
    elif kind == "SendRecv":
        yield from (Collective(kind, s, [s, r]) for s, r in zip(senders, receivers, strict=True))
    else:
        yield from (
            Collective(kind, None, team) for team in a.mesh.reshape(-1, a.mesh.shape[-1]).tolist()
        )


def _cautions(
    kind: str, a: Sharding, b: Sharding, axis: int, source: str, target: str
) -> Iterator[Finding]:
    if axis:
        yield Finding(
            "team_axis",
            "warning",
            f"Mesh axis {_AXIS_NAMES[axis]} changes, but nvFuser's source appears "
            "always to take the "
            "team along x, the last axis. Those teams would not move the data shown.",
            "Make the axis that changes the mesh's last.",
        )
    side, dimension = (a, sharded_axis(source)) if "ather" in kind else (b, sharded_axis(target))
    local = next(iter(side.regions.values()))
    if ("ather" in kind or "Scatter" in kind) and any(
        len(part) > 1 for part in local[: dimension or 0]
    ):
        message = (
            f"{kind} needs dimension {dimension} outermost in memory, which in row-major "
            "order it is not."
        )
        yield Finding("not_outermost", "note", message, "Expect a permuting copy beside it.")

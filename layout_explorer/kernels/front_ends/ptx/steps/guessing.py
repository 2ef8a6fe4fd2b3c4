"""A branch on a value that is not known. Its threads go straight to where its ways join, and all
that either way could have written becomes unknown.
"""

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.flow import is_across_lanes, is_barrier, written_by
from layout_explorer.kernels.front_ends.ptx.launch import Spot
from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.program import Node
from layout_explorer.kernels.front_ends.ptx.steps.spoiling import spoiler
from layout_explorer.kernels.trace import Doubt
from layout_explorer.notations.ptx.model import Address, Instruction

_WAYS = {"ld": "load", "ldu": "load", "ldmatrix": "load", "st": "store", "stmatrix": "store"}
_WAYS |= {"atom": "atomic", "red": "atomic"}
_UNCHECKED = (
    "Some threads could not be followed through a barrier, so no later race was looked for."
)


def _between(node: Node) -> tuple[set[Node], Node | None]:
    """The nodes that may run after it, before one that must."""
    inside: set[Node] = set()
    front = set(node.onward)
    while nodes := [each for each in front if each]:
        if len(front) == 1 and not nodes[0].stretch.loop:
            return inside, nodes[0]
        first = min(nodes, key=lambda each: each.order)
        inside.add(first)
        front.remove(first)
        front |= set(first.onward) - inside
        for stretch in first.stretch.loop:  # all of the loop may run again, and leave by any way
            member = first.instance.nodes[stretch]
            inside.add(member)
            front |= set(member.onward)
        front -= inside
    return inside, None


def _kind_of(instruction: Instruction) -> str:
    """Empty for one that touches no memory that is counted."""
    has_address = any(isinstance(each, Address) for each in instruction.operands)
    if ".param" in instruction.opcode or ".const" in instruction.opcode:
        return ""
    if not has_address:
        return "other" if instruction.stem == "call" else ""
    space = next((x for x in ("shared", "local") if x in instruction.opcode), "global")
    return f"{space}_{_WAYS[instruction.stem]}" if instruction.stem in _WAYS else "other"


def skip_to_join(machine: Machine, node: Node, spot: Spot, doubts: Values) -> Node | None:
    launch, reason = machine.launch, int(doubts.max())
    if ("between", node) not in machine.notes:
        machine.notes["between", node] = _between(node)
    inside, join = machine.notes["between", node]
    why = f"Whether it runs depends on {launch.reasons[reason]}, at {spot.where}."
    kept, machine.keep = machine.keep, doubts != 0
    last = node.stretch.last
    skipped = [(each, each.stretch.instructions) for each in inside]
    for each, instructions in [*skipped, (node, [last] if last else [])]:
        spoiler(each.instance, instructions)(machine, reason)
        for instruction in instructions:
            if kind := _kind_of(instruction):
                site = launch.site(each.instance.spot(instruction), kind, "", None, 0)
                launch.emit(Doubt(site, why, hides_visits=True))
            for name in written_by(instruction):
                if name.text not in each.instance.flow.short_lived:
                    slot = each.instance.slot_of(name)
                    machine.put(slot, machine.values.get(slot, np.zeros((1, 1), np.uint64)), doubts)
            if launch.checks_hazards and (is_barrier(instruction) or is_across_lanes(instruction)):
                launch.checks_hazards = False
                launch.emit(Finding("hazards_unchecked", "warning", _UNCHECKED, lines=(spot.line,)))
    machine.keep = kept
    joined: Node | None = join
    return joined

"""Where we cannot say what was written, all that may have been becomes unknown."""

from collections.abc import Callable, Iterable, Iterator

from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.memory import Region
from layout_explorer.kernels.front_ends.ptx.origins import origins, target_of
from layout_explorer.kernels.front_ends.ptx.program import Instance
from layout_explorer.notations.ptx.model import Instruction, names_in

_WRITTEN = ("shared", "global", "local")


def spoiler(
    instance: Instance, instructions: Iterable[Instruction]
) -> Callable[[Machine, int], None]:
    writers = [each for each in instructions if target_of(each) or each.stem == "call"]

    def spoil(machine: Machine, reason: int) -> None:
        if (spoil, reason, machine.changes) == machine.notes.get("spoilt"):
            return
        for region in {region for each in writers for region in _targets(instance, each)}:
            first = region.start - region.origin
            doubts = machine.storage(region).doubts_to_change()
            doubts[slice(first, first + region.size) if region.storage else slice(None)] = reason
        machine.notes["spoilt"] = (spoil, reason, machine.changes)

    return spoil


def _targets(instance: Instance, instruction: Instruction) -> Iterator[Region]:
    memory = instance.program.memory
    target = target_of(instruction)
    if target is None:  # a call: its own parameters, and whatever a pointer among them leads to
        named = [x.text for x in names_in(*instruction.operands)]
        yield from (instance.region_of(x) for x in named if x in instance.function.variables)
        if "vprintf" not in named:
            yield from (x for space in _WRITTEN for x in memory.of_space(space) if x.is_writable)
        return
    if ".param" in instruction.opcode:
        return
    words = [word.partition("::")[0] for word in instruction.opcode.split(".")]
    spaces = [word for word in words if word in _WRITTEN][:1] or _WRITTEN
    possible = [region for space in spaces for region in memory.of_space(space)]
    sources = origins(instance.function, names_in(target.base))
    own = {region for name in sources for region in instance.led_to_by(name)}
    yield from [x for x in possible if x in own] or [x for x in possible if x.is_writable]

"""Which of a kernel's parameters a pointer may have come from, as far as its code shows."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from layout_explorer.kernels.front_ends.ptx.flow import read_by, written_by
from layout_explorer.notations.ptx.model import Address, Function, Instruction, Name, names_in

_ONLY_READ = ("ld", "ldu", "ldmatrix", "prefetch", "prefetchu", "fence", "createpolicy")


@lru_cache(maxsize=16)
def _sources(function: Function) -> dict[str, set[str]]:
    """What is loaded is data, and no longer the pointer that it was loaded through."""
    sources: dict[str, set[str]] = defaultdict(set)
    for each in function.body:
        is_data = each.stem in ("ld", "ldu", "atom") and ".param" not in each.opcode
        for name in () if is_data else written_by(each):
            sources[name.text] |= {source.text for source in read_by(each) if source.bits != 1}
    return sources


def origins(function: Function, names: Iterable[Name]) -> set[str]:
    sources = _sources(function)
    seen = {name.text for name in names}
    waiting = list(seen)
    while waiting:
        fresh = sources.get(waiting.pop(), set()) - seen
        seen |= fresh
        waiting += fresh
    return seen


def target_of(instruction: Instruction) -> Address | None:
    """The address that it may write through."""
    if instruction.stem in _ONLY_READ or instruction.opcode.startswith("wmma.load"):
        return None
    return next((each for each in instruction.operands if isinstance(each, Address)), None)


def written_origins(function: Function) -> set[str]:
    """A pointer that is stored, or passed to a function, may be written through later."""
    names: list[Name] = []
    for each in function.body:
        if target := target_of(each):
            others = (x for x in each.operands if not isinstance(x, Address))
            names += [*names_in(target.base), *(x for x in names_in(*others) if x.bits == 64)]
    return origins(function, names)

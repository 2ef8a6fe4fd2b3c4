"""Where Triton's releases give one access different widths. A dump names no release."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from layout_explorer.analysis.access.ops import WIDEST
from layout_explorer.core.arch import compute_capability
from layout_explorer.kernels.front_ends.triton.proofs import UNTIL_3_3, Proof, prove
from layout_explorer.notations.triton.ir.model import LATEST, OLD_DIALECT, UNNAMED, Module, Value

_WORD = 4


class Release(NamedTuple):
    """The widths are the most bytes that a lane moves in one instruction."""

    name: str
    proofs: Mapping[Value, Proof]
    widest: int
    widest_float_add: int


def possible_releases(
    module: Module, sources: Mapping[Value, list[Value]], wanted: Collection[Value], arch: str
) -> list[Release]:
    """Those that could have printed the dump, as far as they differ. The newest is first."""
    capability = compute_capability(arch)
    float_add = WIDEST if capability >= 90 else _WORD
    if module.era == OLD_DIALECT:
        proofs = prove(module, sources, wanted, UNTIL_3_3)
        return [Release("3.2", proofs, WIDEST, float_add), Release("3.1", proofs, WIDEST, _WORD)]
    proofs = prove(module, sources, wanted)
    if module.era == UNNAMED:
        older = prove(module, sources, wanted, UNTIL_3_3)
        return [Release("3.4", proofs, WIDEST, float_add), Release("3.3", older, WIDEST, float_add)]
    widest = 2 * WIDEST if module.era == LATEST and capability >= 100 else WIDEST
    return [Release(module.era, proofs, widest, float_add)]

"""Copies that each waste in one way. Their formulas read the same in C and in Python."""

from typing import NamedTuple

THREADS = 256
STAGED = 1024  # floats
_IN_ORDER = f"k * {THREADS} + t"


class Copy(NamedTuple):
    """Thread `t` of a block moves `values` elements of `size` bytes, of which `k` is one.

    `load` and `store` place it within the block's own part of each array, which is `spread` times
    as long as the block needs. With `ways`, it is read from shared memory `rereads` times between.
    """

    values: int = 4
    size: int = 4
    load: str = _IN_ORDER
    store: str = _IN_ORDER
    spread: int = 1
    ways: int = 0
    rereads: int = 1

    @property
    def mended(self) -> "Copy":
        return Copy(self.values, self.size, ways=min(self.ways, 1), rereads=self.rereads)

    def span(self, formula: str) -> int:
        return self.values * THREADS * (1 if formula == _IN_ORDER else self.spread)

    @property
    def in_shared(self) -> str:
        spaced = f"({_IN_ORDER}) * {self.ways}"
        return f"{spaced} % {STAGED} + {spaced} // {STAGED}"


def _both_ways(name, formula, **traits):
    return {f"{side}: {name}": Copy(**traits, **{side: formula}) for side in ("load", "store")}


def wasteful_copies():
    cases = {}
    runs = [(n, 4) for n in (2, 3, 4, 8, 9, 16, 32, 33)] + [(8, 2), (16, 2), (2, 16), (8, 16)]
    for values, size in runs:
        name = f"{values} neighbours of {size} bytes, one at a time"
        cases |= _both_ways(name, f"t * {values} + k", values=values, size=size)
    for stride in (2, 4, 8):
        cases |= _both_ways(f"a stride of {stride}", f"({_IN_ORDER}) * {stride}", spread=stride)
    cases |= _both_ways("one float off a sector", f"{_IN_ORDER} + 1")
    for ways in (2, 4, 8, 16, 32):
        cases[f"shared, read once: {ways} ways"] = Copy(ways=ways)
        cases[f"shared, read 32 times: {ways} ways"] = Copy(ways=ways, rereads=32)
    return cases

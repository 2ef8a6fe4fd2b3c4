"""What is known when a launch is over."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import count
from layout_explorer.kernels.front_ends.ptx.arguments import Afterwards, Arguments, Key
from layout_explorer.kernels.front_ends.ptx.launch import Launch
from layout_explorer.kernels.trace import Masked, Results


def endings(
    launch: Launch, arguments: Arguments, blocks: int, is_finished: bool, is_one: bool
) -> Iterator[Results | Finding]:
    """`is_one` if the user asked for one block alone."""
    total = math.prod(launch.grid)
    if blocks < total and not is_one:
        message = (
            f"The launch is over the budget, so only {blocks:,} of its {total:,} blocks were run: "
            "the first, the middle and the last ones. Its totals are estimates from those."
        )
        yield Finding(
            "estimated", "warning", message, "Use smaller sizes for exact counts and outputs."
        )
    arrays = dict(arguments.afterwards())
    is_whole = blocks == total and is_finished
    for each in arrays.values() if is_whole else ():
        doubts = each.doubts() if each.region.is_writable and each.region.is_given else None
        if doubts is not None and doubts.any():
            unknown = count(int(np.count_nonzero(doubts)), "value")
            summary = f"After the launch, {each.region.name} has {unknown} that cannot be known."
            cause = f"The cause is {launch.reasons[doubts.max()]}."
            yield Finding.in_parts("unknown_outputs", "warning", summary, cause)
    scale = 1 if is_one else total / blocks
    yield Results(Outputs(arrays, is_whole), Outputs(arrays, True), "".join(launch.printed), scale)


class Outputs(Mapping[Key, Masked]):
    """Each is made when it is first asked for. Unless the run `is_whole`, none that it may write
    is known.
    """

    def __init__(self, arrays: dict[Key, Afterwards], is_whole: bool) -> None:
        self.arrays = arrays
        self.is_whole = is_whole
        self._made: dict[Key, Masked] = {}

    def __getitem__(self, key: Key) -> Masked:
        own = self.arrays[key]
        if key not in self._made:
            self._made[key] = own.array()
            if own.region.is_writable and not self.is_whole:
                self._made[key].mask = True
        return self._made[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    def __repr__(self) -> str:
        return repr(dict(self))

"""What is known when a launch is over."""

import math
from collections.abc import Iterator

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import count
from layout_explorer.kernels.front_ends.ptx.arguments import Arguments
from layout_explorer.kernels.front_ends.ptx.launch import Launch
from layout_explorer.kernels.trace import Results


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
    outputs, so_far = {}, {}
    for key, region, array, reason in arguments.outputs():
        outputs[key] = so_far[key] = array
        if region.is_writable and (blocks < total or not is_finished):
            outputs[key] = np.ma.MaskedArray(array.data, np.broadcast_to(True, array.shape))
        elif reason:
            unknown = count(array.size - array.count(), "value")
            summary = f"After the launch, {region.name} has {unknown} that cannot be known."
            cause = f"They depend on {launch.reasons[reason]}."
            if region.is_given:
                yield Finding.in_parts("unknown_outputs", "warning", summary, cause)
    yield Results(outputs, so_far, "".join(launch.printed), 1 if is_one else total / blocks)

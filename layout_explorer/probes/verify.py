"""Run every check that a card supports."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from layout_explorer.probes import banks, descriptors, instructions, sectors, threads, tma
from layout_explorer.probes.device import Check, Device

BLIND_SPOT = (
    "A permutation applied alike to two operands (K in A and B, M in A and C, N in B and C) leaves "
    "the product unchanged, so these checks cannot see one."
)
AGREES, DISAGREES, NOT_RUN = VERDICTS = ("agrees", "DISAGREES", "not run")


class Outcome(NamedTuple):
    """`observed` is the GPU's answer, or the reason why the check was not run."""

    check: Check
    verdict: str
    observed: Any


def all_checks(seed: int) -> list[Check]:
    return [
        *instructions.checks(seed),
        *threads.checks(),
        *banks.checks(seed),
        *sectors.checks(seed),
        *tma.checks(seed),
        *descriptors.checks(seed),
    ]


def run(device: Device, checks: Sequence[Check]) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor()
    try:
        sources = dict.fromkeys(check.source for check in checks if device.supports(check))
        binaries = {source: pool.submit(device.compile, source) for source in sources}
        for check in checks:
            if not device.supports(check):
                yield Outcome(check, NOT_RUN, f"needs sm_{check.since}")
            elif error := binaries[check.source].exception():
                yield Outcome(check, NOT_RUN, f"did not compile: {str(error)[:200]}")
            else:
                observed = check.observe(device.launcher(binaries[check.source].result()))
                yield Outcome(check, AGREES if check.agrees(observed) else DISAGREES, observed)
    finally:
        pool.shutdown(cancel_futures=True)

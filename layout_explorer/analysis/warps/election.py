"""TileLang's `shuffle_elect`: the leaders that are intended, and those that the GPU elects."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from layout_explorer.analysis.warps.indices import Block
from layout_explorer.core.arguments import one_of, whole_number
from layout_explorer.core.finding import Finding, LayoutError, Severity
from layout_explorer.core.result import Result
from layout_explorer.core.target import NVIDIA, Target
from layout_explorer.core.wording import brief, count, listing, named, span

LOWERINGS = ("current", "original")
_FIRST_ARCH = 90  # where elect.sync arrived


class Group(NamedTuple):
    """Threads that should have one leader between them, and the leaders that they get."""

    threads: range
    """The range of its threads."""
    leaders: list[int]
    """Those of its threads that are elected."""

    @property
    def verdict(self) -> str:
        """ "none", "one" or "several", by its number of leaders."""
        return ("none", "one", "several")[min(len(self.leaders), 2)]


@dataclass(frozen=True, repr=False)
class Election(Result):
    """The threads that `shuffle_elect` picks, beside those that it was meant to."""

    block: Block
    """The block's sizes along x, y and z."""
    thread_extent: int
    """The threads in a group. With 0, the group is the block."""
    lowering: str
    """Which of TileLang's lowerings was followed."""
    warp_size: int
    """The lanes in a warp."""
    defined: bool
    """Whether the lowering exists and has a defined result. If not, `elected` is empty."""
    elected: list[int]
    """The threads for which it is true."""
    intended: list[int]
    """The first thread of each group."""
    findings: tuple[Finding, ...] = ()
    arch: str = "sm90"

    @property
    def arch_can_elect(self) -> bool:
        return _capability(self.arch) >= _FIRST_ARCH

    @property
    def groups(self) -> list[Group]:
        """Each run of `thread_extent` threads, with the leaders that it gets."""
        size = self.block.size
        extent = self.thread_extent or self.block.size
        spans = (range(first, min(first + extent, size)) for first in self.intended)
        return [Group(threads, [t for t in self.elected if t in threads]) for threads in spans]


def shuffle_elect(
    block: int | Sequence[int],
    thread_extent: int,
    lowering: str = "current",
    warp_size: int = NVIDIA.warp_size,
    *,
    arch: str = "sm90",
) -> Election:
    """Who leads each group of `thread_extent` threads; 0 means the whole block.

    `lowering` is "current", which was measured on an H100, or "original", read from its source.

    >>> election = shuffle_elect(192, 48)
    >>> election.intended, election.elected
    ([0, 48, 96, 144], [0, 64, 128])
    """
    shape = Block.of(block)
    lanes = Target(warp_size).warp_size
    extent = whole_number(thread_extent, "thread_extent", least=0)
    one_of(lowering, LOWERINGS, "lowering")
    obstacle = _obstacle(extent, lowering, lanes, arch)
    election = Election(
        block=shape,
        thread_extent=extent,
        lowering=lowering,
        warp_size=lanes,
        defined=obstacle is None,
        elected=[] if obstacle else _leaders(shape, extent, lowering),
        intended=list(range(0, shape.size, extent or shape.size)),
        arch=arch,
    )
    causes = [obstacle] if obstacle else _causes(election)
    return replace(election, findings=(*causes, *_partial_group(election)))


def _warps_apart(extent: int, lowering: str) -> int:
    return -(-extent // NVIDIA.warp_size) if lowering == "current" else extent // NVIDIA.warp_size


def _leaders(block: Block, extent: int, lowering: str) -> list[int]:
    """Lane 0 of each hardware warp that passes a test on `threadIdx.x // 32` alone."""
    seen = {t: t % block.x // NVIDIA.warp_size for t in range(0, block.size, NVIDIA.warp_size)}
    apart = _warps_apart(extent, lowering)
    return [thread for thread, warp in seen.items() if (warp % apart if extent else warp) == 0]


def _capability(arch: str) -> int:
    if not (spelt := re.fullmatch(r"sm_?([0-9]{2,3})[af]?", str(arch).lower())):
        raise LayoutError(f"arch must be like 'sm90', but it is {brief(arch)}.", argument="arch")
    return int(spelt[1])


def _obstacle(extent: int, lowering: str, warp_size: int, arch: str) -> Finding | None:
    capability = _capability(arch)
    by_hand = f"Test the linear thread id instead: {f't % {extent}' if extent else 't'} == 0."
    if warp_size != NVIDIA.warp_size:
        message = (
            f"shuffle_elect has no lowering for {warp_size}-lane warps: the CUDA helper has "
            f"{NVIDIA.warp_size} built in, and we know of no HIP version. Only the intent is shown."
        )
        return Finding("no_lowering", "error", message, by_hand)
    if capability < _FIRST_ARCH:
        message = (
            f"shuffle_elect has no lowering for {arch}: it needs elect.sync, from sm_{_FIRST_ARCH} "
            "on, and does not compile before. Only the intent is shown."
        )
        return Finding("no_lowering", "error", message, by_hand)
    if extent and not _warps_apart(extent, lowering):
        return Finding(
            "modulo_by_zero",
            "error",
            f"The original lowering tests warp % ({extent} // {NVIDIA.warp_size}), a modulo by "
            "zero. The result is undefined, and nobody may be elected.",
            "Update TileLang, whose current lowering rounds up, or use extent 0.",
        )
    return None


def _causes(election: Election) -> Iterator[Finding]:
    block = election.block
    extent = election.thread_extent
    lowering = election.lowering
    if election.elected == election.intended:
        return
    severity, outcome = _outcome(election)
    witnesses = tuple(sorted({*election.elected} ^ {*election.intended}))
    if_flat = _leaders(Block(block.size), extent, lowering)
    if if_flat != election.intended:
        lanes = NVIDIA.warp_size
        yield Finding(
            "extent_not_warp_multiple",
            severity,
            f"Extent {extent} is not a multiple of {lanes}, so the {lowering} lowering acts as if "
            f"it were {_warps_apart(extent, lowering) * lanes}. {outcome}",
            f"Use a multiple of {lanes}, or test t % {extent} == 0 yourself.",
            threads=witnesses,
        )
    if if_flat != election.elected:
        yield Finding(
            "multi_dimensional_block",
            severity,
            f"The election reads threadIdx.x alone, which restarts every {block.x} threads in "
            f"block {block}. {outcome}",
            f"Launch a 1-D block of {block.size} threads, or test the linear thread id yourself.",
            threads=witnesses,
        )


def _outcome(election: Election) -> tuple[Severity, str]:
    for number, group in enumerate(election.groups):
        if group.verdict != "one":
            threads = span(group.threads[0], group.threads[-1])
            leaders = f"{len(group.leaders)} leaders: {listing(group.leaders)}"
            gets = leaders if group.leaders else "no leader"
            return "error", f"Group {number} (threads {threads}) gets {gets}."
    return "warning", (
        f"Each group still has one leader, but {named('thread', election.elected)} lead, "
        f"not {listing(election.intended)}."
    )


def _partial_group(election: Election) -> Iterator[Finding]:
    last = election.groups[-1]
    extent = election.thread_extent
    if len(last.threads) < extent:
        yield Finding(
            "partial_group",
            "note",
            f"The last group is partial: it has {count(len(last.threads), 'thread')} of {extent}.",
            "Allow for it wherever a full group is assumed, as in a barrier's arrival count.",
            threads=tuple(last.threads),
        )

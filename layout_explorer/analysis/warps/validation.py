"""Check the indices or the election that a user's own kernel produced, and name the mistake."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from layout_explorer.analysis.warps.election import Election, shuffle_elect
from layout_explorer.analysis.warps.indices import INDEX_COLUMNS, Block, index_columns
from layout_explorer.core.arguments import one_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.result import Result
from layout_explorer.core.target import NVIDIA, WARP_SIZES, Target
from layout_explorer.core.wording import count, listing, named
from layout_explorer.notations.tables.columns import ELECTION
from layout_explorer.notations.tables.thread_values import read_thread_values

KINDS = (*INDEX_COLUMNS, ELECTION)
_NO_KNOWN_CAUSE = (
    "No known mistake explains them all. Check the block, and the order of the values."
)


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """A kernel's table of per-thread values, beside the right one."""

    block: Block
    """The block's sizes along x, y and z."""
    warp_size: int
    """The lanes in a warp."""
    given: Mapping[str, Ints]
    """The table's values, likewise."""
    expected: Mapping[str, Ints]
    """The right values, as an array for each kind that was checked."""
    mismatches: list[int]
    """The threads that have a wrong value."""
    findings: tuple[Finding, ...]
    warps_per_group: int
    election: Election | None  # the one that a column of flags was judged against

    @property
    def complete(self) -> bool:
        """Whether every column and line of the table was checked."""
        return all(finding.code != "unchecked" for finding in self.findings)


def validate_table(
    table: Any,
    block: int | Sequence[int],
    kind: str | None = None,
    warp_size: int = NVIDIA.warp_size,
    warps_per_group: int = NVIDIA.warps_per_group,
    thread_extent: int | None = None,
    *,
    lowering: str = "current",
    arch: str = "sm90",
) -> Validation:
    """Check one value for each thread: a sequence, an array, a dict of columns, or text.

    `kind` is a column of `warp_table` or "shuffle_elect"; a header row makes it unnecessary.
    An election is right if the warps that the lowering picks each have exactly one
    leader, whichever lane.

    >>> validate_table("[0, 1, 2, 2]", 4, "lane_idx").mismatches
    [3]
    """
    shape = Block.of(block)
    target = Target(warp_size, warps_per_group)
    if kind is not None:
        one_of(kind, KINDS, "kind")
    given, skipped = read_thread_values(table, kind, shape)
    if ELECTION in given and thread_extent is None and kind not in (None, ELECTION):
        del given[ELECTION]
        skipped.append("the election, which needs thread_extent")
    indices = {name: values for name, values in given.items() if name != ELECTION}
    right = index_columns(np.arange(shape.size), target)
    expected = {name: right[name] for name in indices}
    findings = list(_index_findings(indices, expected, shape, target))
    if skipped:
        message = f"Not checked: {'; '.join(skipped)}."
        findings.append(Finding("unchecked", "warning", message, f"Known names: {listing(KINDS)}."))
    election = None
    if ELECTION in given:
        if thread_extent is None:
            message = "Checking an election needs the thread_extent that the kernel passed."
            raise LayoutError(message, argument="thread_extent")
        election = shuffle_elect(shape, thread_extent, lowering, target.warp_size, arch=arch)
        flags = _checked_flags(given[ELECTION])
        expected[ELECTION] = _nearest_right_election(flags, election)
        findings += _election_findings(flags, expected[ELECTION], election)
    wrong = np.any([given[name] != values for name, values in expected.items()], axis=0)
    mismatches = np.flatnonzero(wrong).tolist()
    return Validation(
        shape,
        target.warp_size,
        given,
        expected,
        mismatches,
        tuple(findings),
        target.warps_per_group,
        election,
    )


def _index_findings(
    given: Mapping[str, Ints], expected: Mapping[str, Ints], block: Block, target: Target
) -> Iterator[Finding]:
    explaining = (
        cause
        for cause, columns in _known_mistakes(block, target, list(given))
        if all(np.array_equal(values, columns[name]) for name, values in given.items())
    )
    cause = next(explaining, None)
    for name, values in given.items():
        if wrong := np.flatnonzero(values != expected[name]).tolist():
            yield Finding(
                "mismatch",
                "error",
                f"{name} is wrong for {len(wrong):,} of {count(block.size, 'thread')}: thread "
                f"{wrong[0]} has {values[wrong[0]]}, but should have {expected[name][wrong[0]]}."
                + (f" Likely cause: {cause}." if cause else ""),
                "Correct the kernel, or the settings here." if cause else _NO_KNOWN_CAUSE,
                threads=tuple(wrong),
            )


def _known_mistakes(
    block: Block, target: Target, kinds: list[str]
) -> Iterator[tuple[str, Mapping[str, Ints]]]:
    """Each mistake with the table that it gives, single mistakes before combined ones."""
    linear = np.arange(block.size)
    sources = {"": linear, "threadIdx.x alone was used, not the linear thread id": linear % block.x}
    sizes = {"": target.warp_size} | {
        f"a warp size of {size} was used, not {target.warp_size}": size for size in WARP_SIZES
    }
    groups = {"": target.warps_per_group} | {
        f"{count(size, 'warp')} per group {'was' if size == 1 else 'were'} used, "
        f"not {target.warps_per_group}": size
        for size in range(1, -(-block.size // target.warp_size))
    }
    combinations = itertools.product(groups, sources, sizes)
    for group, source, size in sorted(combinations, key=lambda causes: sum(map(bool, causes))):
        columns = index_columns(sources[source], Target(sizes[size], groups[group]))
        yield ", and ".join(filter(None, (source, size, group))), columns
    if len(kinds) == 1:
        for name, values in {**index_columns(linear, target), "the thread id": linear}.items():
            yield f"these are the values of {name}", {kinds[0]: values}


def _checked_flags(values: Ints) -> Ints:
    if len(odd := np.flatnonzero((values != 0) & (values != 1))):
        raise LayoutError(
            f"An election table holds 1 for a leader and 0 for the others, but thread {odd[0]} "
            f"has {values[odd[0]]}.",
            argument="table",
        )
    return values


def _leading_warps(election: Election) -> list[int]:
    leaders = election.elected if election.defined else election.intended
    return sorted({thread // election.warp_size for thread in leaders})


def _nearest_right_election(flags: Ints, election: Election) -> Ints:
    """One leader in each leading warp: the table's first there, or else lane 0."""
    nearest = np.zeros_like(flags)
    for warp in _leading_warps(election):
        first = warp * election.warp_size
        nearest[first + np.argmax(flags[first : first + election.warp_size])] = 1
    return nearest


def _election_findings(flags: Ints, nearest: Ints, election: Election) -> Iterator[Finding]:
    wrong = np.flatnonzero(flags != nearest).tolist()
    if not election.defined:
        yield replace(election.findings[0], severity="warning")
    if not wrong:
        for finding in election.findings:
            if election.defined and finding.severity != "note":
                message = f"The table is what the GPU does, not what is intended. {finding.message}"
                yield replace(finding, severity="warning", message=message)
        return
    leaders = np.flatnonzero(flags)
    warp = wrong[0] // election.warp_size
    inside = leaders[leaders // election.warp_size == warp].tolist()
    cause = _election_cause(leaders, election)
    yield Finding(
        "mismatch",
        "error",
        f"Warp {warp} should have {'one' if warp in _leading_warps(election) else 'no'} leader, "
        f"but has {named('thread', inside) if inside else 'none'}. Leaders belong in "
        f"{named('warp', _leading_warps(election))}; wrong threads: {listing(wrong)}."
        + (f" Likely cause: {cause}." if cause else ""),
        "Correct the kernel, or the settings here." if cause else _NO_KNOWN_CAUSE,
        threads=tuple(wrong),
    )


def _election_cause(leaders: Ints, election: Election) -> str | None:
    block = election.block
    extent = election.thread_extent
    lanes = election.warp_size
    period = extent or block.size
    exact = {
        "the kernel tests the linear thread id itself, which gives the intended leaders "
        "rather than those of shuffle_elect": election.intended,
        "threadIdx.x alone was tested, not the linear thread id": [
            thread for thread in range(block.size) if thread % block.x % period == 0
        ],
    }
    for cause, threads in exact.items():
        if leaders.tolist() == threads:
            return cause
    original = shuffle_elect(block, extent, "original", lanes)
    if election.defined and not original.defined and not len(leaders):
        return "the original lowering, which takes a modulo by zero at this extent"
    others = {
        "the original lowering, which rounds the extent down": original,
        "the current lowering, which rounds the extent up": shuffle_elect(
            block, extent, warp_size=lanes
        ),
    } | {
        f"another group size, extent {other}": shuffle_elect(block, other, warp_size=lanes)
        for other in range(0, block.size, lanes)
    }
    warps = (leaders // lanes).tolist()
    return next((cause for cause, other in others.items() if _leading_warps(other) == warps), None)

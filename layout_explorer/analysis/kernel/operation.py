"""One operation of a kernel, with its counts for one program."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.analysis.compare.levels import LEVELS
from layout_explorer.core.layouts.fragment import Fragment

IR = "<ir>"  # the file of an operation that has no source position
CONFLICT = "conflict"  # the kind of a line that keeps a kernel from compiling
ACCESSES = ("global_load", "global_store", "global_atomic", "shared_load", "shared_store")
VERDICTS = [level.verdict for level in LEVELS]
_COUNTS = ("executions", "requests", "sectors", "wavefronts", "ideal")


class Detail(NamedTuple):
    """One execution in full, the worst that was seen; and the same with the fix, if one is known.

    `partners` are the other accesses to the same shared buffer.
    """

    result: Coalescing | BankConflicts | Comparison | Fragment | None = None
    fixed: Coalescing | BankConflicts | None = None
    account: str = ""
    advice: str = ""
    spellings: Callable[[], dict[str, str]] = dict
    partners: tuple[BankConflicts, ...] = ()


class Sample(NamedTuple):
    """The cost and the ideal of those executions whose addresses were known."""

    cost: int = 0
    ideal: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """A count that cannot be known is None, and `reason` says why. So is one that does not apply.

    `executions` is how often the program reaches it, and `requests` counts warp instructions.
    `width` is the bytes that a lane moves, or addresses, in one `instruction`.
    """

    kind: str
    name: str
    file: str
    line: int
    column: int
    ir_lines: tuple[int, ...]
    executions: int | None
    callers: tuple[int, ...] = ()  # for a line of a helper function: the lines that led there
    buffer: str = ""
    instruction: str = ""
    width: int | None = None
    requests: int | None = None
    sectors: int | None = None
    wavefronts: int | None = None
    ideal: int | None = None
    verdict: str | None = None
    reason: str | None = None
    sample: Sample = field(default_factory=Sample)
    detail: Callable[[], Detail] = Detail

    @property
    def cost(self) -> int | None:
        return self.wavefronts if self.sectors is None else self.sectors

    @property
    def unit(self) -> str:
        return "sector" if self.kind.startswith("global") else "wavefront"

    @property
    def ratio(self) -> float | None:
        """Cost over ideal. Where the totals are unknown, it is of the executions that are known."""
        return self.sample.cost / self.sample.ideal if self.sample.ideal else None

    @property
    def is_unknown(self) -> bool:
        """Whether it touches memory in a way that was not counted."""
        return self.kind in (*ACCESSES, "other") and self.cost is None and self.executions != 0

    @property
    def is_idle(self) -> bool:
        """Whether it is never reached, or is wholly masked off."""
        return self.executions == 0 or self.requests == 0

    @property
    def place(self) -> str:
        callers = "".join(f", from line {line}" for line in self.callers)
        return place_of(self.file, self.line) + callers

    @property
    def label(self) -> str:
        if self.kind in ("other", CONFLICT):
            return self.name
        words = self.kind.replace("_", " ").replace("tma", "TMA").replace("convert", "conversion")
        return f"{words} of {self.buffer}" if self.buffer else words

    @property
    def result(self) -> Coalescing | BankConflicts | Comparison | Fragment | None:
        """Its worst execution, as `coalescing`, `bank_conflicts` or `compare` would give it."""
        return self.detail().result

    @property
    def fixed(self) -> Coalescing | BankConflicts | None:
        """That execution with a better thread layout or a better swizzle, if one was found."""
        return self.detail().fixed

    def __repr__(self) -> str:
        if self.cost is not None:
            outcome = f"{self.cost:,} {self.unit}s, ideal {self.ideal:,}"
        else:
            outcome = f"at least {self.verdict}" if self.verdict else self.reason or self.name
        return f"<{self.label} at {self.place}: {outcome}>"


def place_of(file: str, line: int) -> str:
    name = file.replace("\\", "/").rpartition("/")[2]
    return f"line {line} of the IR" if file == IR else f"{name}:{line}"


def line_in(file: str, line: int, kernel_file: str) -> str:
    """The number alone, unless the line is in another file than the kernel."""
    return str(line) if file == kernel_file else place_of(file, line)


def is_costly(operation: Operation, threshold: float) -> bool:
    return (operation.ratio or 0) > threshold


def merged(operations: Iterable[Operation], threshold: float) -> Iterator[Operation]:
    """Pipelining and unrolling repeat an operation, but not its source position.

    Cheap copies are never allowed to hide a costly one.
    """
    groups = defaultdict(list)
    for each in operations:
        position = (each.file, each.line, each.column, each.callers)
        groups[position, each.label, each.instruction, each.verdict].append(each)
    for copies in groups.values():
        whole = _sum(copies)
        costly = [each for each in copies if is_costly(each, threshold)]
        if costly and not is_costly(whole, threshold):
            yield _sum(costly)
            yield _sum([each for each in copies if not is_costly(each, threshold)])
        else:
            yield whole


def _sum(copies: Sequence[Operation]) -> Operation:
    worst = max(copies, key=lambda each: (each.sample.cost - each.sample.ideal, each.sample.ideal))
    by_count = {name: [getattr(each, name) for each in copies] for name in _COUNTS}
    totals: dict[str, Any] = {n: None if None in x else sum(x) for n, x in by_count.items()}
    return replace(
        worst,
        ir_lines=tuple(sorted(line for each in copies for line in each.ir_lines)),
        reason=next((each.reason for each in copies if each.reason), None),
        sample=Sample(*map(sum, zip(*(each.sample for each in copies), strict=True))),
        **totals,
    )

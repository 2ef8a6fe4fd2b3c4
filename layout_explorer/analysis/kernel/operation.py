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
from layout_explorer.core.wording import listing

IR = "<ir>"  # the file of an operation that has no source position
CONFLICT = "conflict"  # the kind of a line that keeps a kernel from compiling
ACCESSES = ("global_load", "global_store", "global_atomic", "shared_load", "shared_store")
VERDICTS = [level.verdict for level in LEVELS]
PROGRAM_AXES = ("program_id(0)", "program_id(1)", "program_id(2)")
Number = int | tuple[int, ...]  # a grid is several
_ABOUT_AS_MUCH = 1.3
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

    def exceeds(self, threshold: float) -> bool:
        return self.cost > threshold * self.ideal

    def plus(self, other: "Sample") -> "Sample":
        return Sample(self.cost + other.cost, self.ideal + other.ideal)


class Inputs(NamedTuple):
    """The arguments and `PROGRAM_AXES` that decide where an access goes, and whether it happens."""

    address: frozenset[str] = frozenset()
    reach: frozenset[str] = frozenset()

    @property
    def all(self) -> frozenset[str]:
        return self.address | self.reach


class Trial(NamedTuple):
    """An operation's cost with other values of some arguments, or in another program, or both."""

    changes: tuple[tuple[str, Number], ...]
    program: tuple[int, ...]
    is_elsewhere: bool  # than in the program that was followed
    sample: Sample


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
    is_hidden: bool = False  # it may use memory by instructions that its IR does not show
    inputs: Inputs = field(default_factory=Inputs)
    trials: tuple[Trial, ...] = ()
    assumed: str = ""  # the guesses that its addresses were worked out with, in words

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
    def moves_data(self) -> bool:
        """Whether it may touch global or shared memory."""
        return self.kind in (*ACCESSES, "other") or self.is_hidden

    @property
    def is_unknown(self) -> bool:
        """Whether it touches memory in a way that was not counted."""
        return self.moves_data and self.cost is None and self.executions != 0

    @property
    def guesses(self) -> list[str]:
        """The arguments that it depends on, and whose values are not certain."""
        return list(dict.fromkeys(name for trial in self.trials for name, _ in trial.changes))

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


def base_name(file: str) -> str:
    return file.replace("\\", "/").rpartition("/")[2]


def place_of(file: str, line: int) -> str:
    return f"line {line} of the IR" if file == IR else f"{base_name(file)}:{line}"


def places_of(rows: Iterable[Operation]) -> str:
    return listing(list(dict.fromkeys(f"the {row.label} at {row.place}" for row in rows)))


def program_text(program: tuple[int, ...]) -> str:
    return str(program if any(program[1:]) else program[0])


def line_in(file: str, line: int, kernel_file: str) -> str:
    """The number alone, unless the line is in another file than the kernel."""
    return str(line) if file == kernel_file else place_of(file, line)


def is_costly(operation: Operation, threshold: float) -> bool:
    """Whatever the arguments that we guessed, and by about as much, so for the same reason."""
    least = max(threshold, (operation.ratio or 0) / _ABOUT_AS_MUCH)
    by_guess = (trial.sample for trial in operation.trials if not trial.is_elsewhere)
    return all(sample.exceeds(least) for sample in (operation.sample, *by_guess))


def is_open(operation: Operation, threshold: float) -> bool:
    """Whether its cost turns on one of our guesses, or it is costly only in another program."""
    samples = (operation.sample, *(trial.sample for trial in operation.trials))
    is_ever_costly = any(sample.exceeds(threshold) for sample in samples)
    return is_ever_costly and not is_costly(operation, threshold)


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
        by_concern = defaultdict(list)
        for each in copies:
            by_concern[_concern(each, threshold)].append(each)
        if max(by_concern) > _concern(whole, threshold):
            yield from map(_sum, by_concern.values())
        else:
            yield whole


def _concern(operation: Operation, threshold: float) -> tuple[bool, bool]:
    return is_costly(operation, threshold), is_open(operation, threshold)


def _sum(copies: Sequence[Operation]) -> Operation:
    worst = max(copies, key=lambda each: (each.sample.cost - each.sample.ideal, each.sample.ideal))
    by_count = {name: [getattr(each, name) for each in copies] for name in _COUNTS}
    totals: dict[str, Any] = {n: None if None in x else sum(x) for n, x in by_count.items()}
    return replace(
        worst,
        ir_lines=tuple(sorted(line for each in copies for line in each.ir_lines)),
        reason=next((each.reason for each in copies if each.reason), None),
        sample=Sample(*map(sum, zip(*(each.sample for each in copies), strict=True))),
        inputs=Inputs(
            frozenset().union(*(each.inputs.address for each in copies)),
            frozenset().union(*(each.inputs.reach for each in copies)),
        ),
        trials=_summed_trials(copies),
        **totals,
    )


def _summed_trials(copies: Sequence[Operation]) -> tuple[Trial, ...]:
    sums: dict[Any, Sample] = defaultdict(Sample)
    for trial in (trial for each in copies for trial in each.trials):
        setting = trial._replace(sample=Sample())
        sums[setting] = sums[setting].plus(trial.sample)
    return tuple(setting._replace(sample=sample) for setting, sample in sums.items())

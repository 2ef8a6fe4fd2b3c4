"""One operation of a kernel, with its counts."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import listing
from layout_explorer.kernels.timing import Load
from layout_explorer.kernels.trace import ACCESSES, CONFLICT, IR, Inputs, Number, Position

# It fails the kernel; that turns on a question; it is worth a warning; or none of these.
Standing = Literal["costly", "open", "wasteful", "fine"]


class Detail(NamedTuple):
    """One execution in full, the worst that was seen; and the same with the fix, if one is known.

    `partners` are the other accesses to the same shared buffer.
    """

    result: Coalescing | BankConflicts | Comparison | Fragment | None = None
    fixed: Coalescing | BankConflicts | None = None
    account: str = ""
    advice: str = ""
    snippet: str = ""
    spellings: Mapping[str, str] = {}
    partners: tuple[BankConflicts, ...] = ()


class Sample(NamedTuple):
    """The cost and the ideal of those executions whose addresses were known."""

    cost: int = 0
    ideal: int = 0

    def exceeds(self, threshold: float) -> bool:
        return self.cost > threshold * self.ideal

    def plus(self, other: "Sample") -> "Sample":
        return Sample(self.cost + other.cost, self.ideal + other.ideal)


class Trial(NamedTuple):
    """An operation's cost with other values of some arguments, or in another program, or both."""

    changes: tuple[tuple[str, Number], ...]
    program: tuple[int, ...]
    is_elsewhere: bool  # than in the program that was followed
    sample: Sample


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """One access, conversion or product of a kernel.

    A count that cannot be known is None, and `reason` says why. So is one that does not apply.
    """

    kind: str
    """Such as "global_load", "shared_atomic", "convert" or "dot"."""
    name: str
    """What the compiler calls it."""
    file: str
    """The source file of `line`."""
    line: int
    """The innermost of its `positions` that is in the user's own source."""
    column: int
    """Its place in that line, as the compiler counts."""
    ir_lines: tuple[int, ...]
    executions: int | None
    """How often it is reached: by one block, or by all those of a grid."""
    positions: tuple[Position, ...] = ()
    """Each (file, line, column) that leads to it, from the innermost call outwards."""
    buffer: str = ""
    """The name of the array that it touches, if that is known."""
    purpose: str = ""
    """What the compiler makes this access for, such as "a conversion" or "a reduction"."""
    instruction: str = ""
    """Such as "ld.b128"."""
    width: int | None = None
    """The bytes that one lane moves, or addresses, in one instruction."""
    requests: int | None = None
    """The warp instructions that have an active lane."""
    sectors: int | None = None
    """Its cost in global or local memory."""
    wavefronts: int | None = None
    """Its cost in shared memory."""
    ideal: int | None = None
    """The least cost that its bytes allow."""
    unused: int | None = None
    """Of the sectors above the ideal, those whose bytes the block never uses."""
    share: float = 0.0
    """Its part of all the kernel's waste, from 0 to 1, weighed by what each kind costs in time."""
    verdict: str | None = None
    """For a conversion: how far the data must move at least, as `compare` says it."""
    reason: str | None = None
    """Why a count is None."""
    assumed: str = ""
    """The guesses that its addresses were worked out with, in words."""
    sample: Sample = field(default_factory=Sample)
    load: Load = field(default_factory=Load)
    detail: Callable[[], Detail] = Detail
    trips: Callable[[], Coalescing | None] | None = None  # a block's, in global memory
    recover: Callable[[], Fragment | None] | None = None
    hazards: tuple[Finding, ...] = ()
    """The races and faulty addresses that it has a part in."""
    is_hidden: bool = False  # it may use memory by instructions that its IR does not show
    inputs: Inputs = field(default_factory=Inputs)
    trials: tuple[Trial, ...] = ()
    standing: Standing = "fine"
    is_narrow: bool = False
    depends_on: tuple[str, ...] = ()  # if it is open: the arguments to give, or none for a program
    telling: Trial | None = None  # the trial that shows why it is open

    @property
    def repeated(self) -> int | None:
        """Of the sectors above the ideal, those that the block comes back to for other bytes."""
        if self.sectors is None or self.ideal is None or self.unused is None:
            return None
        return self.sectors - self.ideal - self.unused

    @property
    def callers(self) -> tuple[int, ...]:
        """For a line of a helper function: the lines of its file that led there."""
        lines = (each.line for each in self.positions if each.file == self.file)
        # Triton names the line that calls one of its library's functions twice.
        return tuple(dict.fromkeys(lines))[1:]

    @property
    def lines(self) -> tuple[int, ...]:
        """Its own line and those of its callers, in order."""
        return tuple(sorted({self.line, *self.callers}))

    @property
    def cost(self) -> int | None:
        return self.wavefronts if self.sectors is None else self.sectors

    @property
    def unit(self) -> str:
        return "wavefront" if self.kind.startswith("shared") else "sector"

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
        if self.purpose:
            return f"{words} for {self.purpose}"
        return f"{words} of {self.buffer}" if self.buffer else words

    @property
    def result(self) -> Coalescing | BankConflicts | Comparison | Fragment | None:
        """Its worst execution, as `coalescing`, `bank_conflicts` or `compare` would give it."""
        return self.detail().result

    @property
    def fragment(self) -> Fragment | None:
        """The part of its array that one block touches here, as a thread/value layout."""
        return self.recover() if self.recover else None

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
    """A notebook keeps each cell in a file that is named by a number."""
    name = file.replace("\\", "/").rpartition("/")[2]
    return "cell.py" if re.fullmatch(r"[0-9]+\.py|<ipython-input-.*>", name) else name


def place_of(file: str, line: int) -> str:
    return f"line {line} of the IR" if file == IR else f"{base_name(file)}:{line}"


def places_of(rows: Iterable[Operation]) -> str:
    return listing(list(dict.fromkeys(f"the {row.label} at {row.place}" for row in rows)))


def program_text(program: tuple[int, ...]) -> str:
    return str(program if any(program[1:]) else program[0])


def line_in(file: str, line: int, kernel_file: str) -> str:
    """The number alone, unless the line is in another file than the kernel."""
    return str(line) if file == kernel_file else place_of(file, line)

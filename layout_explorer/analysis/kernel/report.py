"""What an inspection finds, whichever compiler the kernel came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from layout_explorer.analysis.kernel import verdicts
from layout_explorer.analysis.kernel.capture import Capture, Fix
from layout_explorer.analysis.kernel.operation import CONFLICT, Number, Operation, merged
from layout_explorer.analysis.kernel.questions import questions
from layout_explorer.core.finding import Finding
from layout_explorer.core.result import Result
from layout_explorer.notations.layouts import Layouts

THRESHOLD = 1.5


class Argument(NamedTuple):
    """A pointer's value is its address in bytes."""

    name: str
    value: Number
    assumed: bool
    is_pointer: bool = False


class Listing(NamedTuple):
    """Lines by their numbers. `file` is empty for the IR."""

    file: str
    lines: Mapping[int, str]


class Question(NamedTuple):
    """What was asked, so that the explorer can ask it again."""

    text: str = ""
    arch: str = ""
    python: str = ""
    capture: Capture | None = None


@dataclass(frozen=True, eq=False, repr=False)
class KernelReport(Result):
    """`operations` has one entry for each operation of the IR, the worst first.

    An operation is costly if it takes over `threshold` times its ideal, whatever we guess.
    """

    name: str
    arch: str
    program: tuple[int, ...]
    arguments: tuple[Argument, ...]
    operations: tuple[Operation, ...]
    layouts: Layouts
    distinct_layouts: Mapping[str, str]  # by a label for a menu: the first value that has each
    threshold: float
    remarks: tuple[Finding, ...]
    listing: Listing
    question: Question
    layout_lines: Mapping[str, int] = field(default_factory=dict)
    fixes: tuple[Fix, ...] = ()

    @property
    def conflict_lines(self) -> list[int]:
        """The source lines whose layouts cannot agree. A kernel that has compiled has none.

        A macro's line in another file is here too. Its row has the file.
        """
        return sorted({each.line for each in self.operations if each.kind == CONFLICT})

    @cached_property
    def rows(self) -> tuple[Operation, ...]:
        """The operations with the copies of each source position merged, the worst first."""
        return verdicts.worst_first(merged(self.operations, self.threshold), self.threshold)

    @property
    def complete(self) -> bool:
        """Whether all its traffic was counted, and no verdict rests on a guess."""
        return not any(finding.code in verdicts.GAPS for finding in self.findings)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        asked = questions(self.rows, self.threshold)
        found = (*asked, *verdicts.findings(self.rows, self.threshold), *self.remarks)
        return tuple(sorted(found, key=lambda f: ("error", "warning", "note").index(f.severity)))

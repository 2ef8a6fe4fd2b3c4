"""What an inspection finds, whichever compiler the kernel came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from layout_explorer.core.finding import Finding
from layout_explorer.core.result import Result
from layout_explorer.kernels.findings import GAPS, findings
from layout_explorer.kernels.fixes import Fix
from layout_explorer.kernels.operation import Operation
from layout_explorer.kernels.questions import questions
from layout_explorer.kernels.trace import CONFLICT, Argument, Trace
from layout_explorer.notations.layouts import Layouts


@dataclass(frozen=True, eq=False, repr=False)
class KernelReport(Result):
    """What each line of a kernel asks of memory, and which waste is worth mending."""

    trace: Trace
    operations: tuple[Operation, ...]
    """Every access, conversion and product, the worst first."""
    rows: tuple[Operation, ...]
    """The operations with the copies of each source position merged, the worst first."""
    threshold: float | None
    """An access fails above this many times its ideal. With None, it fails if it costs time."""
    remarks: tuple[Finding, ...]

    @property
    def name(self) -> str:
        """The kernel's own."""
        return self.trace.name

    @property
    def arch(self) -> str:
        """Whose rules it was counted by, such as "sm90"."""
        return self.trace.arch

    @property
    def program(self) -> tuple[int, ...]:
        """The block that was followed, by its three coordinates."""
        return self.trace.program

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """The numbers that it was followed with, given or assumed."""
        return self.trace.arguments

    @property
    def layouts(self) -> Layouts:
        """The layouts of its values and buffers, by name."""
        return self.trace.layouts

    @property
    def layout_lines(self) -> Mapping[str, int]:
        """The source line of each layout that has one."""
        return self.trace.layout_lines

    @property
    def fixes(self) -> tuple[Fix, ...]:
        """Edits of the source that were tried, and helped."""
        return self.trace.fixes

    @property
    def listed_file(self) -> str:
        """The kernel's own. It is empty if the IR is listed in its place."""
        return next(iter(self.trace.sources), "")

    @property
    def conflict_lines(self) -> list[int]:
        """The source lines whose layouts cannot agree. A kernel that has compiled has none.

        A macro's line in another file is here too. Its row has the file.
        """
        return sorted({each.line for each in self.operations if each.kind == CONFLICT})

    @property
    def complete(self) -> bool:
        """Whether all its traffic was counted, and no verdict rests on a guess."""
        return not any(finding.code in GAPS for finding in self.findings)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        found = (*questions(self.rows), *findings(self.rows, self.threshold), *self.remarks)
        return tuple(sorted(found, key=lambda f: ("error", "warning", "note").index(f.severity)))

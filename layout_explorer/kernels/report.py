"""What an inspection finds, whichever compiler the kernel came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from layout_explorer.core.finding import Finding
from layout_explorer.core.result import Result
from layout_explorer.kernels.findings import GAPS, HAZARDS, findings
from layout_explorer.kernels.fixes import Fix
from layout_explorer.kernels.operation import Operation
from layout_explorer.kernels.questions import questions
from layout_explorer.kernels.trace import CONFLICT, Argument, Masked, Resources, Results, Trace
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
    results: Results
    find_fixes: Callable[["KernelReport"], tuple[Fix, ...]]
    run: Callable[[Trace], "KernelReport"]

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
    def grid(self) -> tuple[int, ...] | None:
        """The blocks whose counts are added up. It is None if they are those of one program."""
        return self.trace.grid

    @property
    def block(self) -> tuple[int, ...] | None:
        """The threads of a launch's block, along x, y and z. It is None if nothing was launched."""
        return self.trace.block

    @property
    def outputs(self) -> Mapping[int | str, Masked]:
        """Each array after the launch, by its position or its name. Unknown values are masked."""
        return self.results.outputs

    @property
    def printed(self) -> str:
        """What the kernel's `printf` wrote."""
        return self.results.printed

    @property
    def sectors(self) -> int:
        """The total of all that were counted."""
        return sum(each.sectors or 0 for each in self.operations)

    @property
    def wavefronts(self) -> int:
        """The total of all that were counted."""
        return sum(each.wavefronts or 0 for each in self.operations)

    @property
    def tensor_bytes(self) -> int:
        """What the arrays of its launch hold, to set beside the 32 bytes of each of its sectors."""
        arrays = {getattr(value, "tensor", value) for value in self.trace.given.values()}
        return sum(getattr(each, "held_bytes", 0) for each in arrays)

    @property
    def hazards(self) -> tuple[Finding, ...]:
        """Its races, faulty addresses, skipped barriers and failed assertions."""
        return tuple(finding for finding in self.remarks if finding.code in HAZARDS)

    @cached_property
    def resources(self) -> Resources | None:
        """A launch's `.registers`, `.spilled_bytes`, `.shared_bytes` and `.blocks_per_sm`."""
        return self.trace.resources()

    @cached_property
    def configurations(self) -> "Configurations":
        """For an autotuned kernel: each configuration's report, run when first asked for."""
        tried = self.trace.configurations()
        return Configurations(
            self.name, {n: x if isinstance(x, str) else self.run(x) for n, x in tried}
        )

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

    @cached_property
    def fixes(self) -> tuple[Fix, ...]:
        """Edits of the source that were tried, and helped. A launch tries them when first asked."""
        return self.find_fixes(self)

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
        others = (finding for finding in self.remarks if finding.code not in HAZARDS)
        found = (
            *self.hazards,
            *questions(self.rows),
            *findings(self.rows, self.threshold),
            *others,
        )
        return tuple(sorted(found, key=lambda f: ("error", "warning", "note").index(f.severity)))


@dataclass(frozen=True, eq=False, repr=False)
class Configurations(Result):
    """An autotuned kernel's configurations, side by side. They have counts, and no times."""

    name: str
    """The kernel's."""
    reports: Mapping[str, KernelReport | str]
    """By configuration: its report, or why it has none."""
    findings: tuple[Finding, ...] = ()

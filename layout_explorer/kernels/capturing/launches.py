"""The launches of a capture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import overload

from layout_explorer.core.finding import Finding
from layout_explorer.core.result import Result
from layout_explorer.kernels.report import KernelReport


class Launches(Result, Sequence[KernelReport]):
    """The report of each launch, in the order of their making. It shows the heaviest first."""

    def __init__(self) -> None:
        self.reports: list[KernelReport] = []
        self.remarks: list[Finding] = []

    @overload
    def __getitem__(self, place: int) -> KernelReport: ...

    @overload
    def __getitem__(self, place: slice) -> list[KernelReport]: ...

    def __getitem__(self, place: int | slice) -> KernelReport | list[KernelReport]:
        return self.reports[place]

    def __len__(self) -> int:
        return len(self.reports)

    @property
    def complete(self) -> bool:
        """Whether there was a launch, and each was counted whole."""
        return bool(self) and not self.remarks and all(report.complete for report in self)

    @property
    def findings(self) -> tuple[Finding, ...]:
        found = dict.fromkeys((*self.remarks, *self._of_the_reports()))
        return tuple(sorted(found, key=lambda f: ("error", "warning", "note").index(f.severity)))

    def _of_the_reports(self) -> Iterator[Finding]:
        for report in self:
            for finding in report.findings:
                yield replace(finding, message=f"{report.name}: {finding.message}")

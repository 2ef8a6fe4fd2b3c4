"""What a check reports, and what a refusal raises."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]
Coordinates = tuple[int, ...]
# Errors that say a check could not be made, and not that it failed.
NOT_CHECKED = ("layout_missing",)


class LayoutError(ValueError):
    """Input from which no answer can be built.

    `argument` names the input to blame, where one can be singled out.
    """

    def __init__(self, message: str, *, argument: str | None = None) -> None:
        super().__init__(message)
        self.argument = argument


class FaultError(LayoutError, AssertionError):
    """Raised by `assert_ok`, so test runners report a failure rather than a crash."""


@dataclass(frozen=True)
class Finding:
    """One fact about a layout or result, with the cells that prove it.

    `cells` are element coordinates, `slots` are (thread, slot) pairs and `threads` are thread ids.
    They are witnesses, not always the full list; the message gives the count.
    """

    code: str
    severity: Severity
    message: str
    hint: str = ""
    cells: tuple[Coordinates, ...] = ()
    slots: tuple[tuple[int, int], ...] = ()
    threads: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.severity}: {self.message} {self.hint}".rstrip()


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]

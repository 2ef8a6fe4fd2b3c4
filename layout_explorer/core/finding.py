"""What a check reports, and what a refusal raises."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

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
    """One fact about a layout or result, with the cells or the lines that prove it.

    Cells, slots and threads are witnesses, and not always the full list. The message has the count.
    """

    code: str
    """A stable name for its kind. [The list of findings](findings.md) has them all."""
    severity: Severity
    """An "error", a "warning" or a "note". Only an error makes a result fail."""
    message: str
    """What is wrong, and why."""
    hint: str = ""
    """A way out, if one is known."""
    cells: tuple[Coordinates, ...] = ()
    """The coordinates of elements that show it."""
    slots: tuple[tuple[int, int], ...] = ()
    """The (thread, slot) pairs that show it."""
    threads: tuple[int, ...] = ()
    """The threads that show it."""
    lines: tuple[int, ...] = ()
    """The source lines that it is about, in order."""
    cause: str = ""
    """The end of the message, which says why. It is empty where the message does not part them."""
    snippet: str = ""
    """The end of the hint, if that is code to copy."""

    @classmethod
    def in_parts(
        cls,
        code: str,
        severity: Severity,
        summary: str,
        cause: str,
        advice: str = "",
        snippet: str = "",
        **witnesses: Any,
    ) -> "Finding":
        message, hint = f"{summary} {cause}".strip(), f"{advice} {snippet}".strip()
        return cls(code, severity, message, hint, cause=cause, snippet=snippet, **witnesses)

    @property
    def summary(self) -> str:
        """The message without its cause."""
        return self.message.removesuffix(self.cause).rstrip()

    @property
    def advice(self) -> str:
        """The hint without its code."""
        return self.hint.removesuffix(self.snippet).rstrip()

    def __str__(self) -> str:
        return f"{self.severity}: {self.message} {self.hint}".rstrip()


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]

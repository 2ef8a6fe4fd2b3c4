"""The behaviour that every layout and analysis result shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from layout_explorer.core.finding import FaultError, Finding, errors

# Filled by the package's `__init__`, so that the core never imports a view or a renderer.
display_hooks: dict[str, Callable[..., Any]] = {}


class Result:
    """Has findings, and shows itself as text in a terminal and as a picture in a notebook."""

    if TYPE_CHECKING:

        @property
        def findings(self) -> tuple[Finding, ...]: ...

    @property
    def ok(self) -> bool:
        """Whether no finding is an error."""
        return not errors(self.findings)

    def assert_ok(self) -> None:
        """Raise a `LayoutError` that lists the faults, if there are any."""
        if faults := errors(self.findings):
            raise FaultError("\n".join(map(str, faults)))

    def __repr__(self) -> str:
        return str(display_hooks["text"](self))

    def _repr_mimebundle_(self, **_: object) -> Any:
        return display_hooks["notebook"](self)

"""Where a loop's layouts come from: the caller, or else the text's own T.annotate_layout."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import brief
from layout_explorer.notations.reading import as_fragment

MOST_THREADS = 4 * NVIDIA.max_block_threads


class Supply:
    """A layout is read only once the text asks for it."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given
        self.layouts: dict[str, Fragment] = {}
        self.findings: list[Finding] = []

    def shape_of(self, name: str, annotation: str) -> tuple[int, ...] | None:
        annotated = None
        with suppress(LayoutError):  # and said below, or asked for as a missing layout
            annotated = as_fragment(annotation, name) if annotation else None
        layout = self._given(name) or annotated
        if layout is None:
            return None
        if layout.ctas > 1 or layout.table.by_cta:
            message = f"{name} is laid out over CTAs, but a T.Parallel loop runs on one's threads."
            raise LayoutError(message, argument="fragments")
        whole_number(layout.threads.stop, f"The thread count of {name}", most=MOST_THREADS)
        if annotation and layout != annotated:
            trouble = "is another layout" if annotated else "could not be read"
            message = (
                f"The text annotates {name} with {brief(annotation)}, which {trouble}. "
                "The one that you gave was checked."
            )
            self.findings.append(Finding("annotation_ignored", "warning", message))
        self.layouts[name] = layout.with_name(name)
        return layout.shape

    def _given(self, name: str) -> Fragment | None:
        if name not in self.given or isinstance(self.given[name], MemoryLayout):
            return None
        try:
            return as_fragment(self.given[name], name)
        except LayoutError as error:
            raise LayoutError(f"{name}: {error}", argument="fragments") from None

"""A result as a live picture, for where no PNG can be drawn."""

from collections.abc import Sequence
from typing import Any

from IPython.display import publish_display_data

from layout_explorer.panels.outcome import Outcome
from layout_explorer.scene.model import Scene
from layout_explorer.widgets import picture, reruns
from layout_explorer.widgets.frame import Frame
from layout_explorer.widgets.picture import Reply
from layout_explorer.widgets.screen import Page


class _OneScene(Page):
    def __init__(self, scene: Scene) -> None:
        super().__init__(isPicture=True, groups=[])
        self._outcome = Outcome(scene=scene)
        self._chooser = scene.chooser
        self._pinned: tuple[int, ...] = ()
        self.refresh()

    def _parts(self, notice: str) -> dict[str, Any]:
        return self._picture.described("", self._outcome, self._pinned, notice)

    def _act(self, request: str, value: Any, buffers: Sequence[Any]) -> Reply | None:
        if request == "export":
            return picture.exported(lambda: self._outcome.scene_as_seen(self._pinned), value)
        if request == "select":
            self._picture.select(value, self._pin, self._choose)
        return None

    def _pin(self, pinned: tuple[int, ...]) -> None:
        self._pinned = pinned if self._outcome.holds(pinned) else ()

    def _choose(self, row: int) -> None:
        if self._chooser:
            self._outcome, self._pinned = Outcome(scene=self._chooser.scene_for(row)), ()


def bundle(scene: Scene, words: str = "") -> dict[str, Any]:
    """The `words` are an output of their own, which can still be read when the kernel is gone."""
    if words:
        publish_display_data({"text/plain": words})  # type: ignore[no-untyped-call]
    frame = Frame(_OneScene(scene))
    reruns.displayed(frame)
    data: dict[str, Any] = frame._repr_mimebundle_()[0]  # type: ignore[index]
    return data

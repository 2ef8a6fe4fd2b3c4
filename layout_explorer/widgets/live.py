"""A result as a live picture, for where no PNG can be drawn."""

from typing import Any

from layout_explorer.panels.outcome import Outcome
from layout_explorer.scene.model import Scene
from layout_explorer.widgets import reruns
from layout_explorer.widgets.picture import Picture


class LivePicture:
    def __init__(self, scene: Scene) -> None:
        self._outcome = Outcome(scene=scene)
        self._chooser = scene.chooser
        self._pinned: tuple[int, ...] = ()
        self.widget = Picture(self._pin, self._choose, self._as_seen)
        self.widget.add_class("lx-panel")
        self._pin(())

    def close(self) -> None:
        self.widget.close()

    def _pin(self, pinned: tuple[int, ...]) -> None:
        self._pinned = pinned if self._outcome.holds(pinned) else ()
        self.widget.show("", self._outcome, self._pinned, "")

    def _choose(self, row: int) -> None:
        if self._chooser:
            self._outcome = Outcome(scene=self._chooser.scene_for(row))
            self._pin(())

    def _as_seen(self) -> Scene:
        return self._outcome.scene_as_seen(self._pinned)


def bundle(scene: Scene) -> dict[str, Any]:
    picture = LivePicture(scene)
    reruns.displayed(picture)
    data: dict[str, Any] = picture.widget._repr_mimebundle_()[0]  # type: ignore[index]
    return data

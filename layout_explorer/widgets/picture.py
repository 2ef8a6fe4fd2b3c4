"""The widget that shows an outcome: its scene or its problem, and its lines to copy."""

from collections.abc import Callable
from typing import Any

import traitlets

from layout_explorer.core.finding import LayoutError
from layout_explorer.output import figures
from layout_explorer.panels.outcome import Outcome
from layout_explorer.render import browser
from layout_explorer.render.files import FORMATS, file_bytes
from layout_explorer.scene.model import Scene
from layout_explorer.widgets.carrier import Carried

_CELL = 3  # numbers in a pin; a finding has one


def _choices(scene: Scene | None) -> object:
    return scene and scene.chooser and scene.chooser.choices


class Picture(Carried):
    """Everything that the browser needs is synced state, so a reloaded page redraws itself."""

    packed = traitlets.Dict().tag(sync=True)
    selection = traitlets.Dict().tag(sync=True)
    words = traitlets.Dict().tag(sync=True)
    formats: "traitlets.List[str]" = traitlets.List().tag(sync=True)

    def __init__(
        self,
        on_pin: Callable[[tuple[int, ...]], object],
        on_choose: Callable[[int], object],
        as_seen: Callable[[], Scene],
    ) -> None:
        super().__init__("picture", formats=list(FORMATS))
        self._on_pin = on_pin
        self._on_choose = on_choose
        self._as_seen = as_seen
        self._scene: Scene | None = None
        self._panel = ""  # that the scene came from
        self._choices_since = 0  # the revision that brought the chooser's rows
        self.on_msg(self._receive)

    def show(self, panel: str, outcome: Outcome, pinned: tuple[int, ...], notice: str) -> None:
        """With a problem, the panel's last picture stays, dimmed and without its verdict."""
        with self.hold_sync():
            if outcome.scene and outcome.scene is not self._scene:
                description, arrays = browser.pack(outcome.scene)
                revision = self.packed.get("revision", 0) + 1
                self.packed = {"revision": revision, "description": description, "arrays": arrays}
                if _choices(outcome.scene) != _choices(self._scene):
                    self._choices_since = revision
                self._scene = outcome.scene
                self._panel = panel
            if len(pinned) == _CELL:
                self.selection = {"cell": list(pinned)}
            else:
                self.selection = {"note": pinned[0]} if pinned else {}
            unread = [lines for key, lines in outcome.lines.items() if key.endswith(".unread")]
            self.words = {
                "problem": outcome.problem,
                "isQuestion": outcome.is_question,
                "blank": self._panel != panel or outcome.is_question,
                "notice": notice,
                "detail": outcome.explanation(pinned),
                "code": list(outcome.lines.get("code", {}).items()) if outcome.scene else [],
                "unread": [line for lines in unread for line in lines.items()],
            }

    def _receive(self, _: object, message: dict[str, Any], __: object) -> None:
        if (format := message.get("format")) in FORMATS and not self.words["problem"]:
            self._download(format, message["asker"])
        elif self._has_same_choices(message):
            self._on_choose(int(message["selection"]["choice"]))
        elif message.get("revision") == self.packed.get("revision"):
            chosen = message["selection"]
            self._on_pin((chosen["note"],) if "note" in chosen else tuple(chosen.get("cell", ())))
        else:  # a click on a picture that has since been replaced
            self.send_state("selection")

    def _download(self, format: str, asker: float) -> None:
        reply = {"asker": asker, "name": f"layout.{format}"}
        if format == "png" and not figures.can_draw():
            self.send(reply | {"copyTheScreen": True})
            return
        try:
            figures.check_can_write(format)
            self.send(reply, [file_bytes(self._as_seen(), format)])
        except LayoutError as error:
            self.send(reply | {"refusal": str(error)})

    def _has_same_choices(self, message: dict[str, Any]) -> bool:
        """A second click may overtake the first one's picture, but not a new table."""
        is_choice = "choice" in message.get("selection", {})
        return is_choice and message.get("revision", 0) >= self._choices_since

"""An outcome as data for the page: its scene or its problem, and its lines to copy."""

from collections.abc import Callable
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.output import figures
from layout_explorer.panels.outcome import Outcome
from layout_explorer.render import browser
from layout_explorer.render.files import FIGURE_FORMATS, FORMATS, file_bytes
from layout_explorer.scene.model import Scene

Reply = tuple[dict[str, Any], list[bytes]]
_CELL = 3  # numbers in a pin; a finding has one


def formats() -> list[str]:
    """Without matplotlib, the page can still copy its own pixels."""
    return [x for x in FORMATS if x == "png" or x not in FIGURE_FORMATS or figures.can_draw()]


def exported(as_seen: Callable[[], Scene], format: str) -> Reply:
    reply = {"name": f"layout.{format}"}
    try:
        if format not in formats():
            raise LayoutError("That kind of file cannot be written here.")
        scene = as_seen()
        if format == "png" and not figures.can_draw():
            return reply | {"copyTheScreen": True}, []
        return reply, [file_bytes(scene, format)]
    except LayoutError as error:
        return reply | {"refusal": str(error)}, []


def _choices(scene: Scene | None) -> object:
    return scene and scene.chooser and scene.chooser.choices


class Picture:
    def __init__(self) -> None:
        self._packed: dict[str, Any] = {"revision": 0}
        self._scene: Scene | None = None
        self._panel = ""  # that the scene came from
        self._choices_since = 0  # the revision that brought the chooser's rows

    def described(
        self, panel: str, outcome: Outcome, pinned: tuple[int, ...], notice: str
    ) -> dict[str, Any]:
        """With a problem, the panel's last picture stays, dimmed and without its verdict."""
        if outcome.scene and outcome.scene is not self._scene:
            description, arrays = browser.pack(outcome.scene)
            revision = self._packed["revision"] + 1
            self._packed = {"revision": revision, "description": description, "arrays": arrays}
            if _choices(outcome.scene) != _choices(self._scene):
                self._choices_since = revision
            self._scene, self._panel = outcome.scene, panel
        selection: dict[str, Any] = {"note": pinned[0]} if pinned else {}
        unread = [lines for key, lines in outcome.lines.items() if key.endswith(".unread")]
        words = {
            "problem": outcome.problem,
            "isQuestion": outcome.is_question,
            "blank": self._panel != panel or outcome.is_question,
            "notice": notice,
            "detail": outcome.explanation(pinned),
            "code": list(outcome.lines.get("code", {}).items()) if outcome.scene else [],
            "unread": [line for lines in unread for line in lines.items()],
            "selection": {"cell": list(pinned)} if len(pinned) == _CELL else selection,
        }
        return {"packed": self._packed, "words": words}

    def select(
        self,
        click: dict[str, Any],
        pin: Callable[[tuple[int, ...]], object],
        choose: Callable[[int], object],
    ) -> None:
        """A click on a picture that has since been replaced is dropped. But a second choice may
        overtake the first one's picture, if the table is the same.
        """
        chosen, revision = click["selection"], click["revision"]
        if "choice" in chosen:
            if revision >= self._choices_since:
                choose(int(chosen["choice"]))
        elif revision == self._packed["revision"]:
            pin((chosen["note"],) if "note" in chosen else tuple(chosen.get("cell", ())))

"""What the page shows of a session, and what each of its requests does. It needs no widgets.

A screen holds nothing of its own: each request ends in `refresh`.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.panels import stored
from layout_explorer.panels.controls import FOLD, Menu, Slider, Stepper, controls_in
from layout_explorer.panels.outcome import number
from layout_explorer.panels.session import Session, rules_of
from layout_explorer.panels.states import GROUPS, PANEL_NAMES, ExplorerState
from layout_explorer.render import assets
from layout_explorer.widgets import picture
from layout_explorer.widgets.form import Form, options_of
from layout_explorer.widgets.picture import Picture, Reply

Show = Callable[[dict[str, Any]], object]
Send = Callable[[dict[str, Any], list[bytes]], object]


class Page:
    """`shown` is all that the page draws, so a reloaded one can draw itself again.

    Its host sets `show`, which gets the parts that have changed, and `send`, which gets replies.
    """

    def __init__(self, **setting: Any) -> None:
        self.shown: dict[str, Any] = {"setting": setting | {"formats": picture.formats()}}
        self.show: Show = lambda _: None
        self.send: Send = lambda *_: None
        self._picture = Picture()
        self._heard = ""  # the last request, for which the page waits

    def hear(self, message: dict[str, Any], buffers: Sequence[Any] = ()) -> None:
        notice = ""
        try:
            if reply := self._act(message.get("request", ""), message.get("value"), buffers):
                self.send(reply[0] | {"id": message.get("id")}, reply[1])
        except LayoutError as error:
            notice = str(error)
        finally:
            self._heard = message.get("id", "")
            self.refresh(notice)

    def refresh(self, notice: str = "") -> None:
        """`notice` says why an action changed nothing."""
        parts = self._parts(notice) | {"heard": self._heard}
        changes = {key: part for key, part in parts.items() if self.shown.get(key) != part}
        self.shown |= changes
        self.show(changes)

    def _parts(self, notice: str) -> dict[str, Any]:
        raise NotImplementedError

    def _act(self, request: str, value: Any, buffers: Sequence[Any]) -> Reply | None:
        raise NotImplementedError


class Screen(Page):
    """`is_app` says that it has a page to itself, whose address holds its state."""

    def __init__(self, session: Session, is_app: bool = False) -> None:
        super().__init__(groups=list(GROUPS.items()) * (len(session.names) > 1), isApp=is_app)
        self._session = session
        self._forms: dict[str, Form] = {}
        self.refresh()

    def _parts(self, notice: str) -> dict[str, Any]:
        session = self._session
        panel, outcome = session.state.panel, session.outcome()
        now = {"panel": panel, "canUndo": session.can_undo, "canRedo": session.can_redo}
        rows = self._form(panel).described(session.panel_state(panel), outcome)
        return {
            **self._picture.described(panel, outcome, session.pinned, notice),
            "form": {"panel": panel, "rows": rows},
            "now": now | {"link": self._link()},
        }

    def _form(self, panel: str) -> Form:
        if panel not in self._forms:
            self._forms[panel] = Form(rules_of(panel).FORM, len(self._session.names) > 1)
        return self._forms[panel]

    def _link(self) -> str:
        """Empty if the state is too long for one."""
        link = stored.as_link(self._session.shared_state)
        return link if len(link) <= stored.MAX_LINK_CHARACTERS else ""

    def _act(self, request: str, value: Any, buffers: Sequence[Any]) -> Reply | None:
        session = self._session
        match request:
            case "edit":
                self.edit(*value)
            case "upload":
                panel, key = value
                self.edit(panel, key, _text_of(bytes(buffers[0]) if buffers else b""))
            case "select":
                self._picture.select(value, session.pin, session.choose)
            case "tab":
                session.turn_to(value)
            case "undo":
                session.undo()
            case "redo":
                session.redo()
            case "restore":
                session.restore(stored.from_address(value))
            case "export":
                return picture.exported(session.scene_as_seen, value)
            case "link":
                return {"link": self._link()}, []
            case "code":
                code = stored.as_code(session.shared_state, alone=len(session.names) == 1)
                return {"link": self._link(), "text": code}, []
            case "editor":
                return {}, [assets.editor()]
        return None

    def edit(self, panel: str, key: str, value: Any) -> None:
        """As the page gives it: a menu's label, or a number that may have been typed."""
        if panel not in self._session.names:
            return
        control = next((x for x in controls_in(rules_of(panel).FORM) if x.key == key), None)
        if key.startswith(FOLD):
            self._form(panel).fold(key, bool(value))
            return
        if isinstance(control, Menu):
            options = options_of(control, self._session.outcome(panel))
            if value not in options:  # the menu has changed since
                return
            value = options[value]
        elif isinstance(control, Slider | Stepper):
            least = int(isinstance(control, Slider))
            value = whole_number(number(str(value), control.label), control.label, least)
        self._session.edit(panel, key, value)


def _text_of(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LayoutError("The file is not UTF-8 text. Save it as UTF-8, or paste it.") from None
    if not text.strip():
        raise LayoutError("The file is empty, so nothing has changed.")
    return text


def whole_page(address: str, is_alone: bool = False) -> Screen:
    """The explorer as a page of its own, opened on the view that `address` holds, if any.

    If it `is_alone`, that view's panel is the only one.
    """
    state = ExplorerState()
    with suppress(LayoutError):  # the page asks for it again, and is then told why not
        state = stored.from_address(address)
    return Screen(Session(state, (state.panel,) if is_alone else PANEL_NAMES), is_app=True)

"""The explorer's state as JSON, as the text of a link, and as a cell that reopens it.

Whatever comes in is untrusted: its size is limited before it is unpacked, and it is never run.
"""

import base64
import binascii
import dataclasses
import json
import os
import pprint
import re
import types
import typing
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal
from urllib.parse import unquote

from layout_explorer.core import limits
from layout_explorer.core.files import read_text
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.nesting import json_depth
from layout_explorer.core.wording import brief, listing
from layout_explorer.panels.states import PANEL_NAMES, ExplorerState, Panels

VERSION = 1
MAX_STATE_CHARACTERS = 25_000_000 if limits.IN_BROWSER else 100_000_000
MAX_LINK_CHARACTERS = 2_000_000  # Chromium's limit for an address
_MOST_ITEMS = 1000
_MOST_RECORDS = 100_000
_LONGEST_READABLE_CELL = 4000
_LINK_MARK = "state="
_FILE_NAME = re.compile(r"(?!.*state(?:=|%))[^{\n]{1,4000}\.[A-Za-z]{1,8}")


def as_json(state: ExplorerState) -> dict[str, Any]:
    return {"version": VERSION, **_plain(state)}


def from_json(stored: Any) -> ExplorerState:
    """From a dict, its JSON text, or a link. It opens no file."""
    if isinstance(stored, str):
        stored = _decoded(stored.lstrip("\ufeff").strip())
    if not isinstance(stored, Mapping) or type(stored.get("version")) is not int:
        raise _damaged("it has no version number")
    version = stored["version"]
    if version > VERSION:
        raise LayoutError(
            f"This state is version {brief(version)}, from a newer layout_explorer; this one reads "
            f"up to version {VERSION}. Upgrade the package to open it.",
            argument="state",
        )
    if version < 1:
        raise _damaged(f"there is no version {brief(version)}")
    fields = {name: value for name, value in stored.items() if name != "version"}
    state: ExplorerState = _typed(ExplorerState, fields, "state")
    if state.panel not in PANEL_NAMES:
        raise _damaged(f"there is no panel {brief(state.panel)}")
    if len(state.pinned) not in (0, 1, 3) or min(state.pinned, default=0) < 0:
        raise _damaged("state.pinned is neither a cell nor a finding")
    return state


def from_program(given: Any) -> ExplorerState:
    """As `from_json`, or from a file. Only the user's own code may name one."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _FILE_NAME.fullmatch(given)):
        given = read_text(given, MAX_STATE_CHARACTERS, argument="state")
    return from_json(given)


def from_address(fragment: str) -> ExplorerState:
    """From what follows the `#` of an address, which anybody may have written."""
    try:
        limits.check_text(fragment.removeprefix("#"), MAX_LINK_CHARACTERS)
        return from_json(fragment)
    except LayoutError as error:
        message = f"The link was not opened, so the view below is not the one in it. {error}"
        raise LayoutError(message) from None


def as_link(state: ExplorerState) -> str:
    """What follows the `#` of an address."""
    text = json.dumps(_without_untouched_panels(state), separators=(",", ":"))
    return _LINK_MARK + base64.urlsafe_b64encode(zlib.compress(text.encode())).decode().rstrip("=")


def as_code(state: ExplorerState, alone: bool) -> str:
    """A notebook cell that reopens this view."""
    stored = pprint.pformat(
        _without_untouched_panels(state), width=96, sort_dicts=False, compact=True
    )
    if len(stored) > _LONGEST_READABLE_CELL:
        stored = repr(as_link(state))
    panel = f'panel="{state.panel}", ' if alone else ""
    return f"import layout_explorer as lx\n\nstate = {stored}\nlx.explore({panel}state=state)"


def _without_untouched_panels(state: ExplorerState) -> dict[str, Any]:
    stored = as_json(dataclasses.replace(state, panels=Panels()))
    stored = {key: value for key, value in stored.items() if value != []}
    stored["panels"] = {
        name: _changed(getattr(state.panels, name))
        for name in PANEL_NAMES
        if name == state.panel or getattr(state.panels, name) != getattr(Panels(), name)
    }
    return stored


def _changed(value: Any) -> Any:
    """Without the fields that have their defaults, which are part of the format."""
    if isinstance(value, tuple):
        return [_changed(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    usual = vars(type(value)())  # type: ignore[misc]
    return {name: _changed(item) for name, item in vars(value).items() if item != usual[name]}


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {name: _plain(item) for name, item in vars(value).items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _decoded(text: str) -> Any:
    if len(text) > MAX_STATE_CHARACTERS:
        raise _oversized()
    try:
        plain = text if text.startswith("{") else _unpacked_link(text).decode()
        if json_depth(plain) > limits.MAX_JSON_DEPTH:
            raise _damaged(f"it nests over {limits.MAX_JSON_DEPTH} levels deep")
        return json.loads(plain)
    except (ValueError, binascii.Error, zlib.error) as error:
        if isinstance(error, LayoutError):
            raise
        raise _damaged("its text cannot be unpacked, so it may have been cut short") from None


def _unpacked_link(link: str) -> bytes:
    """A mail or chat program may have escaped it, and another escaped that."""
    token = "".join(unquote(unquote(link)).rpartition(_LINK_MARK)[2].split())
    stream = zlib.decompressobj()
    text = stream.decompress(base64.urlsafe_b64decode(token + "=="), MAX_STATE_CHARACTERS)
    if stream.unconsumed_tail:
        raise _oversized()
    if not stream.eof:
        raise zlib.error
    return text


def _oversized() -> LayoutError:
    message = f"This state is over {MAX_STATE_CHARACTERS:,} characters, the limit."
    return LayoutError(message, argument="state")


def _damaged(how: str) -> LayoutError:
    return LayoutError(f"This state is damaged: {how}.", argument="state")


_hints = cache(typing.get_type_hints)


def _typed(kind: Any, value: Any, place: str) -> Any:
    """`value` as a `kind`, which is one of the annotations in `states.py`."""
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if origin is types.UnionType:  # a record, or None
        return None if value is None else _typed(arguments[0], value, place)
    if dataclasses.is_dataclass(kind) and isinstance(value, Mapping):
        return _record(kind, value, place)
    if origin is tuple and isinstance(value, list | tuple):
        most = _MOST_RECORDS if dataclasses.is_dataclass(arguments[0]) else _MOST_ITEMS
        if len(value) <= most:
            return tuple(_typed(arguments[0], item, place) for item in value)
    if origin is Literal and any(type(value) is type(x) and value == x for x in arguments):
        return value
    if kind is str and isinstance(value, str):
        if len(value) > (
            MAX_STATE_CHARACTERS if place.endswith(".table") else limits.MAX_TEXT_CHARACTERS
        ):
            raise LayoutError(f"{place} is {len(value):,} characters long, over the limit.")
        return value
    if type(value) is kind and (kind is bool or abs(value) <= limits.MAX_ID):
        return value
    raise _damaged(f"{place} cannot be {brief(value)}")


def _record(kind: Any, values: Mapping[str, Any], place: str) -> Any:
    hints = _hints(kind)
    if unknown := [brief(name) for name in values if name not in hints]:
        raise LayoutError(
            f"This state is damaged, or from a newer layout_explorer: {place} has no "
            f"{listing(unknown, last='or')}.",
            argument="state",
        )
    return kind(**{name: _typed(hints[name], values[name], f"{place}.{name}") for name in values})

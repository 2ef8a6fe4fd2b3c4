"""What the heading of a column of per-thread values means."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing

ELECTION = "shuffle_elect"
THREAD = "thread"
AXES = ("x", "y", "z")
_SPELLINGS = {
    THREAD: "t tid thread threadlinear linearthread linear lineart",
    "x": "x tx threadx",
    "y": "y ty thready",
    "z": "z tz threadz",
    "lane_idx": "lane lid",
    "warp_idx": "warp wid",
    "warp_idx_sync": "warpsync syncedwarp syncwarp warpsynced",
    "warp_group_idx": "warpgroup group wg",
    ELECTION: "shuffleelect elect elected leader isleader",
}
_COLUMNS = {word: column for column, words in _SPELLINGS.items() for word in words.split()}
IDS = (THREAD, *AXES)
_BESIDE_AN_ELECTION = {"intended", "group"}
_ORIGIN = re.compile(r"(?:block|cta|b)[_ ]?(?:id|idx)?(?:[._]?[xyz])?|index|row|unnamed: 0|#")
_TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0}
_NUMBER = re.compile(r"[-+]?[0-9]{1,10}(\.[0-9]*)?(e[-+]?0?[0-9])?")


def refusal(message: str) -> LayoutError:
    return LayoutError(message, argument="table")


def required(kind: str | None) -> str:
    if kind is None:
        kinds = listing([name for name in _SPELLINGS if name not in IDS], last="or")
        message = f"Say which kind of values these are, or add a header row: {kinds}."
        raise LayoutError(message, argument="kind")
    return kind


@lru_cache(maxsize=1024)
def column_named(heading: str) -> str | None:
    letters = re.sub(r"\(.*|[^a-z]", "", heading.lower().removeprefix("t.get"))
    stem = re.sub(r"^(tl)?get|^tl|idx|index|id$", "", letters)
    return _COLUMNS.get(stem) or _COLUMNS.get(letters)


def chosen_columns(headings: Iterable[str], kind: str | None) -> dict[str, str]:
    """The heading that supplies each column. Every one that we know is checked."""
    headings = [heading for heading in headings if heading]
    meanings = {heading: column_named(heading) for heading in headings}
    if "group" in meanings and ELECTION in meanings.values():
        meanings["group"] = None  # the election's own group
    found: dict[str, str] = {}
    for heading in headings:
        if (column := meanings[heading]) in found:
            raise refusal(f"{brief(found[column])} and {brief(heading)} both mean {column}.")
        if column:
            found[column] = heading
    has_values = bool(found.keys() - set(IDS))
    others = [heading for heading, meaning in meanings.items() if meaning is None]
    if not has_values and (len(others) == 1 or "value" in others):
        return found | {required(kind): "value" if "value" in others else others[0]}
    if kind in found or (has_values and kind is None):
        return found
    raise refusal(f"The header has {listing(headings)}, but no {required(kind)} column.")


def unchecked_columns(headings: Collection[str], chosen: Mapping[str, str]) -> list[str]:
    """Not those that only say where a row is from, or that we write beside our own election."""
    spare = [heading for heading in headings if heading and heading not in chosen.values()]
    ours = _BESIDE_AN_ELECTION if {*spare} >= _BESIDE_AN_ELECTION else set()
    return [each for each in spare if each not in ours and not _ORIGIN.fullmatch(each.lower())]


def is_value(word: str) -> bool:
    return word in _TRUTH or _NUMBER.fullmatch(word) is not None


def whole(word: object, place: str) -> int:
    text = str(word).strip().lower()
    if text in _TRUTH:
        return _TRUTH[text]
    if _NUMBER.fullmatch(text) and float(text).is_integer() and abs(float(text)) < 2**32:
        return int(float(text))
    raise refusal(f"{place}: {brief(word) if text else 'an empty cell'} is not a whole number.")

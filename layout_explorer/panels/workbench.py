"""What the Kernel panel shows around a report: its source, its fix, and one request's picture."""

import re
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import cell
from layout_explorer.kernels.fixes import Fix
from layout_explorer.kernels.inspection import is_launch
from layout_explorer.kernels.report import KernelReport
from layout_explorer.notations.assignments import numbers
from layout_explorer.notations.triton.ir.reading import is_dump
from layout_explorer.panels import gallery, launches, puzzles
from layout_explorer.panels.outcome import Outcome, menu
from layout_explorer.panels.states import KernelState
from layout_explorer.scene.model import Scene
from layout_explorer.views.kernel import kernel_scene, requests_of
from layout_explorer.views.kernel_chips import chips_of_change
from layout_explorer.views.lanes import worst_request
from layout_explorer.views.path import path_scene

_TELLING = (5, 2)  # coordinates that show a transpose
_PICTURES = {"Lanes": "lanes", "Layout": "layout", "A path": "path"}
_LONGEST_EDITED = 200_000  # characters


def lay_out(state: KernelState, outcome: Outcome) -> None:
    """The editor has the text, unless the report will list the source that it was compiled from."""
    is_its_own = launches.needs_a_compiler(state) or not (state.compiled and state.compiled.lines)
    is_a_launch = is_launch(state.dump) or (state.grid and not is_dump(state.dump))
    is_edited = is_a_launch and is_its_own and len(state.dump) <= _LONGEST_EDITED
    outcome.hidden |= {"dump" if is_edited else "source", "diff", "fix", "apply"}
    if not is_its_own:
        outcome.shown["dump"] = ""
        outcome.placeholders["dump"] = "Paste another kernel."
    outcome.hidden |= {"warp", "trip", *["picture", "follow"] * (state.picture != "path")}
    outcome.options["picture"] = _PICTURES
    outcome.quiet |= {"kernel", "arch", "shared_bytes", *["program"] * (state.program == "0")}
    titles = puzzles.titles(state.puzzle) if state.puzzle else gallery.titles()
    title = (puzzles if state.puzzle else gallery).title_of(state)
    outcome.options["example"] = {"Choose one": ""} | menu(*titles)
    outcome.shown |= {"source": state.dump, "example": title}


def show(state: KernelState, report: KernelReport, chosen: int, outcome: Outcome) -> None:
    request = _stepped(state, report, chosen, outcome)
    scene = kernel_scene(report, operation=chosen, request=request, picture=state.picture)
    if report.trace.follow:
        outcome.hidden.discard("picture")
    else:
        outcome.hidden.add("follow")
        outcome.options["picture"] = {x: y for x, y in _PICTURES.items() if y != "path"}
    if state.picture == "path" and report.trace.follow:
        scene = _with_path(scene, report, state.follow, outcome)
    changes = chips_of_change(report, state.totals_before)
    outcome.scene = replace(scene, chips=(*changes, *scene.chips))
    if report.block and report.fixes:
        number = state.fix if 0 <= state.fix < len(report.fixes) else 0
        titles = (_parts(fix)[0].rstrip(".") for fix in report.fixes)
        outcome.options["fix"] = {f"{n + 1}. {title}": n for n, title in enumerate(titles)}
        outcome.shown |= {"fix": number, "diff": _diff(state, report, report.fixes[number])}
        outcome.hidden -= {"diff", *["fix"] * (len(report.fixes) > 1)}
        outcome.hidden -= {"apply"} if launches.needs_a_compiler(state) else set()


def _with_path(scene: Scene, report: KernelReport, typed: str, outcome: Outcome) -> Scene:
    arrays = {name: x.shape for name, x in report.trace.given.items() if hasattr(x, "shape")}
    if not typed.strip() and arrays:
        name, shape = next(iter(arrays.items()))
        point = tuple(min(at, size - 1) for at, size in zip(cycle(_TELLING), shape))
    elif found := re.fullmatch(r"\s*([\w.]+)\s*\[(.*)\]\s*", typed):
        name, point = found[1], tuple(np.atleast_1d(numbers(found[2], "follow", "follow")).tolist())
    else:
        raise LayoutError("Name an element of an array, such as in[5, 2].", argument="follow")
    assert report.trace.follow
    assert scene.chooser
    try:
        path = path_scene(cell(name, point), report.trace.follow(name, point))
    except LayoutError as error:
        raise LayoutError(str(error), argument="follow") from None
    outcome.placeholders["follow"] = cell(name, point)
    hazards = {each.message for each in report.hazards}
    return replace(
        scene,
        grids=path.grids,
        legend=path.legend,
        arrangement=(),
        focus=(),
        tables=(),
        notes=tuple(x for x in scene.notes if x.severity == "note" or x.message in hazards),
        chooser=scene.chooser._replace(heading=path.summary),
    )


def _stepped(state: KernelState, report: KernelReport, chosen: int, outcome: Outcome) -> int | None:
    result = requests_of(report, chosen)
    if result is None:
        return None
    requests, trips = len(result.addresses), result.plan.per_warp
    request = state.request if 0 <= state.request < requests else worst_request(result)
    outcome.shown |= {"warp": request // trips, "warp.count": requests // trips}
    outcome.shown |= {"trip": request % trips, "trip.count": trips}
    outcome.hidden.discard("picture")
    if state.picture == "lanes":
        outcome.hidden -= {key for key in ("warp", "trip") if outcome.shown[f"{key}.count"] > 1}
    return request


def request_at(now: Outcome, key: str, value: int) -> int:
    if "warp" not in now.shown:
        return -1
    place = now.shown | {key: min(value, now.shown[f"{key}.count"] - 1)}
    return int(place["warp"] * now.shown["trip.count"] + place["trip"])


def _parts(fix: Fix) -> tuple[str, str]:
    """What it does, and what that gained."""
    title, stop, gain = fix.description.rpartition(". ")
    return (title + ".", gain) if stop else (gain, "")


def _diff(state: KernelState, report: KernelReport, fix: Fix) -> dict[str, Any]:
    old = dict(report.trace.sources.get(report.listed_file, {}))
    if launches.needs_a_compiler(state):
        old = dict(enumerate(state.dump.splitlines(), 1))
    lines = []
    for edit in fix.edits:
        lines += [("−", old.get(number, "").strip()) for number in range(edit.first, edit.last + 1)]
        lines += [("+", line.strip()) for line in edit.text.splitlines()]
    title, gain = _parts(fix)
    text = "\n".join(edit.text for edit in fix.edits) or fix.settings
    return {"title": title, "gain": gain, "lines": lines, "text": text}

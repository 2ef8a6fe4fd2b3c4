"""The kernel panel: a launch, a dump or a capture, and the picture of one operation."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.kernels.capturing.launches import Launches
from layout_explorer.kernels.front_ends.tilelang import tracing as tilelang
from layout_explorer.kernels.front_ends.triton import tracing as triton
from layout_explorer.kernels.front_ends.triton.listing import shared_dump, shared_source
from layout_explorer.kernels.inspection import is_launch
from layout_explorer.kernels.operation import Detail
from layout_explorer.kernels.privacy import ShortNames
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.reporting import report_of
from layout_explorer.notations.assignments import NOT_GIVEN, as_typed, assignments, numbers
from layout_explorer.notations.triton.ir.reading import is_dump, read_module
from layout_explorer.panels import coalescing, compare, gallery, launches, puzzles, workbench
from layout_explorer.panels.bank_states import with_partner
from layout_explorer.panels.controls import (
    FOLD,
    Area,
    Button,
    Diff,
    Menu,
    Source,
    Stepper,
    Text,
    Toggle,
    Upload,
    row_of,
    senders,
)
from layout_explorer.panels.outcome import Outcome, menu, own_keys
from layout_explorer.panels.states import KernelState, with_value
from layout_explorer.views.kernel import layout_at, rows_in

_HOMES: dict[type, str] = {BankConflicts: "banks", Coalescing: "coalescing", Comparison: "compare"}
_MOST_LAYOUTS = 2000
_CAPTURED = "A TileLang kernel is shown. To see another kernel, paste it here."
_module = lru_cache(maxsize=1)(read_module)  # a dump is not read again for other arguments
_THRESHOLDS = {"costs time": ""} | {f"is over {n}× ideal": n for n in ("1", "1.5", "2", "4")}
_OF_THE_VIEW = ("layout", "fix", "output", "picture", "follow")
FORM = (
    row_of(
        Menu("example", "Examples", "wide"),
        Area("dump", "Kernel", "grow", "Paste CUDA C++, PTX or a .ttgir file.", 1),
        Text("args", "Arguments", "grow", "n=1024, stride=64"),
        Text("grid", "Grid", "narrow", "2, 2"),
        Text("block", "Block", "narrow", "32, 8"),
        Toggle(f"{FOLD}more", "More"),
        Button("run", "Run", "primary"),
    ),
    row_of(
        Upload("upload.dump", "Upload a kernel"),
        Text("program", "Program", "narrow", "0"),
        Text("kernel", "Which kernel", "wide", "transpose<float, 32>"),
        Text("shared_bytes", "Dynamic shared bytes", "narrow", "0"),
        Text("arch", "Architecture", "narrow"),
        Menu("threshold", "An error if it", "wide", options=_THRESHOLDS),
        Area("python", "Python source", "grow", "Paste the kernel, to mark its lines.", 2),
        Upload("upload.python", "Upload"),
        fold=f"{FOLD}more",
    ),
    row_of(Source("source", "Kernel"), place="source"),
    row_of(
        Diff("diff", "A fix"),
        Button("apply", "Apply and run", "primary"),
        Menu("fix", "Fixes that were tried", "wide"),
        place="card",
    ),
    row_of(
        Menu("picture", "Draw"),
        Text("follow", "Follow", hint="in[5, 2]"),
        Stepper("warp", "Warp"),
        Stepper("trip", "Trip"),
        place="view",
    ),
    row_of(
        *senders("banks", "coalescing", "compare"),
        Menu("layout", "The kernel's layouts", "widest"),
        *senders("fragment"),
        Menu("output", "An output", "medium"),
        *senders("warps"),
        place="send",
    ),
)


@cache
def _example(ending: str) -> str:
    return (files("layout_explorer.panels") / "examples" / f"transpose.{ending}").read_text("utf-8")


def can_open(text: str) -> bool:
    if is_launch(text):
        return True
    with suppress(LayoutError):
        return is_dump(text) and bool(_module(text))
    return False


def examine(state: KernelState) -> Outcome:
    outcome = Outcome(hidden={"layout", "send.fragment", *(f"send.{x}" for x in _HOMES.values())})
    outcome.hidden |= {"output", "send.warps"}
    workbench.lay_out(state, outcome)
    if is_launch(state.dump):
        return _of_a_launch(state, outcome)
    outcome.hidden |= {"grid", "block", "run", "kernel", "shared_bytes"}
    if state.capture:
        outcome.placeholders["dump"] = _CAPTURED
        outcome.hidden |= {"python", "upload.python", "arch"}
        if not state.capture.scalars:
            outcome.placeholders["args"] = "All of them are built in."
        if not state.capture.scalars and not state.args.strip():
            outcome.disabled.add("args")
    with outcome.blaming("dump", own_keys(state) | {"num_programs": "args"}):
        report = _shown(state, outcome)
        if outcome.scene and not state.dump.strip() and not state.capture:
            outcome.scene = replace(outcome.scene, summary=f"Example: {outcome.scene.summary}")
        if not state.args.strip():
            outcome.shown["args"] = typed_arguments(report)
        if labels := dict(list(report.trace.distinct_layouts.items())[:_MOST_LAYOUTS]):
            outcome.options["layout"] = labels
            names = list(labels.values())
            wanted = state.layout or layout_at(report, state.operation)
            outcome.shown["layout"] = wanted if wanted in names else names[0]
            outcome.hidden -= {"layout", "send.fragment"}
    return outcome


def _shown(state: KernelState, outcome: Outcome) -> KernelReport:
    view = {key: getattr(KernelState, key) for key in (*_OF_THE_VIEW, "operation", "request")}
    report = _report(replace(state, totals=(), totals_before=(), **view))
    workbench.show(state, report, _chosen(state, report), outcome)
    outcome.result = report
    outcome.placeholders["arch"] = report.arch
    if home := _HOMES.get(type(_detail(state, report).result)):
        outcome.hidden.discard(f"send.{home}")
    return report


def _of_a_launch(state: KernelState, outcome: Outcome) -> Outcome:
    outcome.hidden |= {"python", "upload.python"}
    if not launches.needs_a_compiler(state):
        outcome.hidden |= {"arch"} if ".npy" in state.args.lower() else {"arch", "run"}
    outcome.placeholders |= {"args": launches.example_arguments(state), "program": "all"}
    box = "source" if "dump" in outcome.hidden else "dump"
    with outcome.blaming(box, own_keys(state) | {"run": "run"}):
        report = _shown(state, outcome)
        if report.rows and report.rows[_chosen(state, report)].fragment:
            outcome.hidden.discard("send.fragment")
        if names := list(launches.tables_in(report)):
            outcome.options["output"] = menu(*names)
            outcome.shown["output"] = state.output if state.output in names else names[0]
            outcome.hidden -= {"output", "send.warps"}
    return outcome


def typed_arguments(report: KernelReport) -> str:
    """A guess is never written in the box, where it would pass for the user's own value."""
    numbers = (each for each in report.arguments if not each.is_pointer)
    return as_typed({each.name: NOT_GIVEN if each.assumed else each.value for each in numbers})


@lru_cache(maxsize=1)  # choosing another operation does not run the kernel again
def _report(state: KernelState) -> KernelReport:
    if is_launch(state.dump):
        return report_of(launches.trace_of(state), _threshold(state.threshold))
    args = assignments(state.args, "args")
    program = numbers(state.program.strip() or "0", "program", "program")
    threshold = _threshold(state.threshold)
    if state.capture:
        return report_of(tilelang.trace_of(state.capture, args, program), threshold)
    is_example = not state.dump.strip()
    module = _module(_example("ttgir") if is_example else state.dump)
    python = _example("txt") if is_example else state.python
    trace = triton.trace_of(module, args, program, state.arch.strip() or None, python)
    return report_of(trace, threshold)


@lru_cache(maxsize=2)  # the link is made anew after every edit, in any panel
def shared(state: KernelState) -> KernelState:
    if is_launch(state.dump):
        return launches.shared(state)
    dump, python = _shared_texts(state.dump, state.python)
    return replace(state, dump=dump, python=python, compiled=None)


@lru_cache(maxsize=2)
def _shared_texts(dump: str, python: str) -> tuple[str, str]:
    """Without the log around the dump, the names of folders, and the rest of the source file."""
    module = None
    with suppress(LayoutError):
        module = _module(dump)
    shown = shared_dump(module) if module else ShortNames().in_dump(dump)
    return shown, shared_source(module, python)


@lru_cache(maxsize=3)
def shared_paste(dump: str) -> str:
    """A layout may have been picked from any of several modules, so then all are kept."""
    return (
        _shared_texts(dump, "")[0]
        if dump.count("tt.func public") == 1
        else ShortNames().in_dump(dump)
    )


def _threshold(typed: str) -> float | None:
    if not typed.strip():
        return None
    try:
        return float(typed.strip().rstrip("x×").replace(",", "."))
    except ValueError:
        message = f"threshold must be a number such as 1.5, but it is {brief(typed)}."
        raise LayoutError(message, argument="threshold") from None


def _chosen(state: KernelState, report: KernelReport) -> int:
    return state.operation if 0 <= state.operation < rows_in(report) else 0


def _detail(state: KernelState, report: KernelReport) -> Detail:
    chosen = _chosen(state, report)
    return report.rows[chosen].detail() if chosen < len(report.rows) else Detail()


def edited(state: KernelState, key: str, value: Any, now: Outcome) -> KernelState:
    if key in ("dump", "source"):
        return loaded(state, value)
    if key == "example" and not value:
        return state
    if key == "example":
        return puzzles.version(state.puzzle, value) if state.puzzle else gallery.example(value)
    if key == "operation" and state.picture == "path":
        state = replace(state, picture="lanes")
    if key in ("warp", "trip"):
        return replace(state, request=workbench.request_at(now, key, value))
    state = state if key in _OF_THE_VIEW else replace(state, request=-1)
    if key == "operation" and now.result and layout_at(now.result, value):
        return replace(with_value(state, key, value), layout="")
    if key in ("operation", *_OF_THE_VIEW):
        return with_value(state, key, value)
    if key == "apply":
        state = launches.with_fix_applied(state, now.result.fixes[now.shown["fix"]])
    if key in ("run", "apply"):
        return launches.run(state, _threshold(state.threshold))
    return launches.without_fixes(replace(with_value(state, key, value), operation=0))


def loaded(state: KernelState, thing: Any) -> KernelState:
    """The answers outlast a new dump of the same kernel, but not one of another."""
    if not isinstance(thing, str):
        raise LayoutError("The kernel panel takes a whole kernel, and not a layout.")
    names = {_name_in(state.dump), _name_in(thing)} - {None}
    if state.capture and not (thing.strip() or state.dump):
        return state
    was_launch, is_a_launch = is_launch(state.dump), is_launch(thing)
    if is_a_launch and not was_launch and not (state.grid or state.block):
        return KernelState(thing, program="", threshold=state.threshold)
    if (is_a_launch or was_launch or state.grid) and not is_dump(thing):
        if not launches.needs_a_compiler(state):  # its names and lines were those of other PTX
            state = replace(state, compiled=None, ir="", capture=None)
        return replace(state, dump=thing, operation=0)
    if state.capture or state.grid or was_launch or (len(names) > 1 and state.dump.strip()):
        return KernelState(thing, threshold=state.threshold)
    args = state.args if state.dump.strip() and thing.strip() else ""
    return replace(state, dump=thing, args=args, operation=0, layout="")


def _name_in(text: str) -> str | None:
    found = re.search(r"tt\.func (?:public )?@([\w.$]+)", text)
    return found[1] if found else None


def sent(state: KernelState, now: Outcome, target: str) -> Any:
    """A layout for the fragment panel. For the others, the whole state of their boxes."""
    if target == "warps":
        return launches.for_warps(now.result, now.shown["output"])
    if target == "fragment" and now.result.block:
        return now.result.rows[_chosen(state, now.result)].fragment
    if target == "fragment":
        return now.result.layouts[now.shown["layout"]]
    detail = _detail(state, now.result)
    if detail.result is None or _HOMES.get(type(detail.result)) != target:
        raise LayoutError(f"The {target} panel cannot show this operation.")
    if isinstance(detail.result, BankConflicts):
        return with_partner(detail.result, detail.partners)
    if isinstance(detail.result, Coalescing):
        return coalescing.REOPENS[Coalescing](detail.result)
    assert isinstance(detail.result, Comparison)
    return compare.REOPENS[Comparison](detail.result)


def _state_of_kernel(result: KernelReport) -> KernelState:
    given = {each.name: each.value for each in result.arguments if not each.assumed}
    program = result.program if any(result.program[1:]) else result.program[:1]
    state = KernelState(
        args=as_typed(given),
        program=", ".join(map(str, program)),
        threshold=f"{result.threshold:g}" if result.threshold else "",
    )
    state = replace(state, **result.trace.boxes)
    return launches.state_of(result, state) if result.block else state


def _state_of_the_heaviest(launches: Launches) -> KernelState:
    if not launches:
        raise LayoutError("The capture has no launch to show.")
    return _state_of_kernel(max(launches, key=lambda report: report.sectors))


REOPENS = {KernelReport: _state_of_kernel, Launches: _state_of_the_heaviest}

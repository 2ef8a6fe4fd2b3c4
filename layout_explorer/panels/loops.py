"""The loops panel: a T.Parallel loop, its fragments' layouts, and who runs each iteration."""

import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from layout_explorer.analysis.loops.check import check_loop
from layout_explorer.analysis.loops.rule import LoopCheck
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import coordinate_names
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.notations.python_line import rebuilding_line
from layout_explorer.notations.reading import as_fragment, named_layouts, parse
from layout_explorer.panels.controls import Area, Button, Menu, Text, row_of
from layout_explorer.panels.outcome import Outcome, edited_example, menu, number, own_keys
from layout_explorer.panels.packing import pack, unpack
from layout_explorer.panels.states import CUSTOM, LoopsState
from layout_explorer.views.loops import loop_scene

_MMA = 'Fragment((16, 8), "i % 8 * 4 + j // 2")'
_SCALE = "for i, j in T.Parallel(16, 8):\n    A[i, j] = A[i, j] * v[i]"
EXAMPLES = {
    "The diagonal": LoopsState(),
    "A row scale, not replicated": LoopsState(
        source=_SCALE, layouts=f'A = {_MMA}\nv = Fragment((16,), "i % 8 * 4")', threads="32"
    ),
    "A row scale, replicated": LoopsState(
        source=_SCALE,
        layouts=f'A = {_MMA}\nv = Fragment((16,), "i % 8 * 4 + rep", replicate=4)',
        threads="32",
    ),
    "A transpose in place": LoopsState(
        source="for i, j in T.Parallel(8, 8):\n    A[i, j] = A[j, i]",
        layouts='A = Fragment((8, 8), "i * 4 + j // 2")',
        threads="32",
    ),
}
_SENT = "the layout that was sent here"
_LAUNCH = re.compile(r"^[^#\n]{0,200}?\bKernel\(([^:]{0,400}):", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*# (?!read with).*", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^[ \t]*(?!forward_|replicate\b)([^\W\d]\w{0,80}) *=(?!=)", re.MULTILINE)
FORM = (
    row_of(
        Menu("example", "Example", "wide"),
        Text("threads", "Threads", hint="as needed"),
        Text("constants", "Names", "grow", "block_M=64, block_N=32"),
        Text("line", "Loop at line", hint="any"),
    ),
    row_of(Button("fix", "Apply the suggested layouts", "primary"), place="fix"),
    row_of(
        Area("source", "Loop", "grow", "A loop, or TileLang's error about one"),
        Area("layouts", "Fragments", "grow", "A = a layout in any notation"),
    ),
)


def examine(state: LoopsState) -> Outcome:
    outcome = Outcome(options={"example": menu(*EXAMPLES, CUSTOM)}, hidden={"fix"})
    with outcome.blaming("source", own_keys(state) | {"fragments": "layouts"}):
        threads = number(state.threads, "threads") if state.threads.strip() else None
        line = number(state.line, "line") if state.line.strip() else None
        check = check_loop(state.source, _layouts(state), threads, state.constants, line=line)
        outcome.result = check
        if check.loop.threads:
            outcome.placeholders["threads"] = str(check.loop.threads)
        outcome.scene = loop_scene(check)
        if check.suggestion:
            outcome.hidden.discard("fix")
    return outcome


def _layouts(state: LoopsState) -> dict[str, Layout]:
    """Each `name = layout`, which may run over several lines; or a listing that names them."""
    listing, *parts = _ASSIGNMENT.split(_COMMENT_LINE.sub("", state.layouts))
    try:
        layouts = named_layouts(listing)
        for name, code in zip(parts[::2], parts[1::2], strict=True):
            if name in layouts:
                raise LayoutError(f"{name} is given twice. Keep one.")
            if code.strip() == _SENT and state.sent:
                layouts[name] = _sent_as(name, state)
            else:
                layouts[name] = as_fragment(code, name)
    except LayoutError as error:
        raise LayoutError(str(error), argument="layouts") from None
    return layouts


def _sent_as(name: str, state: LoopsState) -> Layout:
    """One that was sent alone may be renamed in the box."""
    for packed in state.sent:
        if packed.name == name or len(state.sent) == 1:
            return unpack(packed)
    raise LayoutError(f"No layout was sent here for {name}. Give it a formula.")


def edited(state: LoopsState, key: str, value: Any, now: Outcome) -> LoopsState:
    if key == "fix":
        return state if "fix" in now.hidden else _with_suggestion(state, now.result.suggestion)
    if key == "source" and _launches(value) not in ([], _launches(state.source)):
        state = replace(state, threads="")  # the box would overrule the kernel's own count
    return edited_example(state, key, value, EXAMPLES)


def _with_suggestion(state: LoopsState, suggestion: Mapping[str, str]) -> LoopsState:
    """What the user wrote stays in the box: as it is, or as a comment if it is replaced."""
    current = _layouts(state)
    changed = {name: code for name, code in suggestion.items() if parse(code) != current.get(name)}
    written = state.layouts
    starts = [(found.start(), found[1]) for found in _ASSIGNMENT.finditer(written)]
    edges = [start for start, _ in starts] + [len(written)]
    listing = written[: edges[0]].rstrip()
    listed = named_layouts(_COMMENT_LINE.sub("", listing))
    if listed.keys() & changed.keys():  # one of its layouts cannot be commented out alone
        kept = with_layouts(state, {n: x for n, x in listed.items() if n not in changed})
        listing = f"{_commented(listing)}\n{kept.layouts}".rstrip()
        state = replace(state, sent=(*state.sent, *kept.sent))
    entries = [listing]
    for (start, name), stop in zip(starts, edges[1:], strict=True):
        entry = written[start:stop].rstrip()
        if name in changed:
            entry = f"{_commented(entry)}\n{name} = {_spelt_like(entry, changed.pop(name))}"
        entries.append(entry)
    entries += [f"{name} = {code}" for name, code in changed.items()]
    return replace(state, example=CUSTOM, layouts="\n".join(filter(None, entries)))


def _commented(text: str) -> str:
    return textwrap.indent(text, "# ", lambda line: not line.lstrip().startswith("#"))


def _spelt_like(entry: str, code: str) -> str:
    """A suggestion is TileLang's code. It becomes a formula for a user who writes those."""
    is_formula = re.search(r"""= *(?:lx\.)?Fragment\([^"']*["']""", entry)
    return rebuilding_line(parse(code)).removeprefix("lx.") if is_formula else code


def _launches(source: str) -> list[str]:
    return _LAUNCH.findall(source)


def loaded(state: LoopsState, thing: Layout | str) -> LoopsState:
    """Text is the loop. A layout gets a loop over all of it."""
    if isinstance(thing, str):
        return LoopsState(CUSTOM, thing, layouts="", threads="")
    fragment = as_fragment(thing, "A loop's buffer")
    names = ", ".join(coordinate_names(len(fragment.shape)))
    extents = ", ".join(map(str, fragment.shape))
    loop = f"for {names} in T.Parallel({extents}):\n    A[{names}] = 0"
    state = LoopsState(CUSTOM, loop, threads=str(fragment.threads.stop))
    return with_layouts(state, {"A": fragment})


def with_layouts(state: LoopsState, layouts: Mapping[str, Layout]) -> LoopsState:
    """Each is written out in the box if it has formulas, and else kept beside it."""
    lines = []
    sent = []
    for name, layout in layouts.items():
        code = rebuilding_line(layout.with_name("A")).removeprefix("lx.")
        if not code.startswith("Fragment(") or parse(code) != layout:
            code = _SENT
            sent.append(pack(layout.with_name(name)))
        lines.append(f"{name} = {code}")
    return replace(state, layouts="\n".join(lines), sent=tuple(sent))


def _state_of_loop_check(result: LoopCheck) -> LoopsState:
    assert result.question is not None
    source, given, threads, constants, line = result.question
    layouts: dict[str, Layout] = dict(result.fragments)
    for access in result.loop.accesses:
        if access.buffer in given and access.buffer not in layouts:
            with suppress(LayoutError):  # the check could not use it either
                layouts[access.buffer] = parse(given[access.buffer])
    state = LoopsState(
        CUSTOM,
        str(source),
        threads=str(threads or ""),
        constants=", ".join(f"{name} = {value}" for name, value in constants.items()),
        line=str(line or ""),
    )
    return with_layouts(state, layouts)


REOPENS = {LoopCheck: _state_of_loop_check}

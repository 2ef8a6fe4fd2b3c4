"""What a loop's check did not cover, or had to assume."""

from collections.abc import Collection, Iterator, Sequence

from layout_explorer.analysis.loops.context import FRAGMENT, GLOBAL, PRIVATE, REDUCER, SHARED
from layout_explorer.analysis.loops.model import Loop
from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import brief, listing, times

_ALL = 1000  # every name is listed
_WHY_UNCHECKED = {
    "": "taken as global or shared memory",
    GLOBAL: "in global memory",
    SHARED: "in shared memory",
    PRIVATE: "private to each thread",
    REDUCER: "a reducer, which every thread may add to",
}


def unchecked_buffers(loop: Loop, checked: Collection[str], kind: str) -> list[str]:
    """Those of one kind, which is empty for a buffer that the text does not declare."""
    names = dict.fromkeys(access.buffer for access in loop.accesses)
    return [name for name in names if name not in checked and loop.kinds.get(name, "") == kind]


def unexplained_error(
    loop: Loop, checked: Collection[str], findings: Sequence[Finding]
) -> Iterator[Finding]:
    """The compiler failed, so finding nothing is no pass."""
    if not loop.error or any(
        f.severity == "error" or f.code == "tilelang_rejects" for f in findings
    ):
        return
    message = f"The text has a compiler's error, {brief(loop.error)}, which this does not explain."
    if checked:
        hint = "The failed compile may have used other layouts. Check with those that it inferred."
        yield Finding("error_unexplained", "warning", message, hint)
    else:
        yield Finding("layout_missing", "error", message, "Give the layout of each fragment.")


def coverage_findings(
    loop: Loop, checked: Collection[str], given: Collection[str]
) -> Iterator[Finding]:
    if lacking := unchecked_buffers(loop, checked, FRAGMENT):
        sized = [f"{n} ({times(loop.shapes[n])})" if n in loop.shapes else n for n in lacking]
        yield Finding(
            "layout_missing",
            "error",
            f"No layout was given for {listing(sized, _ALL)}, which the text declares as "
            f"{'a fragment' if len(lacking) == 1 else 'fragments'}, so the loop cannot be passed.",
            f"Give one, as in {lacking[0]} = Fragment(...). TileLang prints the layouts that it "
            'infers with the pass option "tl.layout_visualization_enable".',
        )
    reasons = [
        f"{listing(names, _ALL)} ({why})"
        for kind, why in _WHY_UNCHECKED.items()
        if (names := unchecked_buffers(loop, checked, kind))
    ]
    # With one buffer and no fragment, the headline has said all of this.
    lone = not given and len({access.buffer for access in loop.accesses}) == 1
    if reasons and not lone:
        assumed = unchecked_buffers(loop, checked, "")
        hint = "If one of them is a fragment, give its layout." if assumed else ""
        yield Finding(
            "unchecked", "note", f"Owners were not checked for {'; '.join(reasons)}.", hint
        )
    blind = [a.text for a in loop.accesses if a.writes and a.indices is None]
    if blind:
        message = f"The index of {listing(blind)} depends on data, so no race on it was looked for."
        yield Finding("unchecked_race", "note", message)
    if loop.calls:
        message = f"What {listing(loop.calls, _ALL)} does was not followed."
        hint = "If it uses a fragment, write its body into the loop."
        yield Finding("unchecked", "note", message, hint)
    if loop.thread_limits and checked:
        message = (
            f"Only some threads reach the loop, because of {listing(loop.thread_limits)}. It was "
            "checked as if every thread that holds an element did."
        )
        yield Finding("assumed", "warning", message)
    if loop.assumed:
        values = listing([f"{name} = {value}" for name, value in loop.assumed.items()], _ALL)
        message = f"Taken from the function's defaults: {values}."
        yield Finding("assumed", "note", message, "If the caller passes other values, give those.")
    if unused := [name for name in given if all(name != a.buffer for a in loop.accesses)]:
        yield Finding(
            "unused_fragment", "note", f"The loop does not use {listing(unused, last='or')}."
        )

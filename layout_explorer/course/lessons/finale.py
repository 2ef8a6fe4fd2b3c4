"""Lesson 14: the learner edits the three layouts of a real kernel's IR."""

import re
from collections.abc import Sequence
from typing import Any

from layout_explorer.analysis.kernel.operation import Operation
from layout_explorer.analysis.kernel.sources import inspect_kernel
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import brief, listing
from layout_explorer.course import judges
from layout_explorer.course.judges import Exercise, Judge, Objection
from layout_explorer.course.pictures import PLAIN, labelled, sketch
from layout_explorer.course.texts import example
from layout_explorer.notations.reading import parse

_TILE = (64, 64)
_THREADS = 128
_NAMES = ("#blocked", "#blocked1", "#shared")
_DEFINITION = re.compile(r"(#\w+) *= *(#ttg\.\w+<[^<>]*>)")
_EVERY_ACCESS = ("global_load", "global_store", "shared_store", "shared_load")


def slow_kernel() -> list[Exercise]:
    row = sketch(
        "One row of the tile, and its first sector",
        (1, 64),
        ("", "float"),
        lambda _: None,
        lambda n: 0 if n < 8 else PLAIN,
    )
    return [
        Exercise(judges.a_number(64 * 64 * 4 // 32, row), "Count the tile's bytes first."),
        Exercise(
            _repairs("#blocked", ["global_load"]),
            "In x, neighbours along a row are neighbours in memory. Run the lanes that way.",
        ),
        Exercise(
            _repairs("#blocked1", ["global_store"]),
            "Element (i, j) goes to y + j * n + i. Which of i and j moves the address by one?",
        ),
        Exercise(
            _repairs("#shared", _EVERY_ACCESS),
            "A column's 32 floats need 32 banks, so 32 rows must each be shuffled differently.",
        ),
    ]


def _repairs(name: str, kinds: Sequence[str]) -> Judge:
    """The accesses of these kinds must be ideal. A layout with no name replaces `name`."""

    def judge(answer: Any) -> Objection | None:
        report = inspect_kernel(edited_dump(answer, name), {"n": 8192})
        by_kind = {row.kind: row for row in report.rows}
        return next(filter(None, (_objection_to(by_kind[kind]) for kind in kinds)), None)

    return judge


def _objection_to(access: Operation) -> Objection | None:
    what = f"The {access.kind.replace('_', ' ')} on line {access.line}"
    if access.cost is None:
        raise LayoutError(f"{what} cannot be counted. {access.reason}")
    if access.cost == access.ideal:
        return None
    unit = "sectors" if access.kind.startswith("global") else "wavefronts"
    picture = labelled(access.result, "One request, with your layouts")
    words = f"{what} takes {access.cost:,} {unit}, where {access.ideal:,} would do."
    return Objection(words, picture)


def edited_dump(answer: Any, name: str) -> str:
    """The lesson's IR with the answer's layouts. The answer is some of its lines, or all of it."""
    if not isinstance(answer, str):
        raise LayoutError(f"The answer should be a line of the IR, but it is {brief(answer)}.")
    dump = example("slow transpose")
    limits.check_text(answer, 2 * len(dump))
    text = f"{name} = {answer}" if answer.lstrip().startswith("#ttg.") else answer
    rest = _DEFINITION.sub("", text).split()
    if rest and rest != _DEFINITION.sub("", dump).split():
        raise LayoutError(
            f"Only the lines that define {listing(_NAMES)} may change, and each must keep the form "
            f"{name} = #ttg...<{{...}}>."
        )
    given = dict(_DEFINITION.findall(" ".join(text.split())))
    for alias, encoding in given.items():
        _check_usable(alias, encoding)
    return _DEFINITION.sub(lambda line: f"{line[1]} = {given.get(line[1], line[2])}", dump)


def _check_usable(alias: str, encoding: str) -> None:
    """Triton would refuse these, where `inspect_kernel` would count them."""
    if alias not in _NAMES:
        raise LayoutError(f"The kernel has no {brief(alias)}. Its layouts are {listing(_NAMES)}.")
    layout = parse(encoding, _TILE)
    layout.assert_ok()
    if isinstance(layout, Fragment) == (alias == "#shared"):
        kind = "shared memory" if alias == "#shared" else "registers"
        raise LayoutError(f"{alias} must stay a layout of {kind}.")
    if isinstance(layout, Fragment) and (len(layout.threads), layout.warp_size) != (_THREADS, 32):
        raise LayoutError(
            f"In {alias}, threadsPerWarp must multiply to 32, and warpsPerCTA to the kernel's 4."
        )

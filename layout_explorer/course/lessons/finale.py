"""Lesson 14: the learner edits the three layouts of a real kernel's IR."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import brief, listing
from layout_explorer.course import judges
from layout_explorer.course.judges import Exercise, Judge, Objection
from layout_explorer.course.pictures import PLAIN, labelled, sketch
from layout_explorer.course.texts import example
from layout_explorer.kernels.inspection import inspect_kernel
from layout_explorer.kernels.operation import Operation
from layout_explorer.notations.reading import parse
from layout_explorer.notations.writing import write

_TILE = (64, 64)
_THREADS = 128
_NAMES = ("#blocked", "#blocked1", "#shared")
_IDEAL_SECTORS = 64 * 64 * 4 // 32
_IDEAL_WAVEFRONTS = 64 * 64 * 4 // 128
_ENCODING = r"#ttg\.\w+<[^<>]*>"
_DEFINITION = re.compile(rf"(#\w+) *= *({_ENCODING})")
_COMMENT = re.compile(r"(?://|# ).*")
_EVERY_ACCESS = ("global_load", "global_store", "shared_store", "shared_load")


def slow_kernel() -> list[Exercise]:
    row = sketch(
        "One row of the tile, and its first sector",
        (1, 64),
        ("", "float"),
        lambda _: None,
        lambda n: 0 if n < 8 else PLAIN,
    )
    slow = dict(_DEFINITION.findall(example("slow transpose")))
    exchanged = {"#blocked": slow["#blocked1"], "#blocked1": slow["#blocked"]}
    return [
        Exercise(judges.a_number(_IDEAL_SECTORS, row), "Count the tile's bytes first."),
        Exercise(
            _repairs("#blocked", ["global_load"]),
            "A warp should read a run of one row of x, and no two warps the same run.",
        ),
        Exercise(
            _repairs("#blocked1", ["global_store"]),
            "Element (i, j) goes to y + j * n + i. Which of i and j moves the address by one?",
        ),
        Exercise(
            _repairs("#shared", _EVERY_ACCESS, done=exchanged),
            "A column's 32 floats need 32 banks, so 32 rows must each be shuffled differently.",
        ),
    ]


def _repairs(name: str, kinds: Sequence[str], done: Mapping[str, str] = {}) -> Judge:
    """The accesses of these kinds must be ideal. `done` stands in for layouts that are left out."""

    def judge(answer: Any) -> Objection | None:
        given = layouts_in(answer, name)
        report = inspect_kernel(edited_dump({**done, **given}), {"n": 8192})
        by_kind = {row.kind: row for row in report.rows}
        objection = next(filter(None, (_objection_to(by_kind[kind]) for kind in kinds)), None)
        if objection and any(given.get(alias, ours) != ours for alias, ours in done.items()):
            way_out = (
                "Not every pair of blocked layouts has a perfect swizzle: try leaving yours out."
            )
            return objection._replace(words=f"{objection.words} {way_out}")
        return objection

    return judge


def _objection_to(access: Operation) -> Objection | None:
    what = f"The {access.kind.replace('_', ' ')} on line {access.line}"
    if access.cost is None:
        raise LayoutError(f"{what} cannot be counted. {access.reason}")
    if access.kind.startswith("global"):
        unit, ideal, title = "sectors", _IDEAL_SECTORS, "One request. Pink is fetched and not used"
    else:
        unit, ideal, title = "wavefronts", _IDEAL_WAVEFRONTS, "The tile by bank, and one request"
    if access.cost <= ideal:
        return None
    words = f"{what} takes {access.cost:,} {unit}, where {ideal:,} would do."
    return Objection(words + _cause(access), replace(labelled(access.result, title), legend=()))


def _cause(access: Operation) -> str:
    """Lanes that run the right way still waste if the warps reach past the tile, and so repeat."""
    if not access.kind.startswith("global") or (access.ratio or 0) > 1:
        return ""
    return (
        " The lanes are right, but several warps move the same elements: sizePerThread x "
        "threadsPerWarp x warpsPerCTA is larger than the tile along one side."
    )


def layouts_in(answer: Any, name: str) -> dict[str, str]:
    """Encodings by alias, from some lines of the IR or all of it. A layout alone is `name`'s."""
    dump = example("slow transpose")
    if isinstance(answer, str):
        limits.check_text(answer, 2 * len(dump))
    lines = _as_definitions(answer, name)
    text = " ".join(_COMMENT.sub("", lines).split())
    rest = _words_besides_definitions(text)
    if rest and rest != _words_besides_definitions(dump):
        raise LayoutError(
            f"Only the lines that define {listing(_NAMES)} may change, and each must keep the form "
            f"{name} = #ttg...<{{...}}>."
        )
    given = dict(_DEFINITION.findall(text))
    for alias, encoding in given.items():
        _check_usable(alias, encoding)
    return given


def _as_definitions(answer: Any, name: str) -> str:
    """A layout alone, in any notation, becomes the line that defines `name`."""
    is_text = isinstance(answer, str)
    if is_text and _DEFINITION.search(answer):
        return str(answer)
    layout = parse(answer, _TILE if is_text else None)
    encoding = re.findall(_ENCODING, write(layout, "triton"))[0]
    return f"{name} = {encoding}"


def _words_besides_definitions(text: str) -> list[str]:
    return _DEFINITION.sub("", text).split()


def edited_dump(layouts: Mapping[str, str]) -> str:
    dump = example("slow transpose")
    return _DEFINITION.sub(lambda line: f"{line[1]} = {layouts.get(line[1], line[2])}", dump)


def _check_usable(alias: str, encoding: str) -> None:
    """Triton would refuse these. The reasons here are in the lesson's own terms."""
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

"""Lessons 5b, 6 and 7: sectors, banks and swizzles."""

from typing import Any

from layout_explorer.analysis.access.patterns import pattern
from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts
from layout_explorer.analysis.coalescing.access import Coalescing, coalescing
from layout_explorer.analysis.coalescing.model import sectors
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.course import judges
from layout_explorer.course.answers import numbers
from layout_explorer.course.judges import Exercise, Judge
from layout_explorer.course.pictures import PLAIN, labelled, sketch
from layout_explorer.notations.reading import parse
from layout_explorer.scene.model import Scene

_COLUMNS = 1001
_FLOATS_IN_A_SECTOR = 8


def first_lanes(shape: tuple[int, int], axes: tuple[str, str], start: int, step: int) -> Scene:
    """Words of memory, with the first lanes on those that they read."""
    lanes = {start + lane * step: lane for lane in range(6)}
    return sketch(
        "Where lanes 0 to 5 read. The others carry on",
        shape,
        axes,
        lanes.get,
        lambda word: lanes.get(word, PLAIN),
    )


def sector_counts() -> list[Exercise]:
    in_sectors = (10, _FLOATS_IN_A_SECTOR), ("sector", "float")
    late = sectors("ld.b32", range(12, 140, 4))
    return [
        Exercise(
            judges.a_number(sectors("ld.b32", range(0, 256, 8)), first_lanes(*in_sectors, 0, 2)),
            "How many lanes fit in one sector now?",
        ),
        Exercise(
            judges.named_numbers(
                {"sectors": late, "unused bytes": late * 32 - 128},
                first_lanes(*in_sectors, 3, 1),
            ),
            "Find the sector of the last lane. The warp wants 128 of the bytes that come.",
        ),
        Exercise(
            judges.achieves(_read_by, _not_one_warp),
            "In one request every lane reads the same slot. Let 8 lanes share a row.",
        ),
        Exercise(
            judges.achieves(_with_pitch, _padded_too_much),
            "Every row must start where a sector does.",
        ),
    ]


def _read_by(answer: Any) -> Coalescing:
    fragment = judges.comparable(Fragment((32, 8), "i, j"), answer)
    fragment.assert_ok()
    return coalescing(fragment, "(32,8):(1024,1)", 4, "ld.b32")


def _not_one_warp(load: Coalescing) -> str:
    if load.requests == 8 and len(load.fragment.threads) == 32:
        return ""
    return (
        f"No sector is wasted, but that takes {len(load.fragment.threads)} threads and "
        f"{load.requests} requests. Use 32 threads, with 8 slots each."
    )


def _with_pitch(answer: Any) -> Coalescing:
    pitch = numbers(answer, 0, "a whole number of floats")
    if pitch < _COLUMNS:
        raise LayoutError(f"A pitch of {pitch} cannot hold a row of {_COLUMNS} floats.")
    return coalescing(distribute((32, 8), 32), f"(32,8):({pitch},1)", 4, "ld.b32")


def _padded_too_much(load: Coalescing) -> str:
    is_least = load.memory.offsets[1, 0] - _COLUMNS < _FLOATS_IN_A_SECTOR
    return "" if is_least else "Every sector is full, but a smaller pitch does that too."


def fits(fragment: Fragment, size: int, op: str, spare: int = 0) -> Judge:
    """A one-to-one memory layout with no conflict, and at most `spare` unused elements."""
    plain = MemoryLayout(fragment.shape, f"i * {fragment.shape[1]} + j")

    def attempt(answer: Any) -> BankConflicts:
        return bank_conflicts(fragment, judges.comparable(plain, answer), size, op)

    def objection(result: BankConflicts) -> str:
        if not result.memory.ok:
            return result.memory.findings[0].message
        unused = result.memory.span - result.memory.size
        if unused > spare:
            return f"No conflict, but it wastes {unused} elements, and may waste {spare or 'none'}."
        return ""

    return judges.achieves(attempt, objection)


def banks() -> list[Exercise]:
    pairs = bank_conflicts(Fragment(32, "i"), "32:2", 4)
    vectors = bank_conflicts(distribute(128, 32, vector=4), "128:1", 4)
    first_group = sketch(
        "The words of the first group, by lane",
        (6, 32),
        ("word // 32", "bank"),
        lambda word: word // 4 if word < 32 else None,
        lambda word: word // 4 if word < 32 else PLAIN,
    )
    operand, op = pattern("ldmatrix", (16, 64), 2, loads=True)
    return [
        Exercise(
            judges.a_number(pairs.wavefronts, first_lanes((4, 32), ("word // 32", "bank"), 0, 2)),
            "Carry on to lane 16. Which bank does it want, and who else wants that bank?",
        ),
        Exercise(
            fits(Fragment((32, 32), "i, j"), 4, "ld.b32", spare=32),
            "Make each row start one bank later than the row above.",
        ),
        Exercise(
            judges.named_numbers(
                {"wavefronts": vectors.wavefronts, "ways": vectors.ways}, first_group
            ),
            "Wavefronts add up over the groups. Ways looks at one group: does a bank repeat in it?",
        ),
        Exercise(fits(operand, 2, op, spare=128), "Each row must start on a multiple of 16 bytes."),
    ]


def swizzles() -> list[Exercise]:
    plain = labelled(MemoryLayout((8, 8), "i * 8 + j"), "Before the swizzle", highlight=[(5, 3)])
    operand, op = pattern("ldmatrix", (16, 128), 2, loads=True)
    hopper = parse("Sw<3,4,3> o (8,32):(32,1)", element_bytes=4, swizzle_unit="byte")
    return [
        Exercise(
            judges.a_number(5 * 8 + (3 ^ 5), plain),
            "The row's start stays. Write the row and the column in binary, and XOR them.",
        ),
        Exercise(
            fits(Fragment((32, 32), "i, j"), 4, "ld.b32"),
            "Do as the tiny example does. How many bits has a column now?",
        ),
        Exercise(
            fits(operand, 2, op),
            "The bits that are read start at M + S. At which bit does the row's number start?",
        ),
        Exercise(
            judges.same_layout(hopper),
            "How many of a byte address's lowest bits lie within one 4-byte element?",
        ),
    ]

"""Lessons 12 and 13: TMA, Blackwell and AMD."""

from typing import Any

from layout_explorer.analysis.banks.conflicts import bank_conflicts
from layout_explorer.analysis.tma.box import TmaBox, tma_box
from layout_explorer.catalog.lookup import instruction
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.course import judges
from layout_explorer.course.answers import numbers
from layout_explorer.course.judges import Exercise
from layout_explorer.course.lessons.memory import first_lanes, fits
from layout_explorer.course.pictures import PLAIN, first_threads, sketch

_TENSOR = (1024, 1024)
_ACCUMULATORS = 3


def blackwell() -> list[Exercise]:
    byte = 8 * int(tma_box(_TENSOR, (8, 16), 8, swizzle=128).layout.offsets[5, 4])
    chunks = sketch(
        "Which chunk lies where, in the first rows",
        (8, 8),
        ("row", "place"),
        lambda n: n % 8 ^ n // 8 if n < 24 else None,
        lambda n: n % 8 ^ n // 8 if n < 24 else PLAIN,
    )
    accumulator = instruction("tcgen05.mma.cta_group::1.kind::f16.m64n64k16").tensor_memory
    assert accumulator is not None
    lane = int(accumulator.lanes[37, 0])
    first_rows = sketch(
        "The 128 lanes, with the first rows on theirs",
        (4, 32),
        ("warp", "lane % 32"),
        lambda n: n if n < 16 else n - 16 if 32 <= n < 35 else None,
        lambda n: n // 32 if n % 32 < 16 else PLAIN,
    )
    columns = sketch(
        "The 512 columns, 16 to a cell", (1, 32), ("", "column // 16"), lambda _: None, lambda _: 0
    )
    return [
        Exercise(
            judges.a_number(byte, chunks),
            "Find the element's chunk, and XOR that with its row. A row has 128 bytes.",
        ),
        Exercise(
            judges.achieves(_boxed, _not_32_rows),
            "The widest row is exactly as wide as the swizzle, which counts bytes.",
        ),
        Exercise(
            judges.named_numbers({"lane": lane, "warp": lane // 32}, first_rows),
            "Each run of 16 rows starts a new quarter. The lane counts from 0 to 127.",
        ),
        Exercise(
            judges.a_number(512 // _ACCUMULATORS // 16 * 16, columns),
            "A float takes one column, so an accumulator takes N of them. Round the right way.",
        ),
    ]


def _boxed(answer: Any) -> TmaBox:
    if isinstance(answer, TmaBox):
        answer = answer.request.box
    sizes = numbers(answer, None, "a box, such as (32, 64)")
    return tma_box(_TENSOR, (32, sizes) if isinstance(sizes, int) else sizes, 4, swizzle=128)


def _not_32_rows(copy: TmaBox) -> str:
    rows = copy.layout.shape[0]
    return "" if rows == 32 else f"That box is legal, but it has {rows} rows, not 32."


def amd() -> list[Exercise]:
    row = bank_conflicts(Fragment(64, "i", warp_size=64), "64:1", 4, arch="cdna3")
    operand = instruction("v_mfma_f32_16x16x32_f16").tiled(repeats=(1, 1, 2)).a
    assert operand is not None
    return [
        Exercise(
            judges.named_numbers({"wave": 3, "lane": 8}, first_threads(256, 64, "wave")),
            "A wave has 64 lanes here.",
        ),
        Exercise(
            judges.owner_of(instruction("v_mfma_f32_32x32x8_f16").c, 13, 7),
            "Which run of four is row 13 in? That says which half of the wave, and which slots.",
        ),
        Exercise(
            judges.named_numbers(
                {"passes": row.wavefronts, "ways": row.ways},
                first_lanes((4, 32), ("word // 32", "bank"), 0, 1),
            ),
            "Lanes 0 and 32 want one bank. Are they in one group?",
        ),
        Exercise(
            fits(operand, 2, "ld.b128", spare=512),
            "Every row must start on a multiple of 16 bytes. Try those paddings in turn.",
        ),
    ]

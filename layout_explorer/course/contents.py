"""The lessons, in order. Students' copies rely on their numbers, so a later one may be a 5b."""

from collections.abc import Callable
from typing import NamedTuple

from layout_explorer.course.judges import Exercise
from layout_explorer.course.lessons import (
    algebra,
    finale,
    hardware,
    kernels,
    memory,
    programs,
    registers,
)


class Lesson(NamedTuple):
    number: str
    title: str
    notebook: str
    build: Callable[[], list[Exercise]]
    size: int = 4

    @property
    def exercises(self) -> list[str]:
        return [f"{self.number}.{n + 1}" for n in range(self.size)]


LAYOUT_LESSONS = (
    Lesson("1", "Who holds this element?", "01_who_holds_this_element.ipynb", registers.owners),
    Lesson(
        "2",
        "Replicas, holes and collisions",
        "02_replicas_holes_collisions.ipynb",
        registers.replicas,
    ),
    Lesson("3", "Warps and leaders", "03_warps_and_leaders.ipynb", registers.leaders),
    Lesson(
        "4",
        "One tensor-core instruction",
        "04_one_tensor_core_instruction.ipynb",
        registers.one_instruction,
    ),
    Lesson(
        "5",
        "From one instruction to a 128x128 tile",
        "05_tiles_and_notations.ipynb",
        registers.tiles,
    ),
    Lesson("5b", "Coalescing", "05b_coalescing.ipynb", memory.sector_counts),
    Lesson("6", "Banks", "06_banks.ipynb", memory.banks),
    Lesson("7", "Swizzles and their units", "07_swizzles.ipynb", memory.swizzles),
    Lesson(
        "8",
        "Parallel loops, and a real compiler error",
        "08_loops_and_the_attention_conflict.ipynb",
        programs.loops,
    ),
    Lesson("9", "Beyond one block", "09_gathers_and_meshes.ipynb", programs.beyond),
    Lesson(
        "10", "CuTe's layouts, and composition", "10_cute_composition.ipynb", algebra.composition
    ),
    Lesson("11", "CuTe's tiles and threads", "11_cute_tiles_and_threads.ipynb", algebra.tiling),
    Lesson("12", "TMA and Blackwell", "12_tma_and_blackwell.ipynb", hardware.blackwell),
    Lesson("13", "What is different on AMD", "13_amd.ipynb", hardware.amd),
    Lesson("14", "A slow kernel's dump", "14_a_slow_kernel.ipynb", finale.slow_kernel),
)
PUZZLE_LESSONS = (
    Lesson("15", "Your first kernels", "15_first_kernels.ipynb", kernels.threads),
    Lesson("16", "Shared memory, and a transpose", "16_transpose.ipynb", kernels.shared_memory),
    Lesson("17", "Reductions", "17_reductions.ipynb", kernels.reductions),
    Lesson("18", "Matrix products", "18_matrix_products.ipynb", kernels.products),
    Lesson("19", "The same in Triton", "19_triton.ipynb", kernels.in_triton, size=3),
)
LESSONS = (*LAYOUT_LESSONS, *PUZZLE_LESSONS)

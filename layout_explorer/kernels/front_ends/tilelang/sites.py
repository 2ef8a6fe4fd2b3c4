"""The sites and arrays of a capture."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.kernels import remarks
from layout_explorer.kernels.costs import op_of
from layout_explorer.kernels.front_ends.tilelang.atomics import as_issued
from layout_explorer.kernels.front_ends.tilelang.capture import BLOCKS, Access, Capture, Run
from layout_explorer.kernels.front_ends.tilelang.merging import merge_factors, widened
from layout_explorer.kernels.front_ends.tilelang.points import evaluated
from layout_explorer.kernels.trace import (
    PROGRAM_AXES,
    Array,
    Dialect,
    Inputs,
    Position,
    Remedy,
    Site,
)
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.writing import write

_BETWEEN_ARRAYS = 2**44  # bytes, so that two never overlap


class Planned(NamedTuple):
    site: Site
    run: Run
    access: Access


class TileLangDialect(Dialect):
    narrows = True

    def for_threads(self, spellings: Mapping[str, str]) -> Remedy:
        words = (
            "In TileLang, a fragment's layout decides who moves what: copy it through a "
            "T.alloc_shared buffer, or let the last index of a parallel loop run along memory."
        )
        return Remedy(words, "", spellings)

    def for_memory(
        self, array: Array, better: MemoryLayout, spellings: Mapping[str, str]
    ) -> Remedy:
        variable = array.name.partition(" ")[0]  # a second `S` is listed as `S (2)`
        code = f"T.annotate_layout({{{variable}: {write(better, 'tilelang')}}})"
        words = "After its allocation, and in place of any layout that it is given, add"
        return Remedy(words, code, {**spellings, "TileLang": code})


def planned_sites(
    capture: Capture, layouts: Layouts, constants: Mapping[str, int]
) -> list[Planned]:
    dtypes = {buffer.name: buffer.dtype for buffer in capture.buffers}
    merges = merge_factors(capture, constants)
    array_of = cache(partial(_array, capture, layouts, constants))
    planned = []
    for run in capture.runs:
        for access in run.accesses:
            try:
                access = as_issued(access, dtypes.get(access.buffer, ""), capture.arch)
                reason = _reason(access, capture.arch)
            except LayoutError as error:
                reason = str(error)
            is_by_tensor_core = access.kind == "dot" and bool(access.reason)
            site = Site(
                access.kind,
                (Position(run.file, run.line),),
                access.instruction,
                array_of(access.buffer) if access.buffer else None,
                run.name,
                reason=reason,
                is_hidden=is_by_tensor_core or access.kind.startswith("tma_"),
                inputs=_inputs(capture, run, access, constants),
            )
            if factor := merges.get((run, access), 0):
                joined = replace(site, instruction=widened(access, factor).instruction)
                site = replace(site, joined=joined, parts=factor)
            planned.append(Planned(site, run, access))
    return planned


def _reason(access: Access, arch: str) -> str:
    reason = access.reason or access.scope.doubt
    if not access.instruction:
        return reason
    reason = remarks.no_rule(arch, access.kind, warp_size_of(arch)) or reason
    if not reason:
        op_of(access.instruction, access.kind.partition("_")[0])  # refuses one that does not exist
    return reason


def _array(capture: Capture, layouts: Layouts, constants: Mapping[str, int], name: str) -> Array:
    uses = [(run, x) for run in capture.runs for x in run.accesses if x.buffer == name]
    declared = [buffer for buffer in capture.buffers if buffer.name == name]
    names = sorted({access.buffer for run in capture.runs for access in run.accesses})
    bits = declared[0].bits if declared else uses[0][1].bits
    array = Array(name, max(bits, 1), start=_BETWEEN_ARRAYS * names.index(name))
    with suppress(LayoutError):  # its tiles are then drawn as one row
        strides = [evaluated(text, constants) for each in declared[:1] for text in each.strides]
        array = replace(array, strides=tuple(map(int, strides)))
    with suppress(LayoutError):
        if isinstance(layout := layouts.get(name), MemoryLayout) and layout.element_bits == bits:
            array = replace(array, layout=layout)
    for run, access in uses:
        if not access.offset or any(each.kind == "dot" for each in run.accesses):
            user = f"{run.name} at line {run.line} uses {name}"
            return replace(
                array, fixed_by=f"{user} in a way that limits its layout or was not followed"
            )
    return array


def _inputs(capture: Capture, run: Run, access: Access, constants: Mapping[str, int]) -> Inputs:
    """That a block is within the grid holds for every program."""

    def names_in(*formulas: str) -> frozenset[str]:
        names = constants.keys() & re.findall(r"\w+", " ".join(formulas))
        axes = dict(zip(BLOCKS, PROGRAM_AXES, strict=True))
        return frozenset(axes.get(name, name) for name in names)

    certain = {f"{name} < {size}" for name, size in zip(BLOCKS, capture.grid, strict=False)}
    conditions = {*run.scope.conditions, *access.scope.conditions} - certain
    trips = (loop.trips for loop in (*run.scope.loops, *access.scope.loops))
    return Inputs(names_in(access.offset), names_in(*conditions, *trips))

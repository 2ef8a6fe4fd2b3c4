"""The trace of a launch, from its PTX and its arguments."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from layout_explorer.core.arch import checked_arch
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import brief, listing, times
from layout_explorer.kernels import remarks
from layout_explorer.kernels.arguments import three_axes
from layout_explorer.kernels.front_ends.ptx.arguments import (
    Arguments,
    Key,
    by_parameter,
    parameters_of,
    taken,
    unknown_values_of,
)
from layout_explorer.kernels.front_ends.ptx.batches import run_grid
from layout_explorer.kernels.front_ends.ptx.endings import endings
from layout_explorer.kernels.front_ends.ptx.following import marked
from layout_explorer.kernels.front_ends.ptx.launch import Launch
from layout_explorer.kernels.front_ends.ptx.memory import MOST_SHARED_BYTES, Memory
from layout_explorer.kernels.front_ends.ptx.program import Program, called_from, file_of
from layout_explorer.kernels.front_ends.ptx.records import Compiled
from layout_explorer.kernels.front_ends.ptx.symbols import set_symbols, split_symbols
from layout_explorer.kernels.privacy import ShortNames
from layout_explorer.kernels.trace import Argument, Emit, Hop, Trace
from layout_explorer.notations.ptx.mangling import kernel_name
from layout_explorer.notations.ptx.model import Function, Module
from layout_explorer.notations.ptx.reading import read_module

_FENCES = re.compile(
    r"\bmembar\.|\bfence\.(?!proxy|mbarrier)|\b(?:ld|st|atom|red)\.\S*(?:acq|release)"
)
_OF_TRITON = re.compile(r"\bglobal_smem\b|\.ptr \.global \.align 1\b")
_MOST_BLOCKS = (2**31 - 1, 65535, 65535)
_MOST_DEPTH = 64  # of a block


@dataclass(frozen=True)
class Request:
    """A launch as the user asks for it."""

    args: Any = None
    grid: Any = None
    block: Any = None
    shared_bytes: Any = 0
    kernel: str | None = None
    program: Any = None


def entry_in(module: Module, wanted: str | None) -> Function:
    def plain(name: str) -> str:
        return re.sub(r"\s|\w+::|(?<!\w)__|(?<=unsigned) int", "", name)

    names = {entry: kernel_name(entry.name) for entry in module.entries}
    exact = [x for x in names if not wanted or wanted == x.name or plain(wanted) == plain(names[x])]
    stem = plain(wanted or "").partition("<")[0]
    similar = [x for x in names if stem == names[x].partition("<")[0]]
    found = exact or [x for x in similar if "<" not in (wanted or "") or len(similar) == 1]
    if len(found) != 1:
        choices = listing([repr(names[each]) for each in found or names], most=20, last="or")
        problem = (
            f"There is no kernel {brief(wanted)}" if not found else "There are several kernels"
        )
        raise LayoutError(f"{problem}. Give kernel as {choices}.", argument="kernel")
    return found[0]


def _sizes(request: Request, entry: Function) -> tuple[tuple[int, ...], tuple[int, ...]]:
    required = entry.tuning.get("reqntid")
    for name, value in (("grid", request.grid), ("block", request.block or required)):
        if value is None:
            example = "the blocks to launch" if name == "grid" else "the threads in each block"
            raise LayoutError(f"Give {name}: {example}, such as 128 or (32, 8).", argument=name)
    grid = three_axes(request.grid, "grid", 1)
    block = three_axes(required if request.block is None else request.block, "block", 1)
    most = min(math.prod(entry.tuning.get("maxntid", (2**10,))), NVIDIA.max_block_threads)
    if math.prod(block) > most or block[2] > _MOST_DEPTH:
        message = f"This kernel's block may have {most:,} threads, and {_MOST_DEPTH} along z"
        raise LayoutError(f"{message}, but it is {times(block)}.", argument="block")
    if required and block != three_axes(required, "block", 1):
        raise LayoutError(f"This kernel needs a block of {times(required)}.", argument="block")
    if any(size > limit for size, limit in zip(grid, _MOST_BLOCKS, strict=True)):
        raise LayoutError(f"A grid may be at most {times(_MOST_BLOCKS)}.", argument="grid")
    if math.prod(entry.tuning.get("reqnctapercluster", ())) > 1:
        raise LayoutError("This kernel needs a cluster of several blocks, which is not modelled.")
    return grid, block


def own_lines(module: Module, functions: Sequence[Function]) -> dict[int, str]:
    """Without blank lines, comments and source positions."""
    lines = ShortNames().in_dump(module.text).splitlines()
    numbers = sorted(number for function in functions for number in function.lines)
    return {n: lines[n - 1] for n in numbers if not re.match(r"\s*(?:$|//|\.loc\b)", lines[n - 1])}


def trace_of(known: Compiled, request: Request, **traits: Any) -> Trace:
    """`traits` are further fields of the trace."""
    module = read_module(known.ptx)
    entry = entry_in(module, known.entry or request.kernel)
    file = file_of(module, entry)
    listed = {file: {each.number: each.text for each in known.lines}} if known.lines else None
    parameters = parameters_of(entry, known.parameters)
    args, symbols = split_symbols(module, entry, parameters, request.args)
    given = {key: taken(value) for key, value in by_parameter(parameters, args).items()}
    grid, block = _sizes(request, entry)
    shared_bytes = whole_number(request.shared_bytes, "shared_bytes", 0, MOST_SHARED_BYTES)
    place = None if request.program is None else three_axes(request.program, "program", 0)
    if place and any(number >= size for number, size in zip(place, grid, strict=True)):
        raise LayoutError(f"Program {place} is not in a grid of {grid}.", argument="program")
    arch = checked_arch(module.target or "sm90")
    has_fences = bool(_FENCES.search(module.text))
    is_of_triton = "reqntid" in entry.tuning and bool(_OF_TRITON.search(module.text))

    def run(launch: Launch, values: Mapping[Key, Any]) -> tuple[Arguments, int, bool]:
        arguments = Arguments(launch, entry, parameters, values)
        program = Program(
            module, entry, launch.memory, arguments.regions, shared_bytes, known.shared
        )
        set_symbols(program, launch, symbols)
        only = place[0] + grid[0] * (place[1] + grid[1] * place[2]) if place else None
        return arguments, *run_grid(program, launch, only)

    def follow(name: str, point: tuple[int, ...]) -> list[Hop]:
        array = marked(name, named.get(name), point)
        launch = Launch(grid, block, shared_bytes, Memory(), lambda _: None, checks_hazards=False)
        launch.followed = launch.doubt(unknown_values_of(name))
        run(launch, {key: array if x is named[name] else x for key, x in given.items()})
        return list(launch.hops.values())

    def play(emit: Emit) -> None:
        launch = Launch(grid, block, shared_bytes, Memory(), emit, has_fences, is_of_triton)
        arguments, blocks, is_finished = run(launch, given)
        for event in endings(launch, arguments, blocks, is_finished, is_one=bool(place)):
            emit(event)
        for remark in remarks.on_arch(arch):
            emit(remark)
        if known.log:
            emit(Finding("compiler_log", "note", f"The compiler warned: {known.log}"))

    named = {each.name: value for each, value in zip(parameters, given.values(), strict=True)}
    own: dict[str, Any] = {
        "name": known.name or kernel_name(entry.name),
        "arch": arch,
        "file": file,
        "sources": listed or {"": own_lines(module, called_from(entry, module))},
        "program": place or (0, 0, 0),
        "grid": None if place else grid,
        "block": block,
        "arguments": tuple(
            Argument(*x, False) for x in named.items() if type(x[1]) is int and "." not in x[0]
        ),
        "given": named | symbols,
    }
    boxes = {
        "grid": typed_sizes(grid),
        "block": typed_sizes(block),
        "shared_bytes": str(shared_bytes or ""),
        "kernel": request.kernel or "",
        "dump": ShortNames().in_dump(module.text),
        "compiled": replace(known, ptx="") if known.parameters else None,
        **traits.pop("boxes", {}),
    }
    return Trace(play=play, follow=lru_cache(maxsize=1)(follow), boxes=boxes, **(own | traits))


def typed_sizes(sizes: Sequence[int]) -> str:
    """Without the ones at its end."""
    return re.sub(r"(?:x1)+$", "", times(sizes))

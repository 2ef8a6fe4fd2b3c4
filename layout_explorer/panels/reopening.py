"""The panel, and the state of its boxes, that gives a result which a program has computed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.analysis.access.ops import COPY
from layout_explorer.analysis.algebra import Algebra
from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.banks.suggest import Suggestion
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.analysis.gather import Gather
from layout_explorer.analysis.kernel.report import KernelReport
from layout_explorer.analysis.loops.rule import LoopCheck
from layout_explorer.analysis.meshes.resharding import Resharding
from layout_explorer.analysis.meshes.sharding import Sharding
from layout_explorer.analysis.tma.box import TmaBox
from layout_explorer.analysis.tma.descriptors import Descriptor
from layout_explorer.analysis.warps.election import Election
from layout_explorer.analysis.warps.indices import WarpTable
from layout_explorer.analysis.warps.validation import Validation
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import times
from layout_explorer.notations.assignments import as_typed
from layout_explorer.notations.reading import parse
from layout_explorer.panels import tma
from layout_explorer.panels.gather import typed_rows
from layout_explorer.panels.loops import with_layouts
from layout_explorer.panels.packing import pack
from layout_explorer.panels.states import (
    CUSTOM,
    SENT,
    AlgebraState,
    BanksState,
    CoalescingState,
    CompareState,
    GatherState,
    KernelState,
    LoopsState,
    MeshesState,
    Source,
    TmaState,
    WarpsState,
    with_value,
)


def _comparison(result: Comparison) -> CompareState:
    if not result.error:
        return CompareState(Source(sent=pack(result.a)), Source(sent=pack(result.b)))
    state = CompareState(Source(result.error), Source())
    if isinstance(result.a, Fragment) and result.a.warp_size != NVIDIA.warp_size:
        return replace(state, warp_size=result.a.warp_size)
    return state


def _bank_conflicts(result: BankConflicts) -> BanksState:
    """The fragment both stores and loads the tile, and the result's own way is shown."""
    state = BanksState(
        shape=times(result.memory.shape),
        stored=SENT,
        memory=pack(result.memory),
        store=SENT,
        load=SENT,
        fragment=pack(result.fragment),
        op=_without_stem(result.op),
        showing="load" if result.plan.op.loads else "store",
    )
    return with_value(state, "element_bytes", int(result.element_bytes))


def with_partner(result: BankConflicts, partners: Sequence[BankConflicts]) -> BanksState:
    """An access of a kernel, with the costliest one that goes the other way through its buffer."""
    loads = result.plan.op.loads
    opposite = [x for x in partners if x.plan.op.loads != loads and x.memory == result.memory]
    other = max(opposite, key=lambda access: access.wavefronts, default=result)
    load, store = (result, other) if loads else (other, result)
    return replace(
        _bank_conflicts(result),
        fragment=pack(load.fragment),
        op="",
        store_fragment=pack(store.fragment),
        store_op=_without_stem(store.op) if store.plan.op.family == COPY else "",
    )


def _coalescing(result: Coalescing) -> CoalescingState:
    state = CoalescingState(
        CUSTOM,
        times(result.memory.shape),
        strides="",
        base=str(result.base),
        order=SENT,
        width=f".b{8 * result.plan.op.width}",
        memory=pack(result.memory),
        fragment=pack(result.fragment),
    )
    state = with_value(state, "access", result.plan.op.family)
    return with_value(state, "element_bytes", int(result.element_bytes))


def _descriptor(result: Descriptor) -> TmaState:
    state = TmaState(CUSTOM, descriptor=f"{result.value:#018x}", rows=str(result.rows))
    state = with_value(state, "major", result.major)
    return with_value(state, "element_bytes", result.element_bytes)


def _kernel(result: KernelReport) -> KernelState:
    given = {each.name: each.value for each in result.arguments if not each.assumed}
    program = result.program if any(result.program[1:]) else result.program[:1]
    return KernelState(
        dump=result.question.text,
        python=result.question.python,
        args=as_typed(given),
        program=", ".join(map(str, program)),
        arch=result.question.arch,
        threshold=str(result.threshold),
        capture=result.question.capture,
    )


def _without_stem(op: str) -> str:
    return op.removeprefix("ld").removeprefix("st").removeprefix(COPY)


def _suggestion(result: Suggestion) -> BanksState:
    """Before and after. The panel has one load and one store: those that gain most."""
    ranked = result.by_gain()
    before, after = ranked[0]
    loads = [access for _, access in ranked if access.plan.op.loads]
    stores = [access for _, access in ranked if not access.plan.op.loads]
    state = _bank_conflicts(after)
    if loads and stores:
        state = replace(
            state,
            fragment=pack(loads[0].fragment),
            op=_without_stem(loads[0].op),
            store_fragment=pack(stores[0].fragment),
            store_op=_without_stem(stores[0].op),
        )
    return replace(state, before=pack(before.memory)) if before else state


def _gather(result: Gather) -> GatherState:
    state = GatherState(
        CUSTOM,
        source=times(result.src.shape),
        dst_shape=times(result.dst_shape),
        valid_shape=times(result.valid_shape),
        offsets=typed_rows(result.offsets),
    )
    return with_value(state, "element_type", f"int{8 * result.src.itemsize}")


def _loop_check(result: LoopCheck) -> LoopsState:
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


def _between(before: Sharding, after: Sharding) -> MeshesState:
    return MeshesState(
        CUSTOM,
        before.name,
        times(before.shape),
        before_mesh=str(before.mesh.tolist()),
        before_placements=", ".join(before.placements),
        after_mesh=str(after.mesh.tolist()),
        after_placements=", ".join(after.placements),
    )


def _election(result: Election) -> WarpsState:
    state = WarpsState(
        block=str(result.block),
        thread_extent=str(result.thread_extent),
        arch="sm90" if result.arch_can_elect else "sm80",
        warp_size=result.warp_size,
    )
    return with_value(state, "lowering", result.lowering)


def _warp_table(result: WarpTable | Validation) -> WarpsState:
    return WarpsState(
        block=str(result.block),
        thread_extent="0",
        warp_size=result.warp_size,
        warps_per_group=result.warps_per_group,
    )


def _validation(result: Validation) -> WarpsState:
    state = _election(result.election) if result.election else _warp_table(result)
    rows = typed_rows(np.column_stack(list(result.given.values())))
    table = f"{', '.join(result.given)}\n{rows}"
    return replace(state, warps_per_group=result.warps_per_group, checking=True, table=table)


_HOMES: dict[type, tuple[str, Callable[[Any], Any]]] = {
    Algebra: (
        "algebra",
        lambda result: AlgebraState(CUSTOM, result.expression, result.dynamic, name=result.name),
    ),
    Comparison: ("compare", _comparison),
    BankConflicts: ("banks", _bank_conflicts),
    Suggestion: ("banks", _suggestion),
    Coalescing: ("coalescing", _coalescing),
    TmaBox: ("tma", tma.state_of),
    Descriptor: ("tma", _descriptor),
    KernelReport: ("kernel", _kernel),
    Gather: ("gather", _gather),
    LoopCheck: ("loops", _loop_check),
    Sharding: ("meshes", lambda result: _between(result, result)),
    Resharding: ("meshes", lambda result: _between(result.before, result.after)),
    Election: ("warps", _election),
    WarpTable: ("warps", _warp_table),
    Validation: ("warps", _validation),
}


def reopened(result: object) -> tuple[str, Any]:
    """The panel's name, and its state."""
    panel, state_of = _HOMES[type(result)]
    return panel, state_of(result)

"""The states in which the banks panel shows a result that a program has computed."""

from collections.abc import Sequence
from dataclasses import replace

from layout_explorer.analysis.access.ops import COPY
from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.banks.suggest import Suggestion
from layout_explorer.core.wording import times
from layout_explorer.panels.packing import pack
from layout_explorer.panels.states import SENT, BanksState, with_value


def state_of_bank_conflicts(result: BankConflicts) -> BanksState:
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
        state_of_bank_conflicts(result),
        fragment=pack(load.fragment),
        op="",
        store_fragment=pack(store.fragment),
        store_op=_without_stem(store.op) if store.plan.op.family == COPY else "",
    )


def _without_stem(op: str) -> str:
    return op.removeprefix("ld").removeprefix("st").removeprefix(COPY)


def state_of_suggestion(result: Suggestion) -> BanksState:
    """Before and after. The panel has one load and one store: those that gain most."""
    ranked = result.by_gain()
    before, after = ranked[0]
    loads = [access for _, access in ranked if access.plan.op.loads]
    stores = [access for _, access in ranked if not access.plan.op.loads]
    state = state_of_bank_conflicts(after)
    if loads and stores:
        state = replace(
            state,
            fragment=pack(loads[0].fragment),
            op=_without_stem(loads[0].op),
            store_fragment=pack(stores[0].fragment),
            store_op=_without_stem(stores[0].op),
        )
    return replace(state, before=pack(before.memory)) if before else state

"""Loads and stores of shared memory. Their cost follows from the types, so it never changes."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import COPY, WIDEST, elements_in
from layout_explorer.analysis.access.pairs import checked_pair
from layout_explorer.analysis.banks.conflicts import BankConflicts, conflicts_of
from layout_explorer.analysis.banks.suggest import Move, Option, search
from layout_explorer.analysis.kernel.operation import Detail, Operation, Sample
from layout_explorer.analysis.kernel.triton.advice import in_gluon
from layout_explorer.analysis.kernel.triton.holders import fragment_of, moving
from layout_explorer.analysis.kernel.triton.tally import Tally
from layout_explorer.core.arch import is_amd
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import count
from layout_explorer.notations.triton.ir.model import Module, Value, integers
from layout_explorer.notations.triton.ir.types import Type
from layout_explorer.notations.writing import in_every_notation

_TURNING = ("ttg.memdesc_trans", "tt.trans")
_SLICING = ("ttg.memdesc_index", "ttg.memdesc_subview", "ttg.memdesc_subslice", "arith.select")
_READ_BY_HARDWARE = ("tma", "warp_group_dot", "dot_async", "tc_gen5", "tmem_copy")


class _Origin(NamedTuple):
    """The allocation behind a view, and the orders of the transposes between, outermost first."""

    buffer: Value
    turns: tuple[tuple[int, ...], ...] = ()


def _memory_of(type: Type) -> MemoryLayout:
    layout = type.layout()
    if not isinstance(layout, MemoryLayout):
        raise LayoutError("A buffer here has a layout of threads, and not one of memory.")
    return layout


class Buffers:
    """All of a module's shared accesses, so that a fix can serve all those of one buffer."""

    def __init__(self, module: Module, sources: Mapping[Value, list[Value]], arch: str) -> None:
        self._module = module
        self._sources = sources
        self._arch = arch
        self._accesses: dict[Value, dict[tuple[BankConflicts, _Origin], None]] = {}
        self._origins: dict[Value, _Origin] = {}
        self._partly_counted: set[Value] = set()
        self._cost = cache(self._uncached_cost)
        self._best = cache(self._uncached_best)

    def counted(
        self, blank: Operation, tally: Tally, held: Type, view: Value, stored: Type, op: str
    ) -> Operation:
        origin = self._origin(view)
        whole = origin.buffer.type
        if whole and whole.is_buffer and not origin.turns and len(whole.shape) >= len(stored.shape):
            stored = stored.within(whole.shape[-len(stored.shape) :])
        try:
            result = self._cost(held.holding(stored.element), stored, op)
        except LayoutError:
            self.leave_out([view])
            raise
        self._accesses.setdefault(origin.buffer, {})[result, origin] = None
        times = tally.times or bool(tally.doubt)
        operation = replace(
            tally.reached(blank),
            instruction=result.op,
            width=result.plan.op.width,
            sample=Sample(times * result.wavefronts, times * result.ideal),
            detail=cache(partial(self._detail, result, origin)),
        )
        if operation.reason:
            return operation
        wavefronts, ideal = operation.sample
        requests = times * int((result.addresses >= 0).any(axis=1).sum())
        return replace(operation, requests=requests, wavefronts=wavefronts, ideal=ideal)

    def leave_out(self, values: Iterable[Value]) -> None:
        """These are used by an access that is not counted."""
        self._partly_counted |= {self._origin(value).buffer for value in values}

    def longest_copy(self, held: Type, stored: Type) -> int:
        """The elements that one lane's asynchronous copy can put side by side."""
        return self._cost(held.holding(stored.element), stored, COPY).plan.op.width // stored.bytes

    def _uncached_cost(self, held: Type, stored: Type, op: str) -> BankConflicts:
        fragment = fragment_of(held)
        fragment = fragment.with_arch(self._arch).with_name("tile")
        if op.startswith(COPY):
            fragment = _holding(fragment, held.shape, moving(held, COPY))
        fragment, memory, size = checked_pair(fragment, _memory_of(stored), stored.bytes)
        result = conflicts_of(fragment, memory, size, op)
        if result.plan.op.family != COPY:
            _check_padding(result)
        return result

    def _origin(self, view: Value) -> _Origin:
        path = {}
        value = view
        while value not in self._origins and value not in path:
            path[value] = value.maker
            if earlier := self._sources.get(value):
                value = earlier[0]
            elif value.maker and value.maker.name in _TURNING + _SLICING and value.maker.operands:
                value = value.maker.operands[-1 if value.maker.name == "arith.select" else 0]
        origin = self._origins.get(value, _Origin(value))
        for value, maker in reversed(path.items()):
            if maker and maker.name in _TURNING:
                order = tuple(integers(maker.attributes.get("order", "")))
                origin = origin._replace(turns=(order, *origin.turns))
            self._origins[value] = origin
        return origin

    @cached_property
    def _dictated(self) -> dict[Value, str]:
        """The buffers whose layout something needs that we do not follow, and its name."""
        return {
            self._origin(operand).buffer: op.name
            for op in self._module.walk()
            if any(word in op.name for word in (*_READ_BY_HARDWARE, "memdesc_re"))
            for operand in (*op.operands, *op.results)
        }

    def _detail(self, result: BankConflicts, origin: _Origin) -> Detail:
        account, _ = result.account(*result.worst())
        accesses = self._accesses[origin.buffer]
        partners = tuple(other for other, _ in accesses if other is not result)
        if result.ways == 1:
            return Detail(result, account=account, partners=partners)
        account = f"It has {result.ways}-way conflicts. {account}"
        if user := self._dictated.get(origin.buffer):
            advice = (
                f"{user} uses this buffer too, which limits its layout, so no swizzle is offered. "
                "Change which thread holds what instead."
            )
            return Detail(result, None, account, advice, partners=partners)
        if origin.buffer in self._partly_counted:
            advice = "Another access to this buffer is not counted, so no swizzle is offered."
            return Detail(result, None, account, advice, partners=partners)
        before, option = self._best(origin.buffer)
        place = list(accesses).index((result, origin))
        if option is None or option.accesses[place].wavefronts >= before[place].wavefronts:
            advice = "No swizzle was found that helps. Change which thread holds what instead."
            return Detail(result, None, account, advice, partners=partners)
        texts = in_every_notation(option.layout)
        outcome = "no conflict" if option.ways == 1 else f"{option.ways}-way conflicts at worst"
        advice = (
            f"With {option.description}, the buffer's "
            f"{count(len(before), 'access has', 'accesses have')} {outcome}.{in_gluon(texts)}"
        )
        partners = tuple(other for number, other in enumerate(before) if number != place)
        return Detail(before[place], option.accesses[place], account, advice, texts.copy, partners)

    def _uncached_best(self, buffer: Value) -> tuple[list[BankConflicts], Option | None]:
        """Each access as one of a whole stage of the buffer, and the best layout for them all."""
        with suppress(LayoutError):
            before = list(self._as_of_whole(buffer))
            memory = before[0].memory
            size = before[0].element_bytes
            moves = [Move.of(each.fragment, memory, size, _asked(each)) for each in before]
            options = search(moves, memory, size).options
            now = sum(each.wavefronts for each in before)
            gains = [each for each in options if each.wavefronts < now and not each.wasted_bytes]
            return before, next(iter(gains), None)
        return [], None

    def _as_of_whole(self, buffer: Value) -> Iterator[BankConflicts]:
        if buffer.type is None:
            raise LayoutError("The buffer's type is not known.")
        whole = _memory_of(buffer.type)
        for result, origin in self._accesses[buffer]:
            fragment = result.fragment
            for order in origin.turns:
                fragment = _turned_back(fragment, order)
            fragment, memory, size = checked_pair(fragment, whole, result.element_bytes)
            yield conflicts_of(fragment, memory, size, _asked(result))


def _check_padding(result: BankConflicts) -> None:
    """Triton sets a vector's width before it pads, and does not narrow one that is misaligned."""
    wider = 2 * result.plan.op.width
    length = elements_in(wider, result.element_bytes)
    is_padded = result.memory.span > result.memory.size
    if not is_padded or wider > WIDEST or result.fragment.num_values % length:
        return
    offsets = result.memory.offsets.ravel()[result.fragment.tv]
    if (np.diff(offsets.reshape(-1, length)) == 1).all():
        on_amd = is_amd(result.fragment.table.arch)
        effect = "we know no rule for their cost" if on_amd else "the kernel is likely to fault"
        raise LayoutError(
            f"The buffer's padding misaligns the vectors that Triton moves, so {effect}. "
            f"Pad by a multiple of {WIDEST} bytes."
        )
    runs = offsets[:, np.argsort(offsets[0])].reshape(-1, length)
    if (np.diff(runs) == 1).all() and not (runs[:, 0] % length).any():
        raise LayoutError(
            f"In a padded buffer Triton moves these values with {result.op}. But each thread's are "
            "adjacent in memory, so the backend may merge them into wider accesses. Which it does "
            "is not known."
        )


def _asked(result: BankConflicts) -> str:
    """A copy's width is set by global memory. The others are Triton's to choose again."""
    if result.plan.op.family == COPY:
        return result.op
    return "ld" if result.plan.op.loads else "st"


def _turned_back(fragment: Fragment, order: tuple[int, ...]) -> Fragment:
    if sorted(order) != list(range(len(fragment.shape))):
        raise LayoutError("A transpose does not fit its tile.")
    shape = tuple(fragment.shape[axis] for axis in np.argsort(order))
    numbers: Ints = np.arange(fragment.size).reshape(shape).transpose(order).ravel()
    return _holding(fragment, shape, np.where(fragment.tv < 0, -1, numbers[fragment.tv]))


def _holding(fragment: Fragment, shape: tuple[int, ...], tv: Ints) -> Fragment:
    """Another table, from the same compiler."""
    new = Fragment.from_table(shape, tv).table
    changes = {name: getattr(new, name) for name in ("rows", "num_values", "replicate_size")}
    return fragment.with_table(replace(fragment.table, shape=shape, **changes))

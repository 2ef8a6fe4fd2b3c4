"""The picture of each access, and a better layout where there is one."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial

from layout_explorer.analysis.banks.conflicts import BankConflicts, conflicts_of
from layout_explorer.analysis.banks.suggest import Move, Option, search
from layout_explorer.analysis.coalescing.access import coalescing_of, way_out
from layout_explorer.analysis.kernel.capture import Access, Capture
from layout_explorer.analysis.kernel.operation import Detail
from layout_explorer.analysis.kernel.tilelang import tiles
from layout_explorer.analysis.kernel.tilelang.counting import instruction_of
from layout_explorer.analysis.kernel.tilelang.points import evaluated
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import GLOBAL
from layout_explorer.core.wording import count
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.writing import write

_IN_TILELANG = (
    "In TileLang, a fragment's layout decides who moves what: copy it through a T.alloc_shared "
    "buffer, or let the last index of a parallel loop run along memory."
)


class Details:
    """Add all of a kernel's accesses first, so that a fix can serve all those of one buffer."""

    def __init__(self, capture: Capture, layouts: Layouts, constants: Mapping[str, int]) -> None:
        self._capture = capture
        self._buffers = {buffer.name: buffer for buffer in capture.buffers}
        self._layouts = layouts
        self._constants = constants
        self._shared: dict[str, list[Callable[[], BankConflicts]]] = defaultdict(list)
        self._lanes = warp_size_of(capture.arch)
        self._partly_counted: set[str] = set()
        self._best = cache(self._uncached_best)

    def add(self, access: Access, worst: Ints) -> Callable[[], Detail]:
        if not (worst >= 0).any():
            return Detail
        if access.kind.startswith(GLOBAL):
            return cache(partial(_if_drawable, partial(self._of_global, access, worst)))
        siblings = self._shared[access.buffer]
        siblings.append(cache(partial(self._conflicts, access, worst)))
        return cache(partial(_if_drawable, partial(self._of_shared, access, len(siblings) - 1)))

    def leave_out(self, access: Access) -> None:
        self._partly_counted.add(access.buffer)

    def _of_global(self, access: Access, worst: Ints) -> Detail:
        op = instruction_of(access)
        strides = []
        with suppress(KeyError, LayoutError):  # the tile is then drawn as one row
            texts = self._buffers[access.buffer].strides
            strides = [int(evaluated(text, self._constants)) for text in texts]
        held = tiles.held_offsets(worst, op, access.bits)
        fragment, memory = tiles.in_tensor(held, strides, access.buffer, access.bits, self._lanes)
        fragment = fragment.with_element_bits(access.bits)
        result = coalescing_of(fragment, memory, _size(access), op.name, 0)
        account = result.account(result.worst())
        if result.sectors == result.ideal:
            return Detail(result, account=account)
        better = result.suggestion
        if better is None or better.sectors == result.sectors:
            return Detail(result, None, account, way_out(result))
        advice = f"{way_out(result)} {_IN_TILELANG}"
        return Detail(result, better, account, advice, lambda: better.spellings)

    def _conflicts(self, access: Access, worst: Ints) -> BankConflicts:
        op = instruction_of(access)
        held = tiles.held_offsets(worst, op, access.bits)
        memory = self._layouts.get(access.buffer)
        fragment = None
        if isinstance(memory, MemoryLayout) and memory.element_bits == access.bits:
            fragment = tiles.in_buffer(held, memory, self._lanes)
        if fragment is None or not isinstance(memory, MemoryLayout):
            fragment, memory = tiles.in_tensor(held, (), access.buffer, access.bits, self._lanes)
        fragment = fragment.with_element_bits(access.bits).with_arch(self._capture.arch)
        return conflicts_of(fragment, memory, _size(access), op.name)

    def _of_shared(self, access: Access, place: int) -> Detail:
        partners = [each() for each in self._shared[access.buffer]]
        result = partners.pop(place)
        account, _ = result.account(*result.worst())
        if result.ways == 1:
            return Detail(result, account=account, partners=tuple(partners))
        account = f"It has {result.ways}-way conflicts. {account}"
        option = None if (obstacle := self._obstacle(access.buffer)) else self._best(access.buffer)
        if option is None or option.accesses[place].wavefronts >= result.wavefronts:
            advice = obstacle or "No swizzle was found that helps."
            advice += " Change which thread holds what instead."
            return Detail(result, None, account, advice, partners=tuple(partners))
        variable = access.buffer.partition(" ")[0]  # a second `S` is listed as `S (2)`
        annotation = f"T.annotate_layout({{{variable}: {write(option.layout, 'tilelang')}}})"
        outcome = "no conflict" if option.ways == 1 else f"{option.ways}-way conflicts at worst"
        advice = (
            f"With {option.description}, the buffer's "
            f"{count(len(option.accesses), 'access has', 'accesses have')} {outcome}. "
            f"After its allocation, add {annotation}, in place of any layout that it is given."
        )
        spellings = partial(_spellings, option, annotation)
        return Detail(result, option.accesses[place], account, advice, spellings, tuple(partners))

    def _obstacle(self, buffer: str) -> str:
        """Why no other layout can be offered for a buffer."""
        if buffer in self._partly_counted:
            return f"Another access to {buffer} is not counted, so no swizzle is offered."
        for run in self._capture.runs:
            is_product = any(access.kind == "dot" for access in run.accesses)
            for access in run.accesses:
                if access.buffer == buffer and (is_product or not access.offset):
                    return (
                        f"{run.name} at line {run.line} uses {buffer} in a way that limits its "
                        "layout or was not followed, so no swizzle is offered."
                    )
        if any(each().memory is not self._layouts.get(buffer) for each in self._shared[buffer]):
            return f"{buffer} is used through a view or across stages, so no swizzle is offered."
        return ""

    def _uncached_best(self, buffer: str) -> Option | None:
        results = [each() for each in self._shared[buffer]]
        memory = results[0].memory
        moves = [Move(each.fragment, each.plan.op, each.op) for each in results]
        with suppress(LayoutError):
            options = search(moves, memory, results[0].element_bytes).options
            now = sum(each.wavefronts for each in results)
            return next((option for option in options if option.wavefronts < now), None)
        return None


def _spellings(option: Option, annotation: str) -> dict[str, str]:
    return option.spellings | {"TileLang": annotation}


def _size(access: Access) -> float:
    return access.bits // 8 or access.bits / 8


def _if_drawable(detail: Callable[[], Detail]) -> Detail:
    try:
        return detail()
    except LayoutError as error:
        return Detail(account=f"It cannot be drawn. {error}")

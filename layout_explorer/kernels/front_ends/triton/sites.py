"""The sites of a module: what each operation is listed as, and with which instruction."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from layout_explorer.analysis.access.ops import COPY, WIDEST
from layout_explorer.analysis.compare.layouts import Comparison, compare_layouts
from layout_explorer.analysis.compare.levels import OTHER_SLOT, SAME
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.spaces import GLOBAL
from layout_explorer.core.target import NVIDIA
from layout_explorer.kernels import remarks
from layout_explorer.kernels.front_ends.triton.dependence import Dependence
from layout_explorer.kernels.front_ends.triton.global_access import (
    ASYNC_COPY,
    FAMILIES,
    GlobalAccess,
)
from layout_explorer.kernels.front_ends.triton.holders import fragment_of
from layout_explorer.kernels.front_ends.triton.kinds import Listed, listed_as
from layout_explorer.kernels.front_ends.triton.releases import possible_releases
from layout_explorer.kernels.front_ends.triton.running import needed_values
from layout_explorer.kernels.front_ends.triton.shared_access import Buffers
from layout_explorer.kernels.front_ends.triton.watching import Planned
from layout_explorer.kernels.trace import ACCESSES, Exhibit, Position, Site
from layout_explorer.notations.triton.ir.flows import sources_by_value
from layout_explorer.notations.triton.ir.model import OLD_DIALECT, Module, Op, Value
from layout_explorer.notations.triton.ir.types import Type

_WITHIN_A_THREAD = (SAME.verdict, OTHER_SLOT.verdict)


class Sites:
    """`needed` are the values that an address, a mask or a branch depends on."""

    def __init__(self, module: Module, names: Mapping[Value, str], arch: str) -> None:
        self._module = module
        self._arch = arch
        used = {operand for op in module.walk() for operand in op.operands}
        listed = {op: kinds for op in module.walk() if (kinds := listed_as(op, used))}
        sources = sources_by_value(module)
        self._buffers = Buffers(module, sources, arch)
        self._comparison = cache(_compared)
        self._refusals: dict[Op, str] = {}
        self._accesses = {op: access for op in listed if (access := self._global_access(op))}
        watched = [value for access in self._accesses.values() for value in access.watched]
        self.needed = needed_values(module, sources, watched)
        releases = possible_releases(module, sources, self.needed, arch)
        for op, access in self._accesses.items():
            access.plan(releases, self._longest_vector(op))
        self._dependence = Dependence(module, sources, names)
        self.by_op = {op: [self._planned(op, x) for x in kinds] for op, kinds in listed.items()}

    def no_rule(self, kind: str) -> str:
        """Why no such access of this kernel can be counted; empty if they can."""
        lanes = self._module.number("threads-per-warp", NVIDIA.warp_size)
        if reason := remarks.no_rule(self._arch, kind, lanes):
            return reason
        if (blocks := self._module.number("num-ctas", 1)) > 1:
            return f"A program of {blocks} CTAs is not modelled."
        return ""

    def _global_access(self, op: Op) -> GlobalAccess | None:
        if op.name in FAMILIES and not self.no_rule(GLOBAL):
            try:
                return GlobalAccess(op)
            except LayoutError as error:
                self._refusals[op] = str(error)
        return None

    def _longest_vector(self, op: Op) -> int:
        if op.name == ASYNC_COPY:
            with suppress(LayoutError):  # the shared store says why
                return self._buffers.longest_copy(op.types[0], op.types_after[0])
        return 2 * WIDEST

    def _planned(self, op: Op, listed: Listed) -> Planned:
        access = self._accesses.get(op)
        views = (x for x in (*op.operands, *op.results) if x.type and x.type.is_buffer)
        view = next(views, None) if listed.kind.startswith("shared") else None
        site = Site(
            listed.kind,
            tuple(Position(*frame) for frame in op.frames),
            array=self._buffers.array_of(view) if view else None,
            name=op.name,
            ir_lines=(op.line,),
            reason=self._reason(op, listed),
            is_hidden=listed.is_hidden or listed.kind == "convert",
            inputs=self._dependence.of(op, access.watched if access else ()),
        )
        try:
            if listed.kind == "convert" and op.types and op.types_after:
                return Planned(self._converted(op, site))
            if site.reason or listed.kind not in ACCESSES:
                return Planned(site)
            if access and site.space == GLOBAL:
                return Planned(replace(site, instruction=access.instruction), access)
            return self._in_shared(op, site, access)
        except LayoutError as error:
            return Planned(replace(site, reason=str(error)))

    def _reason(self, op: Op, listed: Listed) -> str:
        if listed.kind not in ACCESSES:
            return listed.reason
        reason = self.no_rule(listed.kind) or listed.reason or self._refusals.get(op, "")
        if op.name == ASYNC_COPY and self.no_rule(GLOBAL):
            return reason or "AMD's copies from global memory straight to LDS are not modelled."
        return reason

    def _converted(self, op: Op, site: Site) -> Site:
        comparison = self._comparison(op.types[0], op.types_after[0])
        # Triton 3.1 sends even these through shared memory.
        stays = comparison.verdict in _WITHIN_A_THREAD and self._module.era != OLD_DIALECT
        return replace(
            site,
            is_hidden=not stays,
            reason="" if stays else remarks.SCRATCH,
            verdict=comparison.verdict,
            exhibit=partial(Exhibit, comparison, comparison.sentence),
        )

    def _in_shared(self, op: Op, site: Site, copy: GlobalAccess | None) -> Planned:
        before, after = op.types[0], op.types_after[0]
        if site.kind == "shared_load":
            held, view, stored, asked = after, op.operands[0], before, "ld"
        elif copy:
            held, view, stored, asked = before, op.operands[1], after, f"{COPY}.b{8 * copy.width}"
        else:
            view = op.results[0] if op.name == "ttg.local_alloc" and op.results else op.operands[-1]
            held, stored, asked = before, after, "st"
        tile, addresses = self._buffers.access(held, view, stored, asked)
        site = replace(site, instruction=tile.op, array=self._buffers.array_of(view))
        return Planned(site, None, tile, addresses)


def _compared(source: Type, target: Type) -> Comparison:
    return compare_layouts(fragment_of(source), fragment_of(target))

"""The instructions panel: find a tensor-core instruction, tile it, and follow its operands."""

from dataclasses import dataclass, replace
from typing import Any

from layout_explorer.catalog.entry import TYPE_BITS, Instruction
from layout_explorer.catalog.lookup import ARCHS, instructions
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.wording import times
from layout_explorer.scene.cells import entries_at
from layout_explorer.scene.model import Cell, Scene
from layout_explorer.views.fragment import arithmetic
from layout_explorer.views.instruction import instruction_scene
from layout_explorer.widgets import controls
from layout_explorer.widgets.panel import Panel

ANY = "any"


@dataclass(frozen=True)
class InstructionSettings:
    search: str = ""
    vendor: str = ANY
    arch: str = ANY
    type: str = ANY
    chosen: str = ""
    warps: str = "1x1"
    repeats: str = "1x1x1"


def _title(entry: Instruction) -> str:
    lanes = f", {entry.warp_size} lanes" * entry.archs[0].startswith("rdna")
    return f"{entry.name.replace('.sync.aligned', '')} ({entry.archs[0]}{lanes})"


def matching(settings: InstructionSettings) -> dict[str, Instruction]:
    found = instructions(settings.search, arch=None if settings.arch == ANY else settings.arch)
    return {
        _title(entry): entry
        for entry in found
        if settings.vendor in (ANY, entry.vendor) and settings.type in (ANY, *entry.types[:2])
    }


class InstructionsPanel(Panel[InstructionSettings, Instruction]):
    def __init__(self) -> None:
        super().__init__()
        bind = self._bind
        self._operand = controls.choice("Operand", ("C", "A", "B"), 70)
        self._menu = controls.choice("Instruction", [], 430)
        self._menu.observe(self._choose, "value")
        self._code = controls.Code()
        inputs = [kind for kind in TYPE_BITS if kind not in ("s32", "i32")]
        finding = controls.Row(
            bind(
                "search", controls.text("Name or shape", 200, "m16n8k16, or 32x32 f16", grow=True)
            ),
            bind("vendor", controls.choice("Vendor", (ANY, "NVIDIA", "AMD"), 95)),
            bind("arch", controls.choice("Architecture", (ANY, *ARCHS), 95)),
            bind("type", controls.choice("Input type", (ANY, *inputs), 85)),
        )
        tiling = controls.Row(
            self._menu,
            bind("warps", controls.text("Warps (M x N)", 110, "2x2", tip="For wgmma, warp groups")),
            bind("repeats", controls.text("Repeats (M x N x K)", 140, "4x8x1")),
        )
        onward = controls.Row(
            self._operand, *self._senders(self._picked, "fragment", "compare", "banks")
        )
        self._start([finding, tiling, self._picture, self._code, onward], InstructionSettings())

    def load(self, entry: Any) -> None:
        if not isinstance(entry, Instruction):
            raise LayoutError("The instructions panel takes an instruction, not a layout.")
        self._apply(
            InstructionSettings(
                chosen=_title(entry), warps=times(entry.warps), repeats=times(entry.repeats)
            )
        )

    def _choose(self, change: Any) -> None:
        if not self._writing:
            self._attempt(lambda: self._apply(self._with(chosen=change.new)), self._menu)

    def _compute(self, settings: InstructionSettings) -> tuple[Instruction, Scene]:
        if not (found := matching(settings)):
            raise LayoutError("No instruction matches. Shorten the name, or set a filter to any.")
        self._titles = list(found)
        chosen = settings.chosen if settings.chosen in found else self._titles[0]
        self._settings = replace(settings, chosen=chosen)
        entry = found[chosen].tiled(settings.warps, settings.repeats)
        return entry, instruction_scene(entry)

    def _shown(self) -> None:
        with self._quietly():
            self._menu.options = self._titles
            self._menu.value = self._settings.chosen
        entry = self._outcome
        where = f', "{entry.archs[0]}", {entry.warp_size}' * (entry.vendor == "AMD")
        tiled = f".tiled({entry.warps}, {entry.repeats})" * (max(*entry.warps, *entry.repeats) > 1)
        self._code.show({"Python": f'lx.instruction("{entry.name}"{where}){tiled}'})

    def _picked(self) -> Fragment:
        fragment: Fragment | None = getattr(self._outcome, self._operand.value.lower())
        if fragment is None:
            raise LayoutError(
                f"{self._operand.value} is not held in registers by this instruction."
            )
        return fragment

    def _explain(self, cell: Cell) -> str:
        assert self._picture.scene is not None
        entry, found = self._outcome, entries_at(self._picture.scene, cell)
        fragment = (None, entry.b, entry.a, entry.c)[cell.grid] if entry.a else entry.c
        return arithmetic(fragment, int(found["element"][0])) if fragment and len(found) else ""

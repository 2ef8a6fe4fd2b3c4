"""The banks panel: store a tile, load it back, step through the conflicts, and remove them."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import ipywidgets as w

from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts
from layout_explorer.analysis.banks.model import OPS
from layout_explorer.analysis.banks.patterns import PATTERNS
from layout_explorer.analysis.banks.suggest import Option
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.swizzle import UNITS
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Layout
from layout_explorer.scene.model import Note, Scene
from layout_explorer.views.banks import (
    banks_scene,
    before_and_after_scene,
    group_count,
    options_table,
)
from layout_explorer.widgets import controls
from layout_explorer.widgets.banks_settings import (
    CUSTOM,
    MODES,
    SENT,
    TYPES,
    WIDEST_LEGAL,
    Analysis,
    BankSettings,
    Tiling,
    analyse,
)
from layout_explorer.widgets.panel import Panel

_STORAGE = ("shape", "padding", "mode", "swizzle", "unit")


class BanksPanel(Panel[BankSettings, BankConflicts]):
    def __init__(self) -> None:
        super().__init__()
        bind = self._bind

        def accesses(stem: str) -> dict[str, str]:
            named = {stem * text.startswith("matrix") + text: key for key, text in PATTERNS.items()}
            return named | {"the fragment sent here": SENT}

        suffixes = {name[2:].lstrip("."): name[2:] for name in OPS if name.startswith("ld")}
        self._op = bind(
            "op", controls.choice("Its instruction", {WIDEST_LEGAL: WIDEST_LEGAL} | suffixes, 130)
        )
        self._steps = {
            name: controls.field(name.capitalize(), w.IntSlider(max=1), width)
            for name, width in (("instruction", 150), ("group", 95))
        }
        for name, slider in self._steps.items():
            slider.observe(partial(self._step, name), "value")
        self._fixes = [controls.button("Apply", partial(self._fix, number)) for number in range(2)]
        self._fixes[0].button_style = "primary"
        self._code = controls.Code()
        self._applied: Option | None = None
        storage = controls.Row(
            bind("shape", controls.text("Tile", 80, "16x64")),
            bind("element_type", controls.choice("Element", list(TYPES), 105)),
            bind("padding", controls.text("Row padding", 80, "elements")),
            bind("mode", controls.choice("Swizzle", [*MODES, CUSTOM], 95)),
            bind("swizzle", controls.text("B, M, S", 85)),
            bind("unit", controls.choice("Its unit", UNITS, 95)),
            *self._fixes,
        )
        moving = controls.Row(
            bind("store", controls.choice("Stored by", accesses("st"), 195)),
            bind("load", controls.choice("Loaded by", accesses("ld"), 195)),
            self._op,
            bind("showing", controls.choice("Show the", ("load", "store"), 80)),
            *self._steps.values(),
        )
        onward = controls.Row(*self._senders(lambda: self._outcome.memory, "fragment", "compare"))
        self._start([storage, moving, self._picture, self._code, onward], BankSettings())

    def load(self, layout: Layout) -> None:
        """A fragment becomes the load, and a memory layout the tile."""
        settings = self._with(shape=times(layout.shape), instruction=None, group=None, before=None)
        if isinstance(layout, Fragment):
            kept = (
                settings.memory
                if settings.memory and settings.memory.shape == layout.shape
                else None
            )
            settings = replace(
                settings, fragment=layout, load=SENT, op=WIDEST_LEGAL, memory=kept, showing="load"
            )
        else:
            kind = {size: name for name, size in TYPES.items()}.get(layout.element_bytes or 0)
            settings = replace(
                settings,
                memory=layout,
                mode=CUSTOM,
                swizzle="",
                padding="0",
                element_type=kind or settings.element_type,
            )
            if settings.fragment and settings.fragment.shape != layout.shape:
                settings = replace(settings, fragment=None, store="rows", load="columns")
        self._attempt(lambda: self._apply(settings), self._controls["load"])

    def _edited(self, name: str, value: Any) -> BankSettings:
        changes = {name: value, "instruction": None, "group": None}
        if name != "showing":
            changes["before"] = None
        if name in _STORAGE:
            changes["memory"] = None
        if name == "mode" and value != CUSTOM:
            changes |= {"swizzle": MODES[value], "unit": "byte"}
        elif name in ("swizzle", "unit"):
            changes["mode"] = CUSTOM
        return self._with(**changes)

    def _step(self, name: str, change: Any) -> None:
        if not self._writing:
            changes = {"instruction": self._steps["instruction"].value, "group": None} | {
                name: change.new
            }
            self._attempt(lambda: self._apply(self._with(**changes)), change.owner)

    def _fix(self, number: int) -> None:
        if (suggestion := self._analysis.suggestion) is None or self._picture.stale:
            return
        self._applied = option = suggestion.options[number]
        storage = option._storage
        worst = max(self._analysis.accesses.items(), key=lambda item: item[1].ways)[0]
        self._apply(
            self._with(
                before=self._outcome.memory,
                memory=self._settings.memory and option.layout,
                padding=str(storage.padding),
                swizzle=", ".join(map(str, storage.swizzle)) * bool(storage.swizzle.bits),
                unit="element",
                mode=CUSTOM if storage.swizzle.bits else "none",
                showing=worst,
                instruction=None,
                group=None,
            )
        )

    def _compute(self, settings: BankSettings) -> tuple[BankConflicts, Scene]:
        self._analysis: Analysis = analyse(
            Tiling(*(getattr(settings, f.name) for f in fields(Tiling)))
        )
        result = self._stepped = self._analysis.accesses[settings.showing]
        if settings.before is None:
            scene = banks_scene(result, instruction=settings.instruction, group=settings.group)
        else:
            self._stepped = bank_conflicts(
                result.fragment, settings.before, result.element_bytes, result.op
            )
            scene = before_and_after_scene(
                self._stepped, result, settings.instruction, settings.group
            )
        other = next(access for access in self._analysis.accesses.values() if access is not result)
        verdict = f"has {other.ways}-way conflicts" if other.ways > 1 else "has no conflict"
        remarks = [
            Note(
                "warning" if other.ways > 1 else "note", f"The other access, {other.op}, {verdict}."
            )
        ]
        if suggestion := self._analysis.suggestion:
            remarks += [Note(f.severity, f.message, f.hint) for f in suggestion.findings]
            scene = replace(scene, tables=(options_table(suggestion),))
        elif max(result.ways, other.ways) > 1:
            remarks.append(
                Note("note", "This tile is too large to search live.", "Call lx.suggest_layout.")
            )
        return result, replace(scene, notes=(*scene.notes, *remarks))

    def _shown(self) -> None:
        settings, result, suggestion = self._settings, self._stepped, self._analysis.suggestion
        instruction = result._worst()[0] if settings.instruction is None else settings.instruction
        group = (
            int(result._costs[instruction].argmax()) if settings.group is None else settings.group
        )
        counts = (len(result.addresses), group_count(result, instruction))
        with self._quietly():
            for slider, value, total in zip(
                self._steps.values(), (instruction, group), counts, strict=True
            ):
                slider.max, slider.value, slider.disabled = max(total - 1, 1), value, total == 1
        now = sum(access.wavefronts for access in self._analysis.accesses.values())
        better = (
            [option for option in suggestion.options if option.wavefronts < now]
            if suggestion
            else []
        )
        for number, button in enumerate(self._fixes):
            button.layout.display = None if number < len(better) else "none"
            button.description = (
                f"Apply {better[number].description}" if number < len(better) else "Apply"
            )
        self._op.layout.display = None if SENT in (settings.load, settings.store) else "none"
        written = self._applied if settings.before else better[0] if better else None
        self._code.show(written.spellings if written else {})

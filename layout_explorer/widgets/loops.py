"""The loops panel: a T.Parallel loop, its fragments' layouts, and who runs each iteration."""

import re
from dataclasses import dataclass
from typing import ClassVar

from layout_explorer.analysis.loops.check import check_loop
from layout_explorer.analysis.loops.rule import LoopCheck
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formula import coordinate_names
from layout_explorer.notations.found import Layout
from layout_explorer.notations.reading import as_fragment, named_layouts
from layout_explorer.notations.writing import write
from layout_explorer.scene.model import Scene
from layout_explorer.views.loop import loop_scene
from layout_explorer.widgets import controls
from layout_explorer.widgets.panel import CUSTOM, ExamplePanel

_MMA = 'Fragment((16, 8), "i % 8 * 4 + j // 2")'
_SCALE = "for i, j in T.Parallel(16, 8):\n    A[i, j] = A[i, j] * v[i]"


@dataclass(frozen=True)
class LoopSettings:
    example: str = CUSTOM
    source: str = "for i in T.Parallel(16):\n    A[i, i] = A[i, i] + 1.0"
    layouts: str = 'A = Fragment((16, 16), "i * 8 + j // 2")'
    threads: str = "128"
    constants: str = ""
    line: str = ""


def _layouts_in(text: str) -> dict[str, Layout]:
    """Each `name = layout`, which may run over several lines; or a listing that names them."""
    listing, *parts = re.split(
        r"^[ \t]*(?!forward_|replicate\b)([^\W\d]\w{0,80}) *=(?!=)", text, flags=re.MULTILINE
    )
    try:
        assigned = zip(parts[::2], parts[1::2], strict=True)
        return named_layouts(listing) | {name: as_fragment(code, name) for name, code in assigned}
    except LayoutError as error:
        raise LayoutError(str(error), argument="layouts") from None


class LoopsPanel(ExamplePanel[LoopSettings, LoopCheck]):
    _ARGUMENTS: ClassVar = {"fragments": "layouts"}

    def __init__(self) -> None:
        super().__init__(
            {
                "The diagonal": LoopSettings(),
                "A row scale, not replicated": LoopSettings(
                    source=_SCALE,
                    layouts=f'A = {_MMA}\nv = Fragment((16,), "i % 8 * 4")',
                    threads="32",
                ),
                "A row scale, replicated": LoopSettings(
                    source=_SCALE,
                    layouts=f'A = {_MMA}\nv = Fragment((16,), "i % 8 * 4 + rep", replicate=4)',
                    threads="32",
                ),
                "A transpose in place": LoopSettings(
                    source="for i, j in T.Parallel(8, 8):\n    A[i, j] = A[j, i]",
                    layouts='A = Fragment((8, 8), "i * 4 + j // 2")',
                    threads="32",
                ),
            }
        )
        self._fix = controls.button("Apply the suggested layouts", self._accept)
        top = controls.Row(
            self._examples(220),
            self._bind("threads", controls.text("Threads", 80, "as needed")),
            self._bind("constants", controls.text("Names", 220, "block_M=64, block_N=32")),
            self._bind("line", controls.text("Loop at line", 90, "the only one")),
            self._fix,
        )
        texts = controls.Row(
            self._bind(
                "source", controls.text_area("Loop", "A loop, or TileLang's error about one")
            ),
            self._bind("layouts", controls.text_area("Fragments", "A = a layout in any notation")),
        )
        self._start([top, texts, self._picture], self._first_example)

    def load(self, layout: Layout | str) -> None:
        """Start from an error that quotes a loop, or from a loop over all of a layout."""
        if isinstance(layout, str):
            settings = LoopSettings(CUSTOM, layout, layouts="", threads="")
            self._attempt(lambda: self._apply(settings), self._controls["source"])
            return
        fragment = as_fragment(layout, "A loop's buffer")
        names = ", ".join(coordinate_names(len(fragment.shape)))
        source = (
            f"for {names} in T.Parallel({', '.join(map(str, fragment.shape))}):\n    A[{names}] = 0"
        )
        layouts = f"A = {write(fragment, 'tilelang')}"
        self._apply(LoopSettings(CUSTOM, source, layouts, str(fragment.threads.stop)))

    def _compute(self, settings: LoopSettings) -> tuple[LoopCheck, Scene]:
        threads, line = (
            controls.number(typed, name) if typed.strip() else None
            for name, typed in (("threads", settings.threads), ("line", settings.line))
        )
        layouts = _layouts_in(settings.layouts)
        check = check_loop(settings.source, layouts, threads, settings.constants, line=line)
        return check, loop_scene(check)

    def _shown(self) -> None:
        self._fix.layout.display = None if self._outcome.suggestion else "none"

    def _accept(self) -> None:
        lines = "\n".join(f"{name} = {code}" for name, code in self._outcome.suggestion.items())
        self._attempt(lambda: self._apply(self._edited("layouts", lines)), self._fix)

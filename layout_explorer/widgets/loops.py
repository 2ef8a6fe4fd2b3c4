"""The loops panel: a T.Parallel loop, its fragments' layouts, and who runs each iteration."""

import re
from dataclasses import dataclass

from layout_explorer.analysis.loops.check import LoopCheck, check_loop
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formula import coordinate_names
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Layout
from layout_explorer.notations.reading import as_fragment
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


def named_layouts(text: str) -> dict[str, Layout]:
    """Each `name = layout`, which may run over several lines."""
    stray, *parts = re.split(
        r"^[ \t]*(?!forward_|replicate\b)([^\W\d]\w{0,80}) ?=(?!=)", text, flags=re.MULTILINE
    )
    try:
        if stray.strip():
            raise LayoutError(
                f"Start each layout with its buffer's name, as in A = ..., not {brief(stray)}."
            )
        return {
            name: as_fragment(code, name)
            for name, code in zip(parts[::2], parts[1::2], strict=True)
        }
    except LayoutError as error:
        raise LayoutError(str(error), argument="layouts") from None


class LoopsPanel(ExamplePanel[LoopSettings, LoopCheck]):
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
            self._examples(220), self._bind("threads", controls.text("Threads", 80)), self._fix
        )
        texts = controls.Row(
            self._bind(
                "source", controls.text_area("Loop", "A loop, or TileLang's error about one")
            ),
            self._bind("layouts", controls.text_area("Fragments", "A = a layout in any notation")),
        )
        self._start([top, texts, self._picture], self._first_example)

    def load(self, layout: Layout) -> None:
        """Start from a loop over all of this layout."""
        fragment = as_fragment(layout, "A loop's buffer")
        names = ", ".join(coordinate_names(len(fragment.shape)))
        source = (
            f"for {names} in T.Parallel({', '.join(map(str, fragment.shape))}):\n    A[{names}] = 0"
        )
        layouts = f"A = {write(fragment, 'tilelang')}"
        self._apply(LoopSettings(CUSTOM, source, layouts, str(fragment.threads.stop)))

    def _compute(self, settings: LoopSettings) -> tuple[LoopCheck, Scene]:
        threads = controls.number(settings.threads, "threads")
        check = check_loop(settings.source, named_layouts(settings.layouts), threads)
        return check, loop_scene(check)

    def _shown(self) -> None:
        self._fix.layout.display = None if self._outcome.suggestion else "none"

    def _accept(self) -> None:
        lines = "\n".join(f"{name} = {code}" for name, code in self._outcome.suggestion.items())
        self._attempt(lambda: self._apply(self._edited("layouts", lines)), self._fix)

"""The gather panel: offsets, the blocks that they fetch, and each register in turn."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import ipywidgets as w
import numpy as np

from layout_explorer.analysis.gather import ELEMENT_TYPES, Gather, gather_blocks, numbered_source
from layout_explorer.core import limits
from layout_explorer.scene.model import Scene
from layout_explorer.views.gather import gather_scene, register_count
from layout_explorer.widgets import controls
from layout_explorer.widgets.panel import CUSTOM, ExamplePanel


def _typed(offsets: Any) -> str:
    return "\n".join(", ".join(map(str, row)) for row in np.atleast_2d(offsets))


_IN_ORDER = np.arange(0, 512, 32).reshape(2, 8)


@dataclass(frozen=True)
class GatherSettings:
    example: str = CUSTOM
    element_type: str = "int32"
    source: str = "2x64"
    dst_shape: str = "2x64"
    valid_shape: str = ""
    offsets: str = _typed(_IN_ORDER)
    step: int = 0


class GatherPanel(ExamplePanel[GatherSettings, Gather]):
    _ARGUMENTS: ClassVar = {"shape": "source"}

    def __init__(self) -> None:
        super().__init__(
            {
                "Shuffled": GatherSettings(offsets=_typed((_IN_ORDER * 5 + 96) % 512)),
                "Identity": GatherSettings(),
                "Repeated": GatherSettings(offsets=_typed(_IN_ORDER % 64 + [[0], [320]])),
                "A smaller destination": GatherSettings(
                    element_type="int16",
                    source="4x128",
                    dst_shape="1x128",
                    offsets=_typed(992 - _IN_ORDER[0] * 4),
                ),
                "A ragged tail": GatherSettings(
                    source="1x128",
                    dst_shape="1x128",
                    valid_shape="1x80",
                    offsets=_typed(480 - _IN_ORDER.ravel()),
                    step=1,
                ),
                "Element indices, by mistake": GatherSettings(offsets=_typed(_IN_ORDER // 4)),
            }
        )
        bind = self._bind
        self._stepper = bind("step", controls.field("Register", w.IntSlider(max=1), 160))
        shapes = controls.Row(
            self._examples(210),
            bind("element_type", controls.choice("Element", ELEMENT_TYPES, 85)),
            bind("source", controls.text("Source", 90)),
            bind("dst_shape", controls.text("Destination", 90)),
            bind("valid_shape", controls.text("Valid part", 90, "all")),
            self._stepper,
        )
        offsets = bind("offsets", controls.text_area("Offsets, in bytes", "A line for each row", 2))
        self._start([shapes, controls.Row(offsets), self._picture], self._first_example)

    def _edited(self, name: str, value: Any) -> GatherSettings:
        if name == "step":
            return self._with(step=value)
        edited = super()._edited(name, value)
        return edited if name == "example" else replace(edited, step=0)

    def _compute(self, settings: GatherSettings) -> tuple[Gather, Scene]:
        gather = gather_blocks(
            numbered_source(settings.source, settings.element_type),
            settings.offsets,
            limits.sizes(settings.dst_shape, "dst_shape"),
            limits.sizes(settings.valid_shape, "valid_shape")
            if settings.valid_shape.strip()
            else None,
        )
        return gather, gather_scene(gather, step=min(settings.step, register_count(gather) - 1))

    def _shown(self) -> None:
        steps = register_count(self._outcome)
        with self._quietly():
            self._stepper.max, self._stepper.disabled = max(steps - 1, 1), steps == 1

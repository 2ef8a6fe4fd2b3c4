"""The meshes panel: a tensor's sharding before and after, and the transfers in between."""

from dataclasses import dataclass

from layout_explorer.analysis.meshes.resharding import Resharding, reshard
from layout_explorer.analysis.meshes.sharding import Sharding, shard
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.scene.model import Scene
from layout_explorer.views.mesh import resharding_scene
from layout_explorer.widgets import controls
from layout_explorer.widgets.panel import CUSTOM, ExamplePanel

_FOUR, _SQUARE = "[0, 1, 2, 3]", "[[0, 1], [2, 3]]"


@dataclass(frozen=True)
class MeshSettings:
    example: str = CUSTOM
    shape: str = "8x8"
    before_mesh: str = _FOUR
    before_placements: str = "S(0)"
    after_mesh: str = _FOUR
    after_placements: str = "S(1)"

    def side(self, when: str) -> Sharding:
        shape = limits.sizes(self.shape, "shape")
        try:
            return shard(shape, getattr(self, f"{when}_mesh"), getattr(self, f"{when}_placements"))
        except LayoutError as error:
            raise LayoutError(str(error), argument=f"{when}_{error.argument}") from None


class MeshesPanel(ExamplePanel[MeshSettings, Resharding]):
    def __init__(self) -> None:
        super().__init__(
            {
                "Rows to columns": MeshSettings(),
                "Gather everywhere": MeshSettings(after_placements="R"),
                "Finish a sum": MeshSettings(before_placements="P", after_placements="S(0)"),
                "Uneven and empty shards": MeshSettings(shape="9x4", after_placements="R"),
                "Broadcast": MeshSettings(CUSTOM, "4x8", "[0, 1]", "R", "[1, 2]", "R"),
                "A 2-D mesh": MeshSettings(
                    CUSTOM, "8x8", _SQUARE, "S(1), S(0)", _SQUARE, "S(1), R"
                ),
                "Refused: a 2-D broadcast": MeshSettings(
                    CUSTOM, "4x8", _SQUARE, "R, R", "[4, 5]", "R"
                ),
            }
        )
        sides = [
            self._bind(
                f"{when}_{what}", controls.text(f"{what.capitalize()} {when}", 130, hint, grow=True)
            )
            for when in ("before", "after")
            for what, hint in (("mesh", "[0, 1], or 2x4"), ("placements", "R, S(0) or P"))
        ]
        row = controls.Row(
            self._examples(195), self._bind("shape", controls.text("Tensor", 85)), *sides
        )
        self._start([row, self._picture], self._first_example)

    def _compute(self, settings: MeshSettings) -> tuple[Resharding, Scene]:
        change = reshard(settings.side("before"), settings.side("after"))
        return change, resharding_scene(change)

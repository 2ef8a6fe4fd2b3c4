"""The warps panel: indices, elections, and a check of the user's own table."""

from dataclasses import dataclass

from layout_explorer.analysis.election import LOWERINGS, shuffle_elect
from layout_explorer.analysis.validation import KINDS, validate_table
from layout_explorer.analysis.warps import Block
from layout_explorer.core.result import Result
from layout_explorer.core.target import NVIDIA, WARP_SIZES
from layout_explorer.scene.model import Scene
from layout_explorer.views.warps import election_scene, validation_scene
from layout_explorer.widgets import controls
from layout_explorer.widgets.panel import Panel


@dataclass(frozen=True)
class WarpSettings:
    block: str = "192"
    thread_extent: str = "48"
    lowering: str = "current"
    arch: str = "sm90"
    warp_size: int = NVIDIA.warp_size
    warps_per_group: int = NVIDIA.warps_per_group
    checking: bool = False
    table: str = ""
    kind: str = ""


def examine(settings: WarpSettings) -> tuple[Result, Scene]:
    block, extent = (
        Block.of(settings.block),
        controls.number(settings.thread_extent, "thread_extent"),
    )
    lanes, group = settings.warp_size, settings.warps_per_group
    if settings.checking and settings.table.strip():
        validation = validate_table(
            settings.table,
            block,
            settings.kind or None,
            lanes,
            group,
            extent,
            lowering=settings.lowering,
            arch=settings.arch,
        )
        return validation, validation_scene(validation)
    election = shuffle_elect(block, extent, settings.lowering, lanes, arch=settings.arch)
    return election, election_scene(election, warps_per_group=group)


class WarpsPanel(Panel[WarpSettings, Result]):
    def __init__(self) -> None:
        super().__init__()
        bind = self._bind
        kinds = {"named in its header": ""} | {kind: kind for kind in KINDS}
        hint = "Paste a printed list, array or tensor, one value a line, or CSV with a header."
        own = controls.Fold(
            "Check my table",
            controls.Row(
                bind("table", controls.text_area("What your kernel produced", hint)),
                bind("kind", controls.choice("Kind of value", kinds, 175)),
                controls.upload(self._uploaded),
            ),
        )
        archs = {"sm_90 or later": "sm90", "sm_80": "sm80"}
        block = controls.Row(
            bind("block", controls.text("Block (x, y, z)", 110, "128, or 32, 4")),
            bind("thread_extent", controls.text("Extent (0: block)", 110, "0")),
            bind("lowering", controls.choice("Lowering", LOWERINGS, 100)),
            bind("arch", controls.choice("GPU", archs, 130)),
            bind("warp_size", controls.choice("Warp size", WARP_SIZES, 80)),
            bind("warps_per_group", controls.slider("Warps per group", range(1, 9), 150)),
            bind("checking", own.toggle),
        )
        self._start([block, own, self._picture], WarpSettings())

    def _compute(self, settings: WarpSettings) -> tuple[Result, Scene]:
        return examine(settings)

    def _uploaded(self, content: bytes) -> None:
        self._attempt(
            lambda: self._apply(self._with(table=controls.decoded(content))),
            self._controls["table"],
        )

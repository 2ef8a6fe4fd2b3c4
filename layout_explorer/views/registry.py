"""Which view draws which result."""

import inspect
from collections.abc import Callable
from typing import Any

from layout_explorer.analysis.algebra import Algebra
from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.banks.suggest import Suggestion
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.analysis.gather import Gather
from layout_explorer.analysis.loops.rule import LoopCheck
from layout_explorer.analysis.meshes.resharding import Resharding
from layout_explorer.analysis.meshes.sharding import Sharding
from layout_explorer.analysis.tma.box import TmaBox
from layout_explorer.analysis.tma.descriptors import Descriptor
from layout_explorer.analysis.warps.election import Election
from layout_explorer.analysis.warps.indices import WarpTable
from layout_explorer.analysis.warps.validation import Validation
from layout_explorer.catalog.entry import Instruction
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import listing
from layout_explorer.kernels.capturing.launches import Launches
from layout_explorer.kernels.changes import Changes
from layout_explorer.kernels.report import Configurations, KernelReport
from layout_explorer.notations.reading import parse
from layout_explorer.scene.model import Scene
from layout_explorer.views.algebra.scene import algebra_scene
from layout_explorer.views.banks import banks_scene, suggestion_scene
from layout_explorer.views.coalescing import coalescing_scene
from layout_explorer.views.compare import comparison_scene
from layout_explorer.views.fragment import fragment_scene
from layout_explorer.views.gather import gather_scene
from layout_explorer.views.instructions import instruction_scene
from layout_explorer.views.kernel import kernel_scene
from layout_explorer.views.launches import changes_scene, configurations_scene, launches_scene
from layout_explorer.views.loops import loop_scene
from layout_explorer.views.memory import memory_scene
from layout_explorer.views.meshes import resharding_scene, sharding_scene
from layout_explorer.views.tma import descriptor_scene, tma_scene
from layout_explorer.views.warps import election_scene, validation_scene, warp_table_scene

VIEWS: dict[type, Callable[..., Scene]] = {
    Fragment: fragment_scene,
    MemoryLayout: memory_scene,
    Algebra: algebra_scene,
    Comparison: comparison_scene,
    BankConflicts: banks_scene,
    Suggestion: suggestion_scene,
    Coalescing: coalescing_scene,
    TmaBox: tma_scene,
    Descriptor: descriptor_scene,
    KernelReport: kernel_scene,
    Launches: launches_scene,
    Configurations: configurations_scene,
    Changes: changes_scene,
    Instruction: instruction_scene,
    LoopCheck: loop_scene,
    Gather: gather_scene,
    Sharding: sharding_scene,
    Resharding: resharding_scene,
    WarpTable: warp_table_scene,
    Election: election_scene,
    Validation: validation_scene,
}


def scene_of(thing: object, **options: Any) -> Scene:
    """`thing` is a result, or anything that `parse` reads."""
    thing = thing if isinstance(thing, tuple(VIEWS)) else parse(thing)
    view = next(view for kind, view in VIEWS.items() if isinstance(thing, kind))
    known = list(inspect.signature(view).parameters)[1:]
    if unknown := [name for name in options if name not in known]:
        raise LayoutError(
            f"A picture of a {type(thing).__name__} has no option {listing(unknown, last='or')}. "
            f"Its options: {listing(known)}."
        )
    return view(thing, **options)

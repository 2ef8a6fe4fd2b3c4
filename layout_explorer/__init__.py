"""See, learn and debug GPU data layouts: which thread holds which element, in which slot.

Everything public is named here; the submodules are not part of the interface. Each name is
imported on first use, so that `import layout_explorer` costs little more than numpy.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.result import display_hooks as _display_hooks

if _TYPE_CHECKING:
    from layout_explorer.analysis.banks.conflicts import bank_conflicts
    from layout_explorer.analysis.banks.model import wavefronts
    from layout_explorer.analysis.banks.suggest import suggest_layout
    from layout_explorer.analysis.compare.sources import compare
    from layout_explorer.analysis.gather import gather_blocks
    from layout_explorer.analysis.loops.check import check_loop
    from layout_explorer.analysis.meshes.resharding import reshard
    from layout_explorer.analysis.meshes.sharding import shard
    from layout_explorer.analysis.warps.election import shuffle_elect
    from layout_explorer.analysis.warps.indices import warp_table
    from layout_explorer.analysis.warps.validation import validate_table
    from layout_explorer.catalog.lookup import instruction, instructions
    from layout_explorer.core.layouts.distribute import distribute
    from layout_explorer.core.layouts.fragment import Fragment
    from layout_explorer.core.layouts.memory import MemoryLayout
    from layout_explorer.course.feedback import check_answer
    from layout_explorer.notations.reading import parse, parse_all
    from layout_explorer.notations.writing import write
    from layout_explorer.output.save import save
    from layout_explorer.output.tilelang_plots import plot_fragment_tv, plot_layout
    from layout_explorer.widgets.opening import explore

__version__ = "0.1.0"
__all__ = [
    "Finding",
    "Fragment",
    "LayoutError",
    "MemoryLayout",
    "bank_conflicts",
    "check_answer",
    "check_loop",
    "compare",
    "distribute",
    "explore",
    "gather_blocks",
    "instruction",
    "instructions",
    "parse",
    "parse_all",
    "plot_fragment_tv",
    "plot_layout",
    "reshard",
    "save",
    "shard",
    "shuffle_elect",
    "suggest_layout",
    "validate_table",
    "warp_table",
    "wavefronts",
    "write",
]
_HOMES = {
    "Fragment": "core.layouts.fragment",
    "MemoryLayout": "core.layouts.memory",
    "bank_conflicts": "analysis.banks.conflicts",
    "check_answer": "course.feedback",
    "check_loop": "analysis.loops.check",
    "compare": "analysis.compare.sources",
    "distribute": "core.layouts.distribute",
    "explore": "widgets.opening",
    "gather_blocks": "analysis.gather",
    "instruction": "catalog.lookup",
    "instructions": "catalog.lookup",
    "parse": "notations.reading",
    "parse_all": "notations.reading",
    "plot_fragment_tv": "output.tilelang_plots",
    "plot_layout": "output.tilelang_plots",
    "reshard": "analysis.meshes.resharding",
    "save": "output.save",
    "shard": "analysis.meshes.sharding",
    "shuffle_elect": "analysis.warps.election",
    "suggest_layout": "analysis.banks.suggest",
    "validate_table": "analysis.warps.validation",
    "warp_table": "analysis.warps.indices",
    "wavefronts": "analysis.banks.model",
    "write": "notations.writing",
}


def __getattr__(name: str) -> _Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


_display_hooks.update(
    text=lambda thing: _import_module(f"{__name__}.output.display").text(thing),
    notebook=lambda thing: _import_module(f"{__name__}.output.display").notebook(thing),
)

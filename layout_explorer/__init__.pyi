# The public names. `__init__.py` reads this list, and imports each name on first use.

from .analysis.banks.conflicts import BankConflicts as BankConflicts
from .analysis.banks.conflicts import bank_conflicts as bank_conflicts
from .analysis.banks.model import wavefronts as wavefronts
from .analysis.banks.suggest import Option as Option
from .analysis.banks.suggest import Suggestion as Suggestion
from .analysis.banks.suggest import suggest_layout as suggest_layout
from .analysis.compare.layouts import Comparison as Comparison
from .analysis.compare.sources import compare as compare
from .analysis.gather import Gather as Gather
from .analysis.gather import gather_blocks as gather_blocks
from .analysis.loops.check import check_loop as check_loop
from .analysis.loops.rule import LoopCheck as LoopCheck
from .analysis.meshes.resharding import Resharding as Resharding
from .analysis.meshes.resharding import reshard as reshard
from .analysis.meshes.sharding import Sharding as Sharding
from .analysis.meshes.sharding import shard as shard
from .analysis.warps.election import Election as Election
from .analysis.warps.election import shuffle_elect as shuffle_elect
from .analysis.warps.indices import WarpTable as WarpTable
from .analysis.warps.indices import warp_table as warp_table
from .analysis.warps.validation import Validation as Validation
from .analysis.warps.validation import validate_table as validate_table
from .catalog.entry import Instruction as Instruction
from .catalog.lookup import instruction as instruction
from .catalog.lookup import instructions as instructions
from .core.finding import Finding as Finding
from .core.finding import LayoutError as LayoutError
from .core.layouts.distribute import distribute as distribute
from .core.layouts.fragment import Fragment as Fragment
from .core.layouts.memory import MemoryLayout as MemoryLayout
from .course.feedback import Feedback as Feedback
from .course.feedback import check_answer as check_answer
from .notations.layouts import Layouts as Layouts
from .notations.reading import parse as parse
from .notations.reading import parse_all as parse_all
from .notations.writing import write as write
from .output.save import save as save
from .output.tilelang_plots import plot_fragment_tv as plot_fragment_tv
from .output.tilelang_plots import plot_layout as plot_layout
from .widgets.explorer import Explorer as Explorer
from .widgets.opening import explore as explore

__version__: str

"""Try the usual fixes through the whole compiler, and keep the first of each kind that passes."""

from collections.abc import Callable, Sequence

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.fixes import Fix
from layout_explorer.kernels.front_ends.tilelang.live import changes
from layout_explorer.kernels.front_ends.tilelang.live.changes import Change
from layout_explorer.kernels.front_ends.tilelang.live.compiler import (
    Compiler,
    OutOfTimeError,
    Stages,
)
from layout_explorer.kernels.front_ends.tilelang.live.diagnosis import Diagnosis, is_about_layouts
from layout_explorer.kernels.front_ends.tilelang.live.program import Program
from layout_explorer.kernels.front_ends.tilelang.live.staging import Staging, staged, stagings
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement

_MOST_STAGINGS = 4  # in one fix


class Repair:
    def __init__(self, program: Program, compiler: Compiler, tell: Callable[[str], None]) -> None:
        self.fixes: list[Fix] = []
        self.tried = 0
        self.is_finished = True
        self._program = program
        self._compiler = compiler
        self._tell = tell

    def search(self, guilty: Sequence[Statement]) -> None:
        try:
            for kind in (changes.policies, changes.fewer_annotations, changes.thread_counts):
                for change in kind(self._program, guilty):
                    if self._try(change).error is None:
                        break
            self._stage(guilty, [])
        except OutOfTimeError:
            self.is_finished = False

    def _try(self, change: Change) -> Stages:
        self._tell(change.fix.description)
        stages = self._compiler.lower(change.function)
        self.tried += 1
        if stages.shared_bytes > self._compiler.most_shared_bytes:
            stages.error = LayoutError("It needs more shared memory than a block can have.")
        if stages.error is None:
            self.fixes.append(change.fix)
        return stages

    def _stage(self, guilty: Sequence[Statement], earlier: list[Staging]) -> bool:
        """A kernel may make its mistake twice. Then one staging only uncovers the next error."""
        done = [(each.statement, each.buffer.name) for each in earlier]
        failures = []
        for staging in stagings(self._program, guilty):
            if (staging.statement, staging.buffer.name) not in done:
                chosen = [*earlier, staging]
                stages = self._try(staged(self._program, chosen))
                if stages.error is None:
                    return True
                failures.append((chosen, stages))
        for chosen, stages in failures:
            if len(chosen) < _MOST_STAGINGS and is_about_layouts(stages):
                diagnosis = Diagnosis(self._program, self._compiler, stages, self._tell)
                now_guilty = diagnosis.statements_at(diagnosis.guilty)
                if now_guilty != guilty:
                    return self._stage(now_guilty, chosen)
        return False

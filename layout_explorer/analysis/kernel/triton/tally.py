"""Count how often a program reaches one operation."""

from collections.abc import Sequence
from dataclasses import replace

from layout_explorer.analysis.kernel.operation import Operation
from layout_explorer.analysis.kernel.triton.arithmetic import Datum
from layout_explorer.analysis.kernel.triton.running import Turn
from layout_explorer.notations.triton.ir.model import Value


class Tally:
    """`times` has the executions that are certain. With a `doubt`, there may be more."""

    watched: Sequence[Value] = ()

    def __init__(self) -> None:
        self.times = 0
        self.doubt = ""

    def see(self, data: list[Datum], turn: Turn) -> int:
        self.doubt = self.doubt or turn.doubt
        self.times += 0 if turn.doubt else turn.times
        return 0

    def reached(self, blank: Operation) -> Operation:
        executions = None if self.doubt else self.times
        return replace(blank, executions=executions, reason=blank.reason or self.doubt or None)

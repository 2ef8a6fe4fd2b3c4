"""Which lines make inference fail: take lines out for as long as the error stays the same."""

import re
from collections.abc import Callable, Sequence

from layout_explorer.kernels.front_ends.tilelang.capture import Inferred, Party
from layout_explorer.kernels.front_ends.tilelang.live import compiler as passes
from layout_explorer.kernels.front_ends.tilelang.live.compiler import (
    Compiler,
    OutOfTimeError,
    Stages,
)
from layout_explorer.kernels.front_ends.tilelang.live.inferred import layouts_of
from layout_explorer.kernels.front_ends.tilelang.live.program import Program, without
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement
from layout_explorer.kernels.front_ends.tilelang.live.touches import touches_of

Place = tuple[str, int]
_ABOUT_LAYOUTS = re.compile(
    r"layout|fragment|replicat|warp|thread|divisib|indices|\biter_?map", re.IGNORECASE
)
_LINKING = ("loop", "copy", "reduce")


def is_about_layouts(stages: Stages) -> bool:
    in_layout_pass = stages.last_pass in (passes.INFERENCE, passes.EXPANSION)
    complaint = message_of(stages).partition(" Got target=")[0]  # a target names threads and warps
    return in_layout_pass and bool(_ABOUT_LAYOUTS.search(complaint))


def message_of(stages: Stages) -> str:
    """Less the excerpt of the source, which points at a buffer's allocation."""
    return re.split(r"\n *--> ", str(stages.error))[0].strip()


def _signature(stages: Stages) -> list[str]:
    """The words of the error's first line. Layouts may change as lines go, and so are left out."""
    first_line = re.split(r"\n|(?:Fragment|Layout)\(", message_of(stages))[0]
    return sorted(re.findall(r"\w+", first_line)) if stages.error else []


class Diagnosis:
    """Of a lowering that `failed`. `tell` is called with what is being tried."""

    def __init__(
        self, program: Program, compiler: Compiler, failed: Stages, tell: Callable[[str], None]
    ) -> None:
        self.is_finished = True
        self._program = program
        self._compiler = compiler
        self._failed = failed
        self._tell = tell
        self._places = list(dict.fromkeys(each.place for each in program.statements))
        self._trials: dict[frozenset[Place], Stages] = {}
        self.guilty = self._smallest(self._places, failed)

    def statements_at(self, places: Sequence[Place]) -> list[Statement]:
        return [each for each in self._program.statements if each.place in places]

    def _with_only(self, kept: Sequence[Place]) -> Stages:
        if (key := frozenset(kept)) not in self._trials:
            dropped = [each for each in self._program.statements if each.place not in key]
            function = without(self._failed.uninferred, dropped)
            expands = self._failed.last_pass == passes.EXPANSION
            self._trials[key] = self._compiler.infer(function, expands)
        return self._trials[key]

    def _smallest(self, places: list[Place], failed: Stages) -> list[Place]:
        """No line can go from the result. Later lines go first, so the first mistake is named."""
        kept = places
        try:
            before = None
            while kept != before:
                before = kept
                for place in reversed(before):
                    self._tell(f"without line {place[1]}")
                    others = [each for each in kept if each != place]
                    if _signature(self._with_only(others)) == _signature(failed):
                        kept = others
        except OutOfTimeError:
            self.is_finished = False
        return sorted(kept)

    def _layouts(self, kept: Sequence[Place]) -> tuple[Inferred, ...]:
        try:
            return layouts_of(self._with_only(kept).inferred, self._program)
        except OutOfTimeError:
            return ()

    def parties(self) -> tuple[Party, ...]:
        return tuple(map(self._party, self.guilty))

    def _party(self, place: Place) -> Party:
        statements = self.statements_at([place])
        main = min(statements, key=lambda each: each.role == "copy")  # a macro adds copies
        iterations, touches = touches_of(main, self._program)
        if main.role == "annotation":
            touches = tuple(x for each in statements for x in touches_of(each, self._program)[1])
        return Party(
            main.name,
            main.role,
            *place,
            iterations,
            touches,
            alone=() if main.role in _LINKING else self._layouts([place]),
            without=self._layouts([each for each in self.guilty if each != place]),
        )

    def recovered(self) -> tuple[tuple[Inferred, ...], tuple[int, ...]]:
        """The layouts of the kernel less one line of each conflict, and those lines."""
        kept = self._places
        guilty = self.guilty
        left_out = []
        try:
            while guilty:
                # Without the line that joins them, each side shows the layout that it wants.
                links = [x.place for x in self.statements_at(guilty) if x.role in _LINKING]
                dropped = max(links or guilty)
                left_out.append(dropped[1])
                kept = [place for place in kept if place != dropped]
                trial = self._with_only(kept)
                if trial.inferred is not None:
                    return layouts_of(trial.inferred, self._program), tuple(sorted(left_out))
                guilty = self._smallest(kept, trial)
        except OutOfTimeError:
            pass
        return (), ()

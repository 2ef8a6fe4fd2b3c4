"""Run one program through its loops and branches, and tell each watcher when its turn comes.

Only what an address, a mask or a branch depends on is computed. Code behind a condition that
cannot be known is still visited, so that its accesses are seen, but they are not counted.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.triton.arithmetic import Datum, Rule, Unknown, rule_for
from layout_explorer.kernels.front_ends.triton.launch import Launch
from layout_explorer.kernels.front_ends.triton.parameters import AXES
from layout_explorer.notations.grammar import MAX_NESTING
from layout_explorer.notations.triton.ir.flows import FOR_BOUNDS
from layout_explorer.notations.triton.ir.model import Block, Module, Op, Value, symbol_of

MAX_STEPS = 500_000  # a step is one operation on up to ELEMENTS_IN_A_STEP elements
ELEMENTS_IN_A_STEP = 1024
_LEAVING = ("scf.yield", "scf.condition", "tt.return", "ttg.warp_yield", "ttg.warp_return")
_NOT_COMPUTED = Unknown("a value that was not computed")
_DECIDING = ("scf.if", "scf.condition", "cf.cond_br")


class Turn(NamedTuple):
    """One visit stands for `times` executions by `warps` warps, unless there is a `doubt`."""

    warps: int
    times: int = 1
    doubt: str = ""


class Watcher(Protocol):
    """`watched` are the values that it is shown."""

    watched: Sequence[Value]

    def see(self, data: list[Datum], turn: Turn) -> int:
        """Gives the steps that it took."""


def needed_values(
    module: Module, sources: Mapping[Value, list[Value]], watched: Sequence[Value]
) -> set[Value]:
    waiting = list(watched)
    for op in module.walk():
        if op.name == "scf.for":
            waiting += [*op.operands[:FOR_BOUNDS], op.regions[0][0].parameters[0]]
        elif op.name in _DECIDING:
            waiting.append(op.operands[0])
    needed: set[Value] = set()
    while waiting:
        if (value := waiting.pop()) not in needed:
            needed.add(value)
            waiting += sources.get(value) or (value.maker.operands if value.maker else [])
    return needed


class Runner:
    """A loop is summarised after `most_trips`, or sooner if it would take too many steps."""

    def __init__(
        self,
        module: Module,
        launch: Launch,
        watchers: Mapping[Op, Watcher],
        needed: set[Value],
        where: Callable[[Op], str],
        most_trips: float = math.inf,
    ) -> None:
        self.summarised: dict[Op, str] = {}
        self._module = module
        self._launch = launch
        self._watchers = watchers
        self._needed = needed
        self._where = where
        self._most_trips = most_trips
        self._data: dict[Value, Datum] = {}
        self._steps = 0
        self._depth = 0
        self._turn = Turn(module.number("num-warps", 1))
        self._actions: dict[Block, list[Callable[[], None]]] = {}

    def run(self) -> None:
        with np.errstate(all="ignore"):
            self._region(self._module.kernel.regions[0], self._launch.data())

    def _read(self, values: Sequence[Value]) -> list[Datum]:
        return [self._data.get(value, _NOT_COMPUTED) for value in values]

    def _write(self, values: Sequence[Value], data: Sequence[Datum]) -> None:
        self._data.update(zip(values, data, strict=False))

    @contextmanager
    def _with(self, turn: Turn) -> Iterator[None]:
        outer, self._turn = self._turn, turn
        yield
        self._turn = outer

    def _doubting(self, doubt: str) -> Turn:
        return self._turn._replace(doubt=self._turn.doubt or doubt)

    def _region(self, region: list[Block], given: Sequence[Datum]) -> list[Datum]:
        """What it hands back."""
        self._depth += 1
        if self._depth > 2 * MAX_NESTING:
            raise LayoutError(f"The kernel's calls nest over {2 * MAX_NESTING} deep, the limit.")
        block = region[0]
        while (last := self._block(block, given)) and last.jumps:
            condition = self._read(last.operands[:1]) or [np.array(True)]
            if isinstance(condition[0], Unknown) or self._steps > MAX_STEPS:
                handed = self._all_ways_on(region, last, condition[0])
                break
            jump = last.jumps[0 if condition[0].all() else -1]
            block = next(each for each in region if each.label == jump.label)
            given = self._read(jump.values)
            self._steps += len(region) // 16
        else:
            handed = self._read(last.operands) if last and last.name in _LEAVING else []
        self._depth -= 1
        return handed

    def _block(self, block: Block, given: Sequence[Datum]) -> Op | None:
        """Gives its last operation."""
        if block not in self._actions:
            self._actions[block] = [action for op in block.ops for action in self._prepared(op)]
        self._steps += 1 + len(given) // 16 + len(self._actions[block])
        if self._steps > 2 * MAX_STEPS:
            raise LayoutError(
                f"The kernel takes over {2 * MAX_STEPS:,} steps to follow, the limit, even with "
                "its loops summarised."
            )
        self._write(block.parameters, given)
        for action in self._actions[block]:
            action()
        return block.ops[-1] if block.ops else None

    def _all_ways_on(self, region: list[Block], fork: Op, condition: Datum) -> list[Datum]:
        """Visit once each block that may follow."""
        unknown = condition if isinstance(condition, Unknown) else self._cut_short(fork, "A loop")
        by_label = {block.label: block for block in region}
        reached = {jump.label for jump in fork.jumps}
        waiting = list(reached)
        while waiting:
            for op in by_label[waiting.pop()].ops[-1:]:
                waiting += {jump.label for jump in op.jumps} - reached
                reached.update(jump.label for jump in op.jumps)
        with self._with(self._doubting(f"Whether it runs depends on {unknown.source}.")):
            for block in region:
                if block.label in reached:
                    self._block(block, [unknown] * len(block.parameters))
        return []

    def _prepared(self, op: Op) -> Iterator[Callable[[], None]]:
        if op in self._watchers:
            yield partial(self._show, self._watchers[op])
        follow = {
            "scf.for": self._for,
            "scf.while": self._while,
            "scf.if": self._if,
            "tt.call": self._call,
            "ttg.warp_specialize": self._partitions,
        }.get(op.name)
        if follow:
            yield partial(self._follow, op, follow)
            return
        if op.regions and any(inner in self._watchers for inner in list(op.walk())[1:]):
            yield partial(self._unknown_regions, op)
        if not self._needed.isdisjoint(op.results):
            yield partial(self._compute, op, self._rule(op))

    def _show(self, watcher: Watcher) -> None:
        self._steps += watcher.see(self._read(watcher.watched), self._turn)

    def _follow(self, op: Op, follow: Callable[[Op], list[Datum]]) -> None:
        handed = follow(op)
        unknown = Unknown(f"a branch at {self._where(op)} that could not be followed")
        self._write(op.results, handed or [unknown] * len(op.results))

    def _rule(self, op: Op) -> Rule | Unknown:
        by_axis = {
            "tt.get_program_id": self._launch.program,
            "tt.get_num_programs": self._launch.grid,
        }
        if op.name in by_axis and op.words and op.words[0] in tuple(AXES):
            number = np.array(by_axis[op.name][AXES.index(op.words[0])], np.int32)
            return lambda: number
        if "load" in op.name or "atomic" in op.name:
            return Unknown(f"data that is loaded at {self._where(op)}")
        if rule := rule_for(op):
            return rule
        types = (*op.types, *op.types_after)
        if any(type.element.startswith(("f", "bf")) for type in types):
            return Unknown(f"floating-point arithmetic at {self._where(op)}")
        return Unknown(f"{op.name} at {self._where(op)}, which is not modelled")

    def _compute(self, op: Op, rule: Rule | Unknown) -> None:
        data = self._read(op.operands)
        if op.name == "arith.select" and len(data) == 3 and _is_uniform(data[0]):
            self._data[op.results[0]] = data[1 if np.all(data[0]) else 2]
            return
        unknown = next((datum for datum in data if isinstance(datum, Unknown)), None)
        if isinstance(rule, Unknown):
            result: Datum = unknown or rule
        else:
            result = unknown or _applied(op, rule, data)
        if not isinstance(result, Unknown):
            self._steps += result.size // ELEMENTS_IN_A_STEP
        self._write(op.results, [result] * len(op.results))

    def _if(self, op: Op) -> list[Datum]:
        (condition,) = self._read(op.operands[:1])
        if not isinstance(condition, Unknown):
            taken = op.regions[:1] if condition.all() else op.regions[1:2]
            return self._region(taken[0], []) if taken else []
        with self._with(self._doubting(f"Whether it runs depends on {condition.source}.")):
            for region in op.regions:
                self._region(region, [])
        return [condition] * len(op.results)

    def _for(self, op: Op) -> list[Datum]:
        start, stop, step, *carried = self._read(op.operands)
        body = op.regions[0]
        if isinstance(start, Unknown) or isinstance(stop, Unknown) or isinstance(step, Unknown):
            unknown = next(each for each in (start, stop, step) if isinstance(each, Unknown))
            with self._with(self._doubting(f"Its loop's length depends on {unknown.source}.")):
                self._region(body, [start, *carried])
            return [unknown] * len(carried)
        if start.ndim + stop.ndim + step.ndim:
            raise op.malformed("has bounds that are not single numbers")
        if start >= stop:  # the card tests this whatever the step's sign, unlike Python
            return carried
        if step <= 0:
            message = f"The loop at {self._where(op)} has a step of {step}, so it would not end."
            raise LayoutError(message, argument="args")
        trips = -((int(start) - int(stop)) // int(step))
        began = self._steps
        for trip in range(trips):
            to_come = (self._steps - began) // trip * (trips - trip) if trip else 0
            if self._steps + to_come > MAX_STEPS or trip >= self._most_trips:
                return self._summarise(op, trips, trips - trip)
            counter = np.array(int(start) + trip * int(step), start.dtype)
            carried = self._region(body, [counter, *carried])
        return carried

    def _summarise(self, op: Op, trips: int, left: int) -> list[Datum]:
        """One visit for all the trips left. What is the same in each of them is still counted."""
        unknown = self._cut_short(op, f"A loop of {trips:,} trips")
        body = op.regions[0]
        with self._with(self._turn._replace(times=self._turn.times * left)):
            self._region(body, [unknown] * len(body[0].parameters))
        return [unknown] * len(op.results)

    def _cut_short(self, op: Op, loop: str) -> Unknown:
        self.summarised[op] = loop
        return Unknown(f"the later trips of the loop at {self._where(op)}, which is summarised")

    def _while(self, op: Op) -> list[Datum]:
        test, body = op.regions[:2]
        carried = self._read(op.operands)
        # Its length is not known beforehand, so it may not use up what other loops need.
        allowed = (self._steps + MAX_STEPS) // 2
        for trip in itertools.count():
            condition, *passed = self._region(test, carried) or [_NOT_COMPUTED]
            if not isinstance(condition, Unknown) and not condition.all():
                return passed
            if isinstance(condition, Unknown) or self._steps > allowed or trip >= self._most_trips:
                break
            carried = self._region(body, passed)
        unknown = condition if isinstance(condition, Unknown) else self._cut_short(op, "A loop")
        with self._with(self._doubting(f"Its loop's length depends on {unknown.source}.")):
            self._region(body, passed)
            self._region(test, [unknown] * len(carried))
        return [unknown] * len(op.results)

    def _call(self, op: Op) -> list[Datum]:
        called = self._module.functions[symbol_of(op)]
        return self._region(called.regions[0], self._read(op.operands))

    def _partitions(self, op: Op) -> list[Datum]:
        default, *partitions = op.regions
        for partition in partitions:
            with self._with(self._turn._replace(warps=partition[0].warps or 1)):
                self._region(partition, self._read(op.operands))
        return self._region(default, [])

    def _unknown_regions(self, op: Op) -> None:
        unknown = Unknown(f"{op.name} at {self._where(op)}, which is not modelled")
        with self._with(self._doubting(f"Whether it runs depends on {unknown.source}.")):
            for region in op.regions:
                self._region(region, [unknown] * len(region[0].parameters))


def _applied(op: Op, rule: Rule, data: list[Datum]) -> Datum:
    try:
        return rule(*data)
    except LayoutError:
        raise
    except (TypeError, ValueError, IndexError):  # numpy's words for operands that do not fit
        raise op.malformed() from None


def _is_uniform(condition: Datum) -> bool:
    return not isinstance(condition, Unknown) and condition.size == 1

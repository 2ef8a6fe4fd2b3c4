"""A function as straight stretches, in the order in which threads should run them.

A join comes after its branches, and what follows a loop comes after all of the loop. Each way back
to a loop's start goes through one empty stretch at its end, where the early threads wait.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.ptx.model import Address, Function, Instruction, Name, names_in

ACROSS_LANES = ("shfl", "vote", "match", "redux", "elect", "ldmatrix", "stmatrix", "mma", "wmma")
_LEAVING = ("ret", "exit", "trap", "brx")
_WRITE_NOTHING = ("bra", "brx", "call", "nanosleep", "setmaxnreg", "bar", "barrier")
_POLLING = {"volatile", "acquire", "relaxed", "try_wait", "test_wait", "cv"}


@dataclass(eq=False)
class Stretch:
    """`last` ends it, if that is a jump, a call or a barrier. It `polls` if it closes a loop in
    which a thread may be waiting for another.
    """

    body: list[Instruction] = field(default_factory=list)
    last: Instruction | None = None
    following: "Stretch | None" = None
    targets: list["Stretch"] = field(default_factory=list)
    order: tuple[float, ...] = ()
    loop: list["Stretch"] = field(default_factory=list)  # that it closes
    polls: bool = False
    only_way_in: "Stretch | None" = None  # if that has no barrier and no call

    @property
    def instructions(self) -> list[Instruction]:
        return [*self.body, *([self.last] if self.last else [])]

    @property
    def successors(self) -> list["Stretch"]:
        return [*self.targets, *([self.following] if self.following else [])]


@dataclass
class Flow:
    """The first stretch is its start. A `short_lived` register is set and used in only one."""

    stretches: list[Stretch]
    short_lived: set[str]
    ever_read: set[str]
    ever_written: set[str]


def is_barrier(instruction: Instruction) -> bool:
    return instruction.stem in ("bar", "barrier") and ".warp." not in instruction.opcode


def is_across_lanes(instruction: Instruction) -> bool:
    return instruction.stem in ACROSS_LANES or instruction.opcode == "bar.warp.sync"


def may_poll(instruction: Instruction) -> bool:
    return instruction.stem == "atom" or not _POLLING.isdisjoint(instruction.opcode.split("."))


def written_by(instruction: Instruction) -> list[Name]:
    first = instruction.operands[0] if instruction.operands else None
    is_reduction = is_barrier(instruction) and ".red." in instruction.opcode
    if isinstance(first, Address) or (instruction.stem in _WRITE_NOTHING and not is_reduction):
        return []
    return [name for name in names_in(first) if name.bits]


def read_by(instruction: Instruction) -> list[Name]:
    skipped = bool(written_by(instruction)) and instruction.stem != "wgmma"  # which accumulates
    return list(names_in(instruction.guard, *instruction.operands[skipped:]))


@lru_cache(maxsize=64)
def flow_of(function: Function) -> Flow:
    stretches = _cut(function)
    numbers, ways_back = _walked(stretches[0])
    reached = sorted(numbers, key=numbers.__getitem__)
    before = defaultdict(list)
    for stretch in reached:
        for successor in stretch.successors:
            before[successor].append(stretch)
    for stretch in reached[1:]:
        earlier, *others = before[stretch]
        if not others and (earlier.last is None or earlier.last.stem == "bra"):
            stretch.only_way_in = earlier
    loops = _loops(before, numbers, ways_back)
    for stretch in reached:
        stretch.order = (*(numbers[x] for x in loops if stretch in loops[x]), numbers[stretch])
    closers = [_closed(start, members, ways_back[start]) for start, members in loops.items()]
    return Flow([*reached, *closers], *_registers(reached))


def _cut(function: Function) -> list[Stretch]:
    body = function.body
    starts = {0, len(body), *function.labels.values()}
    polls = any(map(may_poll, body))
    for number, each in enumerate(body):
        if each.stem in ("bra", "call", *_LEAVING) or is_barrier(each):
            starts.add(number + 1)
        elif polls and is_across_lanes(each):  # it may have to wait for a lane that polls
            starts.add(number)
    by_start = {start: Stretch() for start in sorted(starts)}
    for start, stop in zip(by_start, list(by_start)[1:], strict=False):
        stretch = by_start[start]
        stretch.body = body[start:stop]
        last = body[stop - 1]
        if last.stem in ("bra", "call", *_LEAVING) or is_barrier(last):
            stretch.last = stretch.body.pop()
            stretch.targets = [by_start[number] for number in _targets(last, function)]
        if last.guard or last.stem not in ("bra", *_LEAVING):
            stretch.following = by_start[stop]
    return list(by_start.values())


def _targets(jump: Instruction, function: Function) -> Iterator[int]:
    labels = [name.text for name in names_in(*jump.operands[-1:])] or [""]
    if jump.stem == "brx":
        labels = function.tables.get(labels[0], labels)
    for label in labels if jump.stem in ("bra", "brx") else ():
        if label not in function.labels:
            raise LayoutError(f"Line {jump.line} of the PTX jumps to {label}, which is not there.")
        yield function.labels[label]


def _walked(start: Stretch) -> tuple[dict[Stretch, int], dict[Stretch, list[Stretch]]]:
    """Numbers in reverse post-order; and for each loop's start, the stretches that jump back."""
    path = {start: iter(start.successors)}
    finished: dict[Stretch, int] = {}
    ways_back = defaultdict(list)
    while path:
        stretch = next(reversed(path))
        successor = next(path[stretch], None)
        if successor is None:
            finished[path.popitem()[0]] = -len(finished)
        elif successor in path:
            ways_back[successor].append(stretch)
        elif successor not in finished:
            path[successor] = iter(successor.successors)
    return finished, ways_back


def _loops(
    before: dict[Stretch, list[Stretch]],
    numbers: dict[Stretch, int],
    ways_back: dict[Stretch, list[Stretch]],
) -> dict[Stretch, set[Stretch]]:
    """By their starts, the outer ones first."""
    loops = {}
    for start in sorted(ways_back, key=numbers.__getitem__):
        members, waiting = {start}, list(ways_back[start])
        while waiting:
            if (stretch := waiting.pop()) not in members and numbers[stretch] > numbers[start]:
                members.add(stretch)
                waiting += before[stretch]
        loops[start] = members
    return loops


def _closed(start: Stretch, members: set[Stretch], jumpers: list[Stretch]) -> Stretch:
    closer = Stretch(following=start, order=(*start.order[:-1], math.inf))
    closer.loop = sorted(members, key=lambda stretch: stretch.order)
    closer.polls = any(may_poll(each) for stretch in members for each in stretch.body)
    for stretch in jumpers:
        stretch.targets = [closer if target is start else target for target in stretch.targets]
        stretch.following = closer if stretch.following is start else stretch.following
    return closer


def _registers(stretches: list[Stretch]) -> tuple[set[str], set[str], set[str]]:
    homes: dict[str, Stretch | None] = {}
    read: set[str] = set()
    written: set[str] = set()
    for stretch in stretches:
        for each in stretch.instructions:
            for name in read_by(each):
                read.add(name.text)
                if homes.get(name.text) is not stretch or each is stretch.last:
                    homes[name.text] = None
            for name in written_by(each):
                written.add(name.text)
                is_first = not each.guard and each is not stretch.last
                if homes.setdefault(name.text, stretch if is_first else None) is not stretch:
                    homes[name.text] = None
    return {name for name, home in homes.items() if home}, read, written

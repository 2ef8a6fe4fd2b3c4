"""Which arguments, and which of the program's numbers, an operation depends on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from layout_explorer.kernels.front_ends.triton.parameters import AXES, GRID
from layout_explorer.kernels.trace import PROGRAM_AXES, Inputs
from layout_explorer.notations.triton.ir.flows import FOR_BOUNDS
from layout_explorer.notations.triton.ir.model import Block, Module, Op, Value, symbol_of

Node = Value | Block  # a block stands for how often it runs


class Dependence:
    def __init__(
        self, module: Module, sources: Mapping[Value, list[Value]], names: Mapping[Value, str]
    ) -> None:
        self._blocks = {op: block for block in _blocks(module) for op in block.ops}
        self._users: dict[Node, list[Node]] = defaultdict(list)
        for value, origins in sources.items():
            for origin in origins:
                self._users[origin].append(value)
        for op in module.walk():
            for source, target in self._links(op, module):
                self._users[source].append(target)
        roots = defaultdict(list)
        for value, name in (*names.items(), *_launch_values(module)):
            roots[name].append(value)
        self._affected = {name: self._downstream(values) for name, values in roots.items()}

    def of(self, op: Op, watched: Sequence[Value]) -> Inputs:
        """`watched` are its address and its mask, if it has them."""
        return Inputs(self._names(watched[:1]), self._names([self._blocks[op], *watched[1:]]))

    def _names(self, nodes: Sequence[Node]) -> frozenset[str]:
        affected = self._affected.items()
        return frozenset(name for name, reached in affected if not reached.isdisjoint(nodes))

    def _downstream(self, roots: Sequence[Node]) -> set[Node]:
        reached = set(roots)
        waiting = list(roots)
        while waiting:
            fresh = set(self._users.get(waiting.pop(), ())) - reached
            reached |= fresh
            waiting += fresh
        return reached

    def _links(self, op: Op, module: Module) -> Iterator[tuple[Node, Node]]:
        inner = [block for region in op.regions for block in region]
        if op.name == "tt.call":
            inner = module.functions[symbol_of(op)].regions[0]
        if op in self._blocks:
            yield from ((self._blocks[op], block) for block in inner)
        if not inner:
            yield from ((operand, result) for operand in op.operands for result in op.results)
        for decider in _deciders(op):
            # A function's first block runs whatever its branches decide.
            steered = inner[1:] if op.name == "tt.func" else inner
            yield from ((decider, block) for block in steered)
            yield from ((decider, result) for result in op.results)
        if op.name == "tt.func":
            merged = [value for block in inner[1:] for value in block.parameters]
            yield from ((decider, value) for decider in _deciders(op) for value in merged)
        if op.name == "scf.for":
            start, _, step = op.operands[:FOR_BOUNDS]
            yield from ((bound, inner[0].parameters[0]) for bound in (start, step))


def _deciders(op: Op) -> list[Value]:
    """The values that steer the blocks inside it."""
    if op.name == "scf.for":
        return op.operands[:FOR_BOUNDS]
    if op.name == "scf.if":
        return op.operands[:1]
    ends = (block.ops[-1] for region in op.regions for block in region if block.ops)
    return [end.operands[0] for end in ends if end.name in ("scf.condition", "cf.cond_br")]


def _blocks(module: Module) -> Iterator[Block]:
    for op in module.walk():
        for region in op.regions:
            yield from region


def _launch_values(module: Module) -> Iterator[tuple[Value, str]]:
    axes = dict(zip(AXES, PROGRAM_AXES, strict=True))
    for op in module.walk():
        if op.name == "tt.get_num_programs":
            yield from ((value, GRID) for value in op.results)
        elif op.name == "tt.get_program_id" and op.words and op.words[0] in axes:
            yield from ((value, axes[op.words[0]]) for value in op.results)

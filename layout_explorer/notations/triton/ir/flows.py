"""How values pass into and out of loops, branches and calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from layout_explorer.notations.triton.ir.model import Block, Module, Op, Value, symbol_of

FOR_BOUNDS = 3  # the operands of scf.for before those that it carries
_HANDING_BACK = ("scf.yield", "scf.condition", "tt.return", "ttg.warp_yield")


def sources_by_value(module: Module) -> dict[Value, list[Value]]:
    """For a block's parameter, or a result of an operation with regions: what it may be."""
    sources: dict[Value, list[Value]] = defaultdict(list)
    for op in module.walk():
        for given, taken in _handovers(op, module):
            if len(given) != len(taken) or any(map(_differ_in_shape, given, taken)):
                raise op.malformed("passes on values that do not match those expected")
            for source, target in zip(given, taken, strict=True):
                sources[target].append(source)
    return dict(sources)


def _differ_in_shape(a: Value, b: Value) -> bool:
    return bool(a.type and b.type and a.type.shape != b.type.shape)


def _handed_back(region: Sequence[Block]) -> Iterator[list[Value]]:
    for block in region:
        if block.ops and block.ops[-1].name in _HANDING_BACK:
            yield block.ops[-1].operands


def _handovers(op: Op, module: Module) -> Iterator[tuple[list[Value], list[Value]]]:
    for region in op.regions:
        by_label = {block.label: block for block in region}
        for jump in (jump for block in region for inner in block.ops for jump in inner.jumps):
            yield jump.values, by_label[jump.label].parameters
    match op.name:
        case "scf.for":
            for values in (op.operands[FOR_BOUNDS:], *_handed_back(op.regions[0])):
                yield values, op.regions[0][0].parameters[1:]
                yield values, op.results
        case "scf.while":
            test, body = op.regions[:2]
            for values in (op.operands, *_handed_back(body)):
                yield values, test[0].parameters
            for values in _handed_back(test):
                yield values[1:], body[0].parameters
                yield values[1:], op.results
        case "scf.if" | "ttg.warp_specialize":
            for region in op.regions:
                for values in _handed_back(region):
                    yield values, op.results
            for partition in op.regions[1:] if op.name == "ttg.warp_specialize" else ():
                yield op.operands, partition[0].parameters
        case "tt.call":
            called = module.functions[symbol_of(op)].regions[0]
            yield op.operands, called[0].parameters
            for values in _handed_back(called):
                yield values, op.results

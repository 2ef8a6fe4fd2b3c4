"""What Triton can prove about a tensor of addresses, which decides how wide its accesses are.

It knows three powers of two for each dimension. Take `[8, 9, 10, 11, 24, 25, 26, 27]`: it counts
up in runs of 4, its *contiguity*, and each run starts at a multiple of 8, its *divisibility*. A
mask `[1, 1, 0, 0]` has a *constancy* of 2. Triton never looks at an argument's value, only at the
hints that came with it.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from layout_explorer.kernels.front_ends.triton.arithmetic import constant_of
from layout_explorer.notations.triton.ir.model import Module, Op, Value, integers

_ANY = 2**62  # what zero is a multiple of


class Axis(NamedTuple):
    contiguity: int = 1
    divisibility: int = 1  # of the start of each such run; in bytes for a pointer
    constancy: int = 1

    @property
    def divisibility_of_all(self) -> int:
        return self.divisibility if self.contiguity == 1 else 1


class Proof(NamedTuple):
    axes: tuple[Axis, ...] = ()
    constant: int | None = None

    def along(self, axis: int) -> Axis:
        return self.axes[axis] if 0 <= axis < len(self.axes) else Axis()


def _power_in(number: int) -> int:
    """The largest power of two that divides it."""
    return min(number & -number or _ANY, _ANY)


def _either(a: Proof, b: Proof) -> Proof:
    """What holds of both."""
    axes = tuple(map(_common, a.axes, b.axes))
    return Proof(axes, a.constant if a.constant == b.constant else None)


def _common(a: Axis, b: Axis) -> Axis:
    contiguity, divisibility, constancy = map(min, a, b)
    if a.contiguity != b.contiguity and _ANY not in (a.contiguity, b.contiguity):
        divisibility = min(divisibility, contiguity)
    return Axis(contiguity, divisibility, constancy)


class _Sides(NamedTuple):
    """Two operands along one dimension of that `size`, and their values if they are constants."""

    a: Axis
    b: Axis
    size: int
    left: int | None
    right: int | None

    @property
    def constancy(self) -> int:
        return min(self.a.constancy, self.b.constancy)

    @property
    def whole_runs(self) -> int:
        """How long `a // b` stays constant, and `a % b` counts up."""
        if self.a.contiguity < self.size or self.b.constancy < self.size:
            return 1
        return min(self.a.contiguity, self.a.divisibility, self.b.divisibility)


def _sum(sides: _Sides, step: int = 1, subtracts: bool = False) -> Axis:
    a, b = sides.a, sides.b
    contiguity = max(
        min(a.contiguity, b.constancy), 1 if subtracts else min(b.contiguity, a.constancy)
    )
    divisibility = min(a.divisibility, b.divisibility * step)
    if min(a.contiguity, b.contiguity) > 1:
        cancels = subtracts and a.contiguity == b.contiguity
        divisibility = divisibility if cancels else min(divisibility, 2)
    elif max(a.contiguity, b.contiguity) > 1:
        divisibility = min(divisibility, contiguity * step)
    return Axis(contiguity, divisibility, sides.constancy)


def _product(sides: _Sides) -> Axis:
    if 1 in (sides.left, sides.right):
        return sides.a if sides.right == 1 else sides.b
    return Axis(
        1, min(sides.a.divisibility_of_all * sides.b.divisibility_of_all, _ANY), sides.constancy
    )


def _quotient(sides: _Sides) -> Axis:
    if sides.right == 1:
        return sides.a
    divisor = abs(sides.right or 0)
    divisibility = sides.a.divisibility_of_all // divisor if divisor == _power_in(divisor) else 1
    return Axis(1, max(divisibility, 1), max(sides.constancy, sides.whole_runs))


def _quotient_until_3_3(sides: _Sides) -> Axis:
    """Half of a multiple of 16 was not known to be a multiple of 8."""
    known = _quotient(sides)
    return known if sides.right == 1 else known._replace(divisibility=1)


def _remainder(sides: _Sides) -> Axis:
    divisibility = min(sides.a.divisibility, sides.b.divisibility)
    if max(sides.a.contiguity, sides.b.contiguity) > sides.whole_runs:
        divisibility = min(divisibility, sides.whole_runs)
    return Axis(sides.whole_runs, divisibility, sides.constancy)


def _shifted_left(sides: _Sides) -> Axis:
    if sides.right == 0:
        return sides.a
    return Axis(
        1, min(sides.a.divisibility_of_all << (sides.right or 0) % 64, _ANY), sides.constancy
    )


def _shifted_right(sides: _Sides) -> Axis:
    if sides.right == 0:
        return sides.a
    divisibility = sides.a.divisibility_of_all >> sides.right % 64 if sides.right else 1
    return Axis(1, max(divisibility, 1), sides.constancy)


def _bitwise(sides: _Sides) -> Axis:
    return Axis(constancy=sides.constancy)


def _compared(sides: _Sides, predicate: str) -> Axis:
    """`i < n` changes only between runs, if they and `n` are multiples of their length."""
    rising, bound = (sides.a, sides.b) if predicate in ("lt", "ge") else (sides.b, sides.a)
    if predicate in ("eq", "ne") or bound.constancy < sides.size:
        return Axis(constancy=sides.constancy)
    return Axis(
        constancy=max(
            sides.constancy, min(rising.contiguity, rising.divisibility, bound.divisibility)
        )
    )


Rules = Mapping[str, Callable[[_Sides], Axis]]
_BINARY: dict[str, Callable[[_Sides], Axis]] = {
    "arith.addi": _sum,
    "arith.subi": lambda sides: _sum(sides, subtracts=True),
    "arith.muli": _product,
    "arith.shli": _shifted_left,
    **dict.fromkeys(("arith.divsi", "arith.divui"), _quotient),
    **dict.fromkeys(("arith.remsi", "arith.remui"), _remainder),
    **dict.fromkeys(("arith.shrsi", "arith.shrui"), _shifted_right),
    **dict.fromkeys(("arith.andi", "arith.ori", "arith.xori"), _bitwise),
}
UNTIL_3_3 = _BINARY | dict.fromkeys(("arith.divsi", "arith.divui"), _quotient_until_3_3)
_EXTREMES = ("arith.minsi", "arith.minui", "arith.maxsi", "arith.maxui")
_UNCHANGED = ("arith.extsi", "arith.extui", "arith.trunci", "ttg.convert_layout")


def _of_constant(value: int, shape: Sequence[int]) -> Proof:
    return Proof(tuple(Axis(1, _power_in(value), size) for size in shape), value)


def _of_result(op: Op, given: list[Proof], rules: Rules) -> Proof:
    type = op.results[0].type
    shape = (type and type.shape) or (1,)
    match op.name, given:
        case "arith.constant", [] if (value := constant_of(op)) is not None:
            return _of_constant(value, shape)
        case "tt.make_range", []:
            start = next(iter(integers(op.attributes.get("start", ""))), 1)
            return Proof((Axis(shape[0], _power_in(start)),))
        case "ub.poison", []:
            return Proof((Axis(_ANY, _ANY, _ANY),) * len(shape))
        case name, [a] if name in _UNCHANGED:
            return a
        case name, [a, b] if name in _EXTREMES:
            return _either(a, b)
        case "arith.select", [condition, a, b]:
            return _selected(op, condition, a, b)
        case "tt.load", [pointers, *others]:
            constancies = [
                [p.along(n).constancy for p in (pointers, *others[:1])] for n in range(len(shape))
            ]
            return Proof(tuple(Axis(constancy=min(constancy)) for constancy in constancies))
        case _, [a, b] if rule := _binary_rule(op, rules):
            sides = [
                _Sides(a.along(n), b.along(n), size, a.constant, b.constant)
                for n, size in enumerate(shape)
            ]
            return Proof(tuple(map(rule, sides)))
        case _, [a] if a.axes and op.types:
            return _rearranged(op, a, op.types[0].shape, shape)
    return Proof()


def _binary_rule(op: Op, rules: Rules) -> Callable[[_Sides], Axis] | None:
    if op.name == "tt.addptr" and op.types:
        return lambda sides: _sum(sides, op.types[0].pointee.bytes)
    if op.name == "arith.cmpi" and op.words:
        return lambda sides: _compared(sides, op.words[0][-2:])
    return rules.get(op.name)


def _selected(op: Op, condition: Proof, a: Proof, b: Proof) -> Proof:
    both = _either(a, b)
    if not (op.operands[0].type and op.operands[0].type.shape):
        return both
    axes = []
    for number, axis in enumerate(both.axes):
        constancy = condition.along(number).constancy
        contiguity = min(axis.contiguity, constancy)
        axes.append(
            Axis(contiguity, min(axis.divisibility, contiguity), min(axis.constancy, constancy))
        )
    return Proof(tuple(axes))


def _rearranged(op: Op, a: Proof, before: Sequence[int], shape: Sequence[int]) -> Proof:
    match op.name:
        case "tt.splat":
            axes = [Axis(1, a.axes[0].divisibility, size) for size in shape]
        case "tt.expand_dims":
            axes = list(a.axes)
            position = next(iter(integers(op.attributes.get("axis", ""))), 0)
            axes.insert(position, Axis(1, min(axis.divisibility_of_all for axis in a.axes)))
        case "tt.broadcast":
            sides = zip(a.axes, before, shape, strict=False)
            axes = [
                Axis(1, axis.divisibility, new) if old == 1 else axis for axis, old, new in sides
            ]
        case "tt.trans":
            axes = [a.along(number) for number in integers(op.attributes.get("order", ""))]
        case "tt.reshape":
            axes = [_reshaped(a, before, shape, number) for number in range(len(shape))]
        case "tt.bitcast" if op.types_after:
            step = op.types[0].pointee.bytes
            if step == op.types_after[0].pointee.bytes:
                return a
            axes = [
                Axis(1, min(x.divisibility, step if x.contiguity > 1 else _ANY), x.constancy)
                for x in a.axes
            ]
        case _:
            return Proof()
    return Proof(tuple(axes), a.constant)


def _reshaped(a: Proof, before: Sequence[int], shape: Sequence[int], number: int) -> Axis:
    """A new dimension keeps what the old one had in which its step falls."""
    everywhere = max(axis.divisibility_of_all for axis in a.axes)
    step = math.prod(shape[number + 1 :])
    source = next((n for n in range(len(before)) if math.prod(before[n + 1 :]) <= step), 0)
    old_step = math.prod(before[source + 1 :])
    old = a.along(source)
    if old.contiguity > 1 and step == old_step:
        contiguity = min(old.contiguity, shape[number])
        return Axis(
            contiguity,
            max(
                everywhere,
                min(old.divisibility, contiguity if contiguity < old.contiguity else _ANY),
            ),
        )
    return Axis(1, everywhere, max(min(shape[number], old.constancy * old_step // step), 1))


def _hinted(proof: Proof, attributes: Mapping[str, str], value: Value) -> Proof:
    """With what `tl.multiple_of` and its like promise, or the launcher has seen."""
    rank = len((value.type and value.type.shape) or (1,))
    if not proof.axes:  # even a value of which nothing is known is constant once it is broadcast
        proof = Proof((Axis(),) * rank)
    for field in Axis._fields:
        if numbers := integers(attributes.get(f"tt.{field}", "")):
            by_axis = enumerate(numbers * rank if len(numbers) == 1 else numbers)
            axes = tuple(proof.along(n)._replace(**{field: _power_in(x)}) for n, x in by_axis)
            proof = Proof(axes, proof.constant)
    return proof


def prove(
    module: Module,
    sources: Mapping[Value, list[Value]],
    wanted: Collection[Value],
    rules: Rules = _BINARY,
) -> dict[Value, Proof]:
    """For the `wanted` values, which include all that they depend on.

    A loop's values are first assumed to stay as they start, and weakened until that holds.
    """
    parameters = {value for f in module.functions.values() for value in f.regions[0][0].parameters}
    counters = {op.regions[0][0].parameters[0]: op for op in module.walk() if op.name == "scf.for"}
    proofs: dict[Value, Proof] = {}

    def inputs(value: Value) -> list[Value]:
        if value in parameters or (value.maker and value.maker.name == "tt.call"):
            return []
        if value in counters:
            start, _, step, *_ = counters[value].operands
            return [start, step]
        return sources.get(value) or (value.maker.operands if value.maker else [])

    def proved(value: Value) -> Proof | None:
        given = [proofs[each] for each in inputs(value) if each in proofs]
        if value in sources and inputs(value):
            return reduce(_either, given) if given else None
        if len(given) < len(inputs(value)):
            return None
        if value in counters:
            return Proof((Axis(1, min(proof.along(0).divisibility for proof in given)),))
        if value.maker is None:
            return _hinted(Proof(), value.attributes, value)
        return _hinted(_of_result(value.maker, given, rules), value.maker.attributes, value)

    users = defaultdict(list)
    waiting = deque(value for value in _in_order(module) if value in wanted)
    for value in waiting:
        for each in inputs(value):
            users[each].append(value)
    queued = set(waiting)
    while waiting:
        queued.remove(value := waiting.popleft())
        proof = proved(value)
        if proof is not None and (proof := _either(proofs.get(value, proof), proof)) != proofs.get(
            value
        ):
            proofs[value] = proof
            fresh = dict.fromkeys(user for user in users[value] if user not in queued)
            waiting += fresh
            queued.update(fresh)
    return proofs


def _in_order(module: Module) -> Iterator[Value]:
    for op in module.walk():
        for block in (block for region in op.regions for block in region):
            yield from block.parameters
        yield from op.results

"""From operations as printed to operations whose operands, types and places are known."""

import itertools
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from layout_explorer.notations.triton.aliases import Aliases
from layout_explorer.notations.triton.ir.model import Block, Jump, Op, Value, integers
from layout_explorer.notations.triton.ir.places import Places
from layout_explorer.notations.triton.ir.syntax import Definition, Group, Label, Statement
from layout_explorer.notations.triton.ir.types import Type

Scope = ChainMap[str, Value]
_OLD_DIALECTS = {"triton_gpu": "ttg", "triton_nvidia_gpu": "ttng", "amdgpu": "amdg"}
_WORDS = ("WORD", "NUMBER", "ANGLED", "SYMBOL", "STRING")


def _kind(item: Any) -> str:
    if isinstance(item, Group):
        return item.kind
    return "attributes" if isinstance(item, dict) else str(item.type)


def _flat(items: Iterable[Any]) -> Iterator[Any]:
    """Without parentheses and brackets, except those of a jump."""
    previous = ""
    for item in items:
        if _kind(item) in ("parentheses", "brackets") and previous != "BLOCK":
            yield from _flat(item.items)
        else:
            yield item
        previous = _kind(item)


class Resolver:
    def __init__(self, definitions: Sequence[Definition]) -> None:
        self._places = Places(dict(definitions))
        self._aliases = Aliases([each for each in definitions if not each.text.startswith("loc(")])
        self._types: dict[str, Type] = {}

    def op(self, statement: Statement, scope: Scope) -> Op:
        dialect, dot, rest = statement.name.strip('"').partition(".")
        op = Op(_OLD_DIALECTS.get(dialect, dialect) + dot + rest, statement.name.line or 0)
        items = statement.items
        parameters: list[Value] = []
        if op.name == "tt.func" or op.name.startswith("partition"):
            groups = [item for item in items if _kind(item) == "parentheses"]
            parameters = self._parameters(groups[0].items if groups else ())
            items = [item for item in items if not groups or item is not groups[0]]
        flat = list(_flat(items))
        parameters += self._read(op, flat, scope)
        for number, region in enumerate(item for item in flat if _kind(item) == "region"):
            op.regions.append(self._region(region, [] if number else parameters, scope))
        names = [
            f"{name}#{n}" if many > 1 else name
            for name, many in statement.results
            for n in range(many)
        ]
        types = itertools.chain(_result_types(op, len(names)), itertools.repeat(None))
        op.results = [Value(name[1:], type, op) for name, type in zip(names, types, strict=False)]
        scope.update(zip(names, op.results, strict=True))
        return op

    def _read(self, op: Op, items: list[Any], scope: Scope) -> list[Value]:
        """Fills `op` in, and gives the parameters that it binds, as in `%i = %start`."""
        bound: list[Value] = []
        types: list[Type] | None = None
        kinds = [*map(_kind, items), ""]
        for position, item in enumerate(items):
            before, kind, after = kinds[position - 1], kinds[position], kinds[position + 1]
            if kind == "VALUE" and after == "EQUALS":
                bound.append(Value(item[1:]))
            elif kind == "VALUE":
                op.operands.append(value := _used(item, op, scope))
                if before == "WORD":
                    op.keyed[str(items[position - 1])] = value
                if before == "EQUALS" and bound:
                    bound[-1].type = value.type
            elif kind == "BLOCK":
                passed = items[position + 1].items if after == "parentheses" else ()
                values = [_used(each, op, scope) for each in passed if _kind(each) == "VALUE"]
                op.jumps.append(Jump(str(item), values))
            elif kind == "attributes":
                op.attributes |= item
            elif kind == "LOCATION":
                op.frames = self._places.frames(item)
            elif kind == "region":
                types = None
            elif kind == "COLON":
                types = op.types
            elif kind == "ARROW" or (types is not None and item == "to"):
                types = op.types_after
            elif types is not None and kind in ("WORD", "ANGLED") and item != "attributes":
                types.append(self._type(item))
            elif kind in _WORDS:
                op.words.append(str(item))
        return bound

    def _type(self, text: str) -> Type:
        if text not in self._types:
            self._types[text] = Type.read(self._aliases.expanded(str(text)))
        return self._types[text]

    def _parameters(self, items: Sequence[Any]) -> list[Value]:
        """Of a list such as `%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x")`."""
        parameters: list[Value] = []
        for item in items:
            kind = _kind(item)
            if kind == "VALUE":
                parameters.append(Value(item[1:]))
            elif parameters and kind in ("WORD", "ANGLED"):
                parameters[-1].type = self._type(item)
            elif parameters and kind == "attributes":
                parameters[-1].attributes = item
            elif parameters and kind == "LOCATION":
                parameters[-1].variable = self._places.variable(item)
        return parameters

    def _region(self, region: Group, parameters: list[Value], outer: Scope) -> list[Block]:
        scope = outer.new_child({f"%{value.name}": value for value in parameters})
        starts_labelled = region.items and isinstance(region.items[0], Label)
        blocks = [] if starts_labelled else [Block("", parameters)]
        for line in region.items:
            if isinstance(line, Label):
                blocks.append(Block(str(line.name), self._parameters(line.parameters)))
                scope.update({f"%{value.name}": value for value in blocks[-1].parameters})
            elif isinstance(line, Statement):
                _append(blocks[-1].ops, self.op(line, scope))
        return blocks


def _append(ops: list[Op], op: Op) -> None:
    """`warp_specialize` prints each of its regions as if it were an operation of its own."""
    is_part = op.name == "default" or op.name.startswith("partition")
    if not (is_part and op.regions and ops and ops[-1].name == "ttg.warp_specialize"):
        ops.append(op)
        return
    if "num_warps" in op.words:
        op.regions[0][0].warps = next(iter(integers(op.words[-1])), 0)
    ops[-1].regions += op.regions


def _used(name: str, op: Op, scope: Scope) -> Value:
    value = scope.get(name) or scope.get(name.removesuffix("#0"))
    if value is None:
        raise op.malformed(f"uses {name[:40]}, which no line before it defines. Paste all the IR")
    return value


def _result_types(op: Op, count: int) -> list[Type]:
    if op.types_after or not op.types:
        return op.types_after[-count:]
    first = op.types[0]
    match op.name:
        case "tt.load":
            return [first.pointee]
        case "arith.cmpi" | "arith.cmpf":
            return [first.holding("i1")]
        case "arith.select":
            return op.types[-1:]
        case "tt.addptr":
            return [first]
    return op.types if len(op.types) == count else []

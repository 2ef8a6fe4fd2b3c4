"""Write a layout as a `T.Fragment(...)` or `T.Layout(...)` call."""

import ast

import numpy as np

from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import REPLICA, Formula, coordinate_names
from layout_explorer.core.formulas.recover import recover_formula
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import brief, cell


def write(layout: Layout) -> str:
    names = coordinate_names(len(layout.shape))
    if isinstance(layout, MemoryLayout):
        offset = _spelt("offset", layout.offsets, names, layout.table.given)
        if "^" in offset:
            offset = _in_vectors(layout, names) or offset
        return f"T.Layout({layout.shape}, lambda {', '.join(names)}: {offset})"
    if (tables := layout.table.by_replica()) is None:
        raise _irregular(layout)
    threads, slots = tables
    given = layout.table.given.thread
    if given and layout.threads.start:  # the constructor takes no thread range
        given = Formula(ast.BinOp(given.tree, ast.Add(), ast.Constant(layout.threads.start)))
    thread = _spelt("thread", threads, (*names, REPLICA), given)
    slot = _spelt("slot", slots, names, layout.table.given.slot)
    copies = layout.replicate_size
    parameters = ", ".join([*names, REPLICA] if copies > 1 else names)
    replicas = f", replicate={copies}" if copies > 1 else ""
    return (
        f"T.Fragment({layout.shape}, forward_fn=lambda {parameters}: ({thread}, {slot}){replicas})"
    )


def _in_vectors(layout: MemoryLayout, names: tuple[str, ...]) -> str:
    """With the place within a run outside the XOR, through which TileLang cannot vectorise."""
    axis = layout.table.order[0]
    along = np.moveaxis(layout.offsets, axis, -1)
    length = 1
    while _is_in_runs(along, 2 * length):
        length *= 2
    starts = np.moveaxis(along[..., ::length], -1, axis) // length
    if length == 1 or (formula := recover_formula(starts, names)) is None:
        return ""
    start = formula.substitute({names[axis]: Formula.parse(f"{names[axis]} // {length}", names)})
    return Formula.parse(f"({start}) * {length} + {names[axis]} % {length}", names).text


def _is_in_runs(offsets: Ints, length: int) -> bool:
    """Aligned ones, along the last axis."""
    if offsets.shape[-1] % length:
        return False
    runs = offsets.reshape(-1, length)
    return bool((runs == runs[:, :1] // length * length + np.arange(length)).all())


def _irregular(fragment: Fragment) -> LayoutError:
    rows = fragment.placements
    if rows.element.max(initial=0) >= fragment.size:
        return LayoutError("Some slots point past the tile, which TileLang cannot say.")
    uneven = np.flatnonzero(fragment.table.copies != fragment.replicate_size)
    moving = rows.element[1:][(np.diff(rows.element) == 0) & (np.diff(rows.slot) != 0)]
    point = coordinates_of((uneven if len(uneven) else moving)[0], fragment.shape)
    rule = (
        f"the same number of copies ({fragment.replicate_size})"
        if len(uneven)
        else "one slot number"
    )
    return LayoutError(
        f"TileLang gives every element {rule}, but {cell(fragment.name, point)} has the "
        f"(thread, slot) pairs {brief(fragment.owners(*point))}."
    )


def _spelt(what: str, table: Ints, names: tuple[str, ...], given: Formula | None) -> str:
    if formula := recover_formula(table, names):
        return formula.text
    if given and (tree := _for_tilelang(given.tree)):
        return ast.unparse(tree)
    raise LayoutError(
        f"No short formula that TileLang can trace gives this {what}: it is not a sum of digits, "
        f"an XOR of bits or a skew. It begins {', '.join(map(str, table.ravel()[:16]))}."
    )


def _for_tilelang(node: ast.expr) -> ast.expr | None:
    """The formula with TileLang's functions for Python's, or None if it needs one that it lacks."""

    def call(name: str, *parts: ast.expr | None) -> ast.expr | None:
        function = ast.Attribute(ast.Name("T", ast.Load()), name, ast.Load())
        return ast.Call(function, [part for part in parts if part], []) if all(parts) else None

    match node:
        case ast.Name() | ast.Constant():
            return node
        case ast.BinOp(left, op, right) if not isinstance(op, ast.Pow):
            a = _for_tilelang(left)
            b = _for_tilelang(right)
            return a and b and ast.BinOp(a, op, b)
        case ast.UnaryOp(ast.USub() | ast.Invert() as sign, operand):
            return (inner := _for_tilelang(operand)) and ast.UnaryOp(sign, inner)
        case ast.Call(ast.Name(id=name), [left, right]):
            return call(name, _for_tilelang(left), _for_tilelang(right))
        case ast.IfExp(ast.Compare(left, [comparison], [right]), body, orelse):
            a = _for_tilelang(left)
            b = _for_tilelang(right)
            test = a and b and ast.Compare(a, [comparison], [b])
            return call("if_then_else", test, _for_tilelang(body), _for_tilelang(orelse))
    return None

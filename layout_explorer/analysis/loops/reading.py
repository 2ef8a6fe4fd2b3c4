"""Read a T.Parallel loop, with values for all the names that its check needs."""

import ast
import copy
import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from layout_explorer.analysis.loops.body import BodyReader
from layout_explorer.analysis.loops.context import FRAGMENT, Context
from layout_explorer.analysis.loops.model import Access, Loop
from layout_explorer.analysis.loops.source import chosen_loop, read_source
from layout_explorer.analysis.loops.trees import PlainSpelling
from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import Formula, check_size, formula_tree
from layout_explorer.core.wording import brief, listing, times

# The shape of a buffer's layout, if it has one, given its name and what the text annotates it with.
ShapeOf = Callable[[str, str], tuple[int, ...] | None]


def _check_sizes(loop: ast.For) -> None:
    """A formula's limits hold for each expression, and not for the body as a whole."""
    level: list[ast.AST] = [loop]
    for _ in range(limits.MAX_FORMULA_DEPTH):
        children = [child for node in level for child in ast.iter_child_nodes(node)]
        for expression in (child for child in children if isinstance(child, ast.expr)):
            check_size(expression)
        level = [child for child in children if not isinstance(child, ast.expr)]
    if level:
        raise LayoutError(f"The loop nests over {limits.MAX_FORMULA_DEPTH} levels deep, the limit.")


def read_loop(text: str, shape_of: ShapeOf, constants: Mapping[str, int], line: int | None) -> Loop:
    source = read_source(text)
    try:
        PlainSpelling().visit(source.tree)
    except RecursionError:
        raise LayoutError("The text nests too deeply to be read.") from None
    path = chosen_loop(source, line)
    header = path[-1]
    assert isinstance(header, ast.For)
    _check_sizes(header)
    context = Context(path, constants, source.fragments)
    mentioned = {name.partition(".")[0] for name in context.names_reached(header)}
    shapes = {
        name: shape
        for name in sorted(mentioned | context.buffers.keys())
        if (shape := shape_of(name, _annotation(context, name) if name in mentioned else ""))
    }
    context = Context(path, _from_layouts(context, shapes) | dict(constants), source.fragments)
    reader = BodyReader(source.lines, context, shapes.keys())
    extents, body = reader.read(header)
    outer = _outer_ranges(reader, extents)
    if reader.missing:
        raise _missing_error(reader, extents, shapes)
    _check_declared_shapes(context, shapes, mentioned)
    checked_shape([*map(len, outer.values()), *extents.values()])
    around = reader.outer_guards(outer)
    sizes = {
        name: [context.number(size) for size in buffer.shape]
        for name, buffer in context.buffers.items()
    }
    threads = [reader.number_if_known(size) for size in context.threads]
    return Loop(
        extents={name: len(values) for name, values in outer.items()} | extents,
        outer=outer,
        accesses=tuple(_settled(access, {*outer, *extents}, around) for access in reader.accesses),
        kinds={name: buffer.kind for name, buffer in context.buffers.items()},
        shapes={name: tuple(filter(None, own)) for name, own in sizes.items() if own and all(own)},
        assumed=reader.assumed,
        threads=math.prod(filter(None, threads)) if threads and all(threads) else None,
        body=body,
        error=source.error,
        thread_limits=tuple(context.thread_limits),
        calls=tuple(reader.calls),
    )


def _annotation(context: Context, name: str) -> str:
    """The fragment's layout in T.annotate_layout, with the numbers that the text gives."""
    layout = context.annotations.get(name)
    buffer = context.buffers.get(name)
    if layout is None or buffer is None or buffer.kind != FRAGMENT:
        return ""
    parameters = {node.arg for node in ast.walk(layout) if isinstance(node, ast.arg)}

    class WithNumbers(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            if node.id == f"{name}.shape" and buffer and buffer.shape:
                return ast.Tuple([ast.Constant(context.number(size)) for size in buffer.shape])
            number = None if node.id in parameters else context.number(node)
            return node if number is None else ast.Constant(number)

    return ast.unparse(WithNumbers().visit(copy.deepcopy(layout)))


def checked_constants(constants: Any) -> dict[str, int]:
    """From a dict, or from text such as `block_M=64, block_N=32`."""
    try:
        if isinstance(constants, str):
            constants = _constants_in(constants)
        if not isinstance(constants, Mapping | None):
            raise LayoutError(f"constants must be a dict of whole numbers, not {brief(constants)}.")
        return {
            str(name): whole_number(
                int(value) if isinstance(value, bool) else value, str(name), -limits.MAX_ID
            )
            for name, value in (constants or {}).items()
        }
    except LayoutError as error:
        raise LayoutError(str(error), argument="constants") from None


def _constants_in(text: str) -> dict[str, int]:
    limits.check_text(text, limits.MAX_FORMULA_CHARACTERS)
    values: dict[str, int] = {}
    text = re.sub(r"(?<=\S) ?(//|<<|>>|[-+*%]) ?(?=\S)", r"\1", text)
    spaced = " = ".join(part.strip() for part in text.split("="))
    words = spaced.replace(",", " ").replace(";", " ").replace(" = ", "=").split()
    for word in words:
        *names, value = word.split("=")
        if not names or not all(names) or not value:
            raise LayoutError(
                f"Give each value as NAME=NUMBER, as in block_M=64, not {brief(word)}."
            )
        formula = Formula.of(formula_tree(value), {name: name for name in values})
        values |= dict.fromkeys(names, int(formula.substitute(values)({})))
    return values


def _from_layouts(context: Context, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
    """`A = T.alloc_fragment((rows, 8), ...)` with a 16x8 layout says that rows is 16."""
    values = {}
    for name, shape in shapes.items():
        for axis, size in enumerate(shape):
            values[f"{name}.shape[{axis}]"] = values[f"{name}.shape[{axis - len(shape)}]"] = size
        declared = context.buffers[name].shape if name in context.buffers else ()
        for node, size in zip(declared, shape, strict=False) if len(declared) == len(shape) else ():
            if isinstance(node, ast.Name) and context.number(node) is None:
                values.setdefault(node.id, size)
                match context.formula(node).tree:
                    case ast.Name(id=other_name):
                        values.setdefault(other_name, size)
    return values


def _check_declared_shapes(
    context: Context, shapes: Mapping[str, tuple[int, ...]], used: Collection[str]
) -> None:
    for name in sorted(shapes.keys() & context.buffers.keys() & set(used)):
        buffer = context.buffers[name]
        shape = shapes[name]
        sizes = [context.number(node) for node in buffer.shape]
        agree = all(size in (None, own) for size, own in zip(sizes, shape, strict=False))
        if buffer.kind == FRAGMENT and sizes and (len(sizes) != len(shape) or not agree):
            written = [size or ast.unparse(n) for size, n in zip(sizes, buffer.shape, strict=True)]
            raise LayoutError(
                f"{name} is declared as {times(written)}, but its layout is {times(shape)}.",
                argument="fragments",
            )


def _outer_ranges(reader: BodyReader, extents: Collection[str]) -> dict[str, range]:
    """Each enclosing loop's variable that a fragment's index uses. Other such names are missing."""
    ranges = {}
    for access in reader.accesses:
        if access.buffer not in reader.fragments:
            continue
        names = {name for index in access.indices or () for name in index.variables}
        for name in sorted(names - {*extents, *access.serial}):
            if values := reader.outer_range(name):
                ranges[name] = values
            else:
                reader.missing[name] = None
    return ranges


def _settled(access: Access, variables: set[str], around: tuple[Formula, ...]) -> Access:
    """A test on a name that has no value could go either way."""
    known = variables | access.serial.keys()
    guards = (*around, *access.guards)
    undecided = tuple(guard.text for guard in guards if guard.variables - known)
    return access._replace(
        guards=tuple(guard for guard in guards if not guard.variables - known),
        open_tests=(*access.open_tests, *undecided),
    )


def _missing_error(
    reader: BodyReader, extents: Collection[str], shapes: Mapping[str, tuple[int, ...]]
) -> LayoutError:
    names = list(reader.missing)
    likely: dict[str, int] = {}
    for access in reader.accesses:
        for index, size in zip(access.indices or (), shapes.get(access.buffer, ()), strict=False):
            if index.text in reader.extent_names:
                likely.setdefault(reader.extent_names[index.text], size)
    example = ", ".join(f"{name}={likely.get(name, '…')}" for name in names)
    message = (
        f"{listing(names, most=40)} {'is' if len(names) == 1 else 'are'} symbolic: no value "
        "for that "
        f"could be worked out from the text. Give {example} under Names, with --let or in "
        "constants=, or paste the lines "
        "that set them."
    )
    if likely.keys() & set(names):
        message += " Those numbers are the sizes of the layouts."
    buffers = dict.fromkeys(access.buffer for access in reader.accesses)
    if lacking := [name for name in buffers if reader.is_fragment(name) and name not in shapes]:
        message += f" Give a layout for {listing(lacking, most=40)} too."
    return LayoutError(message, argument="constants")

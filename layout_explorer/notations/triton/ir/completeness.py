"""Check that the operations which we follow have all the parts that we read."""

from collections.abc import Mapping, Sized

from layout_explorer.notations.triton.ir.model import Op, symbol_of

# The fewest operands, types before any arrow, types after it, and regions.
_NEEDS = {
    "scf.for": (3, 0, 0, 1),
    "scf.if": (1, 0, 0, 1),
    "scf.while": (0, 0, 0, 2),
    "scf.condition": (1, 0, 0, 0),
    "cf.cond_br": (1, 0, 0, 0),
    "ttg.warp_specialize": (0, 0, 0, 1),
    "tt.load": (1, 1, 0, 0),
    "tt.store": (2, 1, 0, 0),
    "tt.atomic_rmw": (2, 1, 0, 0),
    "tt.atomic_cas": (3, 1, 0, 0),
    "ttg.async_copy_global_to_local": (2, 1, 1, 0),
    "ttg.local_load": (1, 1, 1, 0),
    "ttg.local_store": (2, 1, 1, 0),
    "ttg.local_alloc": (0, 0, 1, 0),
    "ttg.convert_layout": (1, 1, 1, 0),
}
_JUMPS = {"cf.br": 1, "cf.cond_br": 2}


def check(functions: Mapping[str, Op]) -> None:
    for function in functions.values():
        for op in function.walk():
            _check_parts(op)
            if op.name == "tt.call" and symbol_of(op) not in functions:
                raise op.malformed("calls a function that the module does not define")
            for region in op.regions:
                labels = {block.label for block in region}
                for inner in (inner for block in region for inner in block.ops):
                    if any(jump.label not in labels for jump in inner.jumps):
                        raise inner.malformed("jumps to a block that is not there")


def _check_parts(op: Op) -> None:
    parts: tuple[Sized, ...] = (op.operands, op.types, op.types_after, op.regions)
    too_few = any(
        len(part) < least for part, least in zip(parts, _NEEDS.get(op.name, ()), strict=False)
    )
    stores_nothing = op.name == "ttg.local_alloc" and op.operands and not op.types
    if too_few or stores_nothing or len(op.jumps) < _JUMPS.get(op.name, 0):
        raise op.malformed()
    if op.name == "scf.for" and len(op.regions[0][0].parameters) != len(op.operands) - 2:
        raise op.malformed()

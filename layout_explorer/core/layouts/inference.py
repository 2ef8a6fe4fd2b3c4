"""Slots for a fragment that names only its threads."""

import ast
import math

import numpy as np

from layout_explorer.core.arrays import Ints, rank_within_group
from layout_explorer.core.formulas.digits import digits_by_axis
from layout_explorer.core.formulas.formula import REPLICA, Formula, coordinate_names
from layout_explorer.core.formulas.tabulate import grid_of


def infer_slots(thread: Ints) -> Ints:
    """Each element's row-major rank among the elements of its thread."""
    return rank_within_group(thread.ravel()).reshape(thread.shape)


def tilelang_infers_alike(thread: Ints, formula: Formula | None) -> bool:
    """Whether the thread (last axis: replica) is a digit formula, where TileLang's rule is ours.

    TileLang splits the formula into whole digits of each coordinate and packs the unused ones.
    That needs both the spelling and the values to be those of digits.
    """
    if formula is None or not _spelt_in_digits(formula.tree):
        return False
    names = (*coordinate_names(thread.ndim - 1), REPLICA)
    grid = grid_of(dict(zip(names, thread.shape, strict=True)))
    terms = (np.broadcast_to(Formula(term)(grid), thread.shape) for term in _terms(formula.tree))
    # The terms must split each coordinate without overlap, and no two digits share a thread.
    used = _digit_combinations(thread)
    return 0 < used == math.prod(map(_digit_combinations, terms)) == len(np.unique(thread))


def _digit_combinations(table: Ints) -> int:
    """How many values the digits that it uses can take; 0 unless they are whole digits."""
    by_axis = digits_by_axis(table)
    if by_axis is None or [math.prod(d.radix for d in axis) for axis in by_axis] != [*table.shape]:
        return 0
    return math.prod(digit.radix for axis in by_axis for digit in axis if digit.stride)


def _terms(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _terms(node.left) + _terms(node.right)
    return [node]


def _spelt_in_digits(node: ast.expr, split: bool = False) -> bool:
    """`split` says that the value is later divided, so an offset would shift its digits."""
    match node:
        case ast.Name():
            return True
        case ast.Constant(value):
            return not split or value == 0
        case ast.BinOp(left, ast.FloorDiv() | ast.Mod(), ast.Constant()):
            return _spelt_in_digits(left, split=True)
        case ast.BinOp(other, ast.Mult(), ast.Constant(int(factor))) | ast.BinOp(
            ast.Constant(int(factor)), ast.Mult(), other
        ):
            return _spelt_in_digits(other, split) and not (split and factor & (factor - 1))
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            if split and isinstance(op, ast.Sub):
                return False
            return _spelt_in_digits(left, split) and _spelt_in_digits(right, split)
    return False

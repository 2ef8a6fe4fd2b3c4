"""Slots for a fragment that names only its threads."""

import ast
import math

import numpy as np

from layout_explorer.core.arrays import Ints, rank_within_group
from layout_explorer.core.digits import digits_by_axis
from layout_explorer.core.formula import Formula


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
    by_axis = digits_by_axis(thread)
    if by_axis is None:
        return False
    for size, digits in zip(thread.shape, by_axis, strict=True):
        if math.prod(digit.radix for digit in digits) != size:
            return False
    used = math.prod(digit.radix for digits in by_axis[:-1] for digit in digits if digit.stride)
    return len(np.unique(thread[..., 0])) == used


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

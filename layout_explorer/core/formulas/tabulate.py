"""Evaluate a user's function or formula string at every point of a tile."""

import inspect
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import REPLICA, Formula, read_formulas
from layout_explorer.core.formulas.trace import trace
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.wording import brief

Rule = Callable[..., Any] | str
_SPOT_CHECKS = 64


class Tabulated(NamedTuple):
    values: Ints  # one for each point, in the shape of the extents
    formula: Formula | None


def tabulate(
    rule: Rule, extents: Mapping[str, int], argument: str, outputs: int = 1
) -> list[Tabulated | None]:
    """Each output of `rule` over `extents`. Only an output after the first may be None."""
    try:
        if isinstance(rule, str):
            formulas = read_formulas(rule, list(extents))
            if not 1 <= len(formulas) <= outputs or formulas[0] is None:
                raise LayoutError(f"Expected {_expected(outputs)}, but got {brief(rule)}.")
            return _from_formulas(formulas + [None] * (outputs - len(formulas)), extents)
        _check_signature(rule, list(extents), argument)
        return _traced(rule, extents, outputs) or _point_by_point(rule, extents, argument, outputs)
    except LayoutError as error:
        error.argument = argument
        raise


def tabulate_one(rule: Rule, extents: Mapping[str, int], argument: str) -> Tabulated:
    (only,) = tabulate(rule, extents, argument)
    assert only is not None
    return only


def grid_of(extents: Mapping[str, int]) -> dict[str, Ints]:
    """One open axis for each variable, ready to broadcast."""
    return dict(
        zip(extents, np.indices(tuple(extents.values()), np.int64, sparse=True), strict=True)
    )


def _expected(outputs: int) -> str:
    return "one whole number" if outputs == 1 else "a pair (thread, slot)"


def _check_signature(function: Any, variables: Sequence[str], argument: str) -> None:
    if not callable(function):
        message = f"{argument} must be a function or a formula string, but it is {brief(function)}."
        raise LayoutError(message)
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-ins have none
        return
    try:
        signature.bind(*variables)
    except TypeError:
        raise LayoutError(
            f"{argument} takes {signature}, but is called with ({', '.join(variables)}): one "
            f"coordinate for each dimension, and {REPLICA} last only for the thread of a "
            "fragment with two or more replicas."
        ) from None


def _from_formulas(
    formulas: Iterable[Formula | None], extents: Mapping[str, int]
) -> list[Tabulated | None]:
    grid = grid_of(extents)
    shape = tuple(extents.values())
    return [
        Tabulated(np.broadcast_to(formula(grid), shape), formula) if formula else None
        for formula in formulas
    ]


def _traced(
    function: Callable[..., Any], extents: Mapping[str, int], outputs: int
) -> list[Tabulated | None] | None:
    formulas = trace(function, list(extents), outputs)
    if formulas is None or formulas[0] is None:
        return None
    shape = tuple(extents.values())
    size = math.prod(shape)
    # `type(i) is int` is a question that a symbol cannot refuse, so compare with real calls.
    sample = {0, size - 1, *(step * 2654435761 % size for step in range(_SPOT_CHECKS))}
    points = np.transpose(np.unravel_index(list(sample), shape)).tolist()
    try:
        tables = _from_formulas(formulas, extents)
        for point in points:
            traced = [table and table.values[tuple(point)] for table in tables]
            if traced != _parts(function(*point)):
                return None
    except Exception:  # calling it on numbers gives the true answer or the true fault
        return None
    return tables


def _parts(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def _point_by_point(
    function: Callable[..., Any], extents: Mapping[str, int], argument: str, outputs: int
) -> list[Tabulated | None]:
    shape = tuple(extents.values())
    columns = [np.empty(math.prod(shape), np.int64) for _ in range(outputs)]
    absent: list[bool] = []

    def refusal(point: Sequence[int], problem: str) -> LayoutError:
        where = ", ".join(f"{name} = {value}" for name, value in zip(extents, point, strict=True))
        return LayoutError(f"At {where}, {argument} {problem}")

    for row, point in enumerate(itertools.product(*map(range, shape))):
        try:
            result = function(*point)
        except Exception as error:
            raise refusal(point, f"raised {type(error).__name__}: {error}.") from error
        parts = _parts(result)
        if len(parts) != outputs:
            raise refusal(point, f"returned {brief(result)}, not {_expected(outputs)}.")
        absent = absent or [place > 0 and part is None for place, part in enumerate(parts)]
        for column, part, skipped in zip(columns, parts, absent, strict=True):
            if skipped and part is None:
                continue
            try:
                number = operator.index(bool(part) if isinstance(part, np.bool_) else part)
            except TypeError:
                hint = " Use // rather than /." if isinstance(part, float) else ""
                raise refusal(point, f"returned {brief(part)}, not a whole number.{hint}") from None
            if skipped:
                raise refusal(point, "returned a slot, but None at earlier elements.")
            if abs(number) > MAX_ID:
                raise refusal(point, f"returned {brief(number)}; the limit is {MAX_ID:,}.")
            column[row] = number
    return [
        None if skipped else Tabulated(column.reshape(shape), None)
        for column, skipped in zip(columns, absent, strict=True)
    ]

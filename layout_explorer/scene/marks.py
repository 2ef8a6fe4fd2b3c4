"""Shapes drawn on a cell, so that no meaning rests on colour alone."""

import math
from enum import IntFlag
from typing import NamedTuple

Polygon = tuple[tuple[float, float], ...]


class Mark(IntFlag):
    NONE = 0
    EMPTY = 1  # renderers add it to every cell that has no entry
    REPLICA = 2
    STAR = 4
    FAULT = 8
    HIGHLIGHT = 16
    VOID = 32  # not a cell at all: the ragged end of a grid


class MarkStyle(NamedTuple):
    """`shape` is measured from `anchor`, a point of the cell, in units of its shorter side."""

    colour: str
    character: str
    shape: Polygon = ()
    anchor: tuple[float, float] = (0.5, 0.5)
    outline: bool = False
    floods: bool = False  # colours the whole cell when that is too small for a shape


def _turned(points: Polygon, turns: int, centre: tuple[float, float] = (0, 0)) -> Polygon:
    """`points`, repeated at equal angles around `centre`."""
    angles = [2 * math.pi * turn / turns for turn in range(turns)]
    return tuple(
        (
            centre[0] + x * math.cos(a) - y * math.sin(a),
            centre[1] + x * math.sin(a) + y * math.cos(a),
        )
        for a in angles
        for x, y in points
    )


_CROSS = _turned(((0.045, 0), (0.125, 0.08), (0.08, 0.125)), 4, centre=(-0.19, 0.19))
_STAR = _turned(((0, -0.44), (0.11, -0.15)), 5, centre=(0, 0.03))
_SLASH = ((-0.22, 0.18), (0.18, -0.22), (0.22, -0.18), (-0.18, 0.22))

STYLES = {
    Mark.EMPTY: MarkStyle("#999999", ".", _SLASH),
    Mark.REPLICA: MarkStyle("#33415c", "", ((0, 0), (0.28, 0), (0, 0.28)), anchor=(0, 0)),
    Mark.STAR: MarkStyle("#111111", "*", _STAR, floods=True),
    Mark.FAULT: MarkStyle("#d1001f", "!", _CROSS, anchor=(1, 0), outline=True, floods=True),
    Mark.HIGHLIGHT: MarkStyle("#111111", "<", outline=True, floods=True),
}

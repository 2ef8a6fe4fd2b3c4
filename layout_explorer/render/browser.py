"""A scene as data for the browser."""

import json
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from layout_explorer.render.text import axes_text
from layout_explorer.scene import palette
from layout_explorer.scene.marks import STYLES, Mark
from layout_explorer.scene.model import Chooser, Grid, Scene
from layout_explorer.scene.table import Derived, Ints, Table, template_parts

_MOST_SENT_PLAIN = 32_768  # bytes; the browser inflates in a later task, which costs a frame
_BLOCK = 1024  # values


def pack(scene: Scene) -> tuple[str, bytes]:
    """JSON that describes the scene, and the arrays that it refers to."""
    arrays = _Arrays()
    description: dict[str, Any] = {
        "summary": scene.summary,
        "caption": scene.caption,
        "grids": [_grid(grid, arrays) for grid in scene.grids],
        "focus": scene.focus,
        "arrangement": scene.arrangement,
        "product": scene.product,
        "chips": scene.chips,
        "legend": [item._asdict() for item in scene.legend],
        "notes": [note._asdict() for note in scene.notes],
        "tables": [table._asdict() for table in scene.tables],
        "chooser": scene.chooser and _chooser(scene.chooser),
        "styles": [{"bit": mark, **style._asdict()} for mark, style in STYLES.items()],
        "bits": {"empty": Mark.EMPTY, "void": Mark.VOID, "fault": Mark.FAULT},
        "emptyColour": palette.code_of(palette.EMPTY),
    }
    content = b"".join(arrays.chunks)
    deflated = len(content) > _MOST_SENT_PLAIN
    description["deflated"] = deflated
    return json.dumps(description), zlib.compress(content, 1) if deflated else content


class _Arrays:
    """Each array is sent once, as differences in the narrowest type. Those of a regular table
    repeat, so they are cut into blocks, and each block that differs is sent once.
    """

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self._seen: dict[int, dict[str, Any]] = {}

    def add(self, array: Ints) -> dict[str, Any]:
        if id(array) not in self._seen:
            self._seen[id(array)] = self._add_new(array.ravel().astype(np.int32, copy=False))
        return self._seen[id(array)]

    def _add_new(self, values: Ints) -> dict[str, Any]:
        steps = np.zeros_like(values)
        np.subtract(values[1:], values[:-1], out=steps[1:])
        steps[::_BLOCK] = 0  # each block has a start of its own
        reach = max(int(steps.max(initial=0)), -int(steps.min(initial=0)))
        width = 1 if reach < 2**7 else 2 if reach < 2**15 else 4
        narrow = steps.astype(f"<i{width}")
        numbers: dict[bytes, int] = {}
        blocks = [
            numbers.setdefault(narrow[first : first + _BLOCK].tobytes(), len(numbers))
            for first in range(0, len(narrow), _BLOCK)
        ]
        content = b"".join(numbers)
        offset = sum(map(len, self.chunks))
        self.chunks += [content, bytes(-len(content) % 4)]
        return {
            "offset": offset,
            "length": len(values),
            "width": width,
            "pitch": _BLOCK,
            "blocks": blocks,
            "starts": values[::_BLOCK].tolist(),
        }


def _chooser(chooser: Chooser) -> dict[str, Any]:
    fields = {name: value for name, value in chooser._asdict().items() if name != "scene_for"}
    return fields | {"choices": [choice._asdict() for choice in chooser.choices]}


def _table(table: Table, arrays: _Arrays) -> dict[str, Any]:
    columns = {
        name: column._asdict() if isinstance(column, Derived) else arrays.add(column)
        for name, column in table.columns.items()
    }
    return {"columns": columns, "words": dict(table.words), "length": len(table)}


def _grid(grid: Grid, arrays: _Arrays) -> dict[str, Any]:
    label = grid.label and {
        "head": template_parts(grid.label.head),
        "tail": template_parts(grid.label.tail),
        "crowds": grid.label.crowds,
        "widestHead": grid.table.widest(grid.label.head),
        "widestTail": grid.table.widest(grid.label.tail),
    }
    rows, columns = (
        asdict(axis)
        | {"gutter_every": axis.gutter_every, "widest": axis.widest_tick}
        | {"levels": [{"length": length, "count": count} for length, count in axis.levels]}
        for axis in (grid.rows, grid.columns)
    )
    return {
        "title": grid.title,
        "axes": axes_text(grid),
        "table": _table(grid.table, arrays),
        "rows": rows,
        "columns": columns,
        "fillKey": grid.fill.key,
        "palette": [palette.code_of(colour) for colour in grid.fill.palette],
        "inks": palette.inks(grid.fill.palette),
        "label": label,
        "tooltip": {part: template_parts(text) for part, text in grid.tooltip._asdict().items()},
        "links": [link._asdict() for link in grid.links],
        "marks": None if grid.marks is None else arrays.add(grid.marks),
        "boundary": grid.boundary,
        "arrows": grid.arrows,
        "strips": grid.strips,
        "marksEmpty": grid.marks_empty,
    }

"""A matplotlib page measured in points from its top left, with quick ways to draw many things."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import get_data_path
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from layout_explorer.render.png import png_bytes

POINTS_PER_INCH = 72
# It comes with matplotlib, so a figure is the same on every machine. A path saves a search.
_FONT_FILE = get_data_path() + "/fonts/ttf/DejaVuSans{}.ttf"
_FONT = FontProperties(fname=_FONT_FILE.format(""), size=100)
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]  # of a box, from its left, top, right and bottom
_FIXED_POINT = 65536  # FreeType's units in a pixel
_HALF_DIGIT_HEIGHT = 0.36
_BOLD_WIDENING = 1.15
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # XML forbids most
# Few distinct pieces, and few for each label: "(12,345)" is "(12,", "34" and "5)".
_PIECES = re.compile(r"\D*\d{1,2}[^\d\s]?|\D+")


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


@lru_cache(maxsize=4096)
def _glyph(character: str) -> tuple[Any, Any]:
    """Outline vertices in ems, and their codes."""
    vertices, codes = text_to_path.get_text_path(_FONT, _printable(character), ismath=False)
    return np.reshape(vertices, (-1, 2)) / 100, np.array(codes, np.uint8)


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    font = get_font(_FONT_FILE.format(""))
    font.set_size(100, POINTS_PER_INCH)
    glyph = font.load_char(ord(_printable(character)), LoadFlags.NO_HINTING)
    return glyph.linearHoriAdvance / _FIXED_POINT / 100


@lru_cache(maxsize=4096)
def ems(text: str, bold: bool = False) -> float:
    width = sum(map(_advance, text))
    return width * _BOLD_WIDENING if bold else width


def _outline(text: str) -> Path:
    vertices, codes = zip(*map(_glyph, text), strict=True)
    starts = itertools.accumulate(map(_advance, text), initial=0.0)
    moved = [points + (start, 0) for points, start in zip(vertices, starts, strict=False)]  # noqa: RUF005
    return Path(np.concatenate(moved), np.concatenate(codes))


class _Stamps(Artist):
    """Labels drawn as markers: each distinct piece is outlined once and then stamped.

    A Text artist for each cell is what makes other layout plots take minutes.
    """

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[tuple[str, float, str], list[tuple[float, float]]] = defaultdict(list)
        self.set_zorder(3)

    def draw(self, renderer: RendererBase) -> None:
        style = renderer.new_gc()
        style.set_linewidth(0)
        style.set_snap(False)
        for (piece, size, colour), places in self.places.items():
            if piece.strip():
                scale = Affine2D().scale(float(np.asarray(renderer.points_to_pixels(size))))
                halves = np.round(np.array(places) * (2, 1))  # keeps SVG coordinates short
                where = Path(halves / (2, 1))
                fill = to_rgba(colour)
                renderer.draw_markers(
                    style, _outline(piece), scale, where, self.get_transform(), fill
                )
        style.restore()


class NotebookFigure(Figure):
    """Shows itself in a notebook without pyplot, which would keep it alive."""

    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


def encoded(figure: Figure, format: str) -> bytes:
    if format == "png":
        width, height = figure.canvas.get_width_height(physical=True)
        renderer = RendererAgg(width, height, figure.dpi)
        figure.draw(renderer)
        return png_bytes(np.asarray(renderer.buffer_rgba()), figure.dpi)
    stream = BytesIO()
    figure.savefig(stream, format=format, dpi=figure.dpi, facecolor="white")
    return stream.getvalue()


def blank_axes(figure: Figure) -> Axes:
    """The figure's one Axes, which covers it and draws nothing of its own."""
    if not figure.axes:
        figure.add_axes((0, 0, 1, 1)).set_axis_off()
    return figure.axes[0]


class Sheet:
    """Artists go straight into the figure, since an Axes takes long to make."""

    def __init__(self) -> None:
        self._figure = NotebookFigure(facecolor="white")
        self._figure.set_layout_engine("none")
        self._to_fractions = Affine2D()  # of the page, whose size is known only at the end
        self._transform = self._to_fractions + self._figure.transFigure
        self._images: list[tuple[Any, tuple[float, float, float, float]]] = []
        self._stamps = _Stamps()
        self._add(self._stamps)
        self._pieces: dict[str, tuple[list[tuple[str, float]], float]] = {}

    def finish(self, width: float, height: float, dpi: float) -> Figure:
        self._figure.set_size_inches(width / POINTS_PER_INCH, height / POINTS_PER_INCH)
        self._figure.set_dpi(dpi)
        self._to_fractions.scale(1 / width, -1 / height).translate(0, 1)
        if self._images:
            axes = blank_axes(self._figure)
            for pixels, extent in self._images:
                axes.imshow(
                    pixels, extent=extent, origin="upper", aspect="auto", interpolation="none"
                )
            axes.set(xlim=(0, width), ylim=(height, 0))
        return self._figure

    def text(
        self, x: float, y: float, text: str, size: float, colour: str, bold: bool = False
    ) -> None:
        """Prose, starting at x and centred on y."""
        font = FontProperties(fname=_FONT_FILE.format("-Bold" if bold else ""), size=size)
        baseline = y + _HALF_DIGIT_HEIGHT * size
        text = _printable(text)
        self._add(
            Text(
                x, baseline, text, color=colour, fontproperties=font, parse_math=False, usetex=False
            )
        )

    def stamp(
        self, x: float, y: float, text: str, size: float, colour: str, align: float = 0.5
    ) -> None:
        """A short label centred on y. `align` is the share of it that lies left of x."""
        if text not in self._pieces:
            found = _PIECES.findall(text)
            *starts, width = itertools.accumulate(map(ems, found), initial=0.0)
            self._pieces[text] = list(zip(found, starts, strict=True)), width
        pieces, width = self._pieces[text]
        for piece, start in pieces:
            place = x + (start - align * width) * size, y + _HALF_DIGIT_HEIGHT * size
            self._stamps.places[piece, size, colour].append(place)

    def polygons(
        self, corners: Any, fill: str = "none", edge: str = "none", width: float = 0
    ) -> None:
        """`corners` is by polygon, corner and coordinate."""
        if len(corners):
            path = Path.make_compound_path_from_polys(np.asarray(corners, float))
            self._add(
                PathPatch(path, facecolor=fill, edgecolor=edge, linewidth=width, joinstyle="miter")
            )

    def coloured_boxes(self, edges: Any, colours: Any) -> None:
        """Rows of left, top, right and bottom, each with a row of RGBA bytes."""
        packed = np.ascontiguousarray(colours).view(np.uint32).ravel()
        _, first, which = np.unique(packed, return_index=True, return_inverse=True)
        distinct = colours[first]
        paths = [
            Path.make_compound_path_from_polys(edges[which == n][:, _CORNERS])
            for n in range(len(distinct))
        ]
        self._add(PathCollection(paths, facecolors=distinct / 255, linewidths=0, zorder=0.5))

    def boxes(self, left: Any, top: Any, right: Any, bottom: Any, **style: Any) -> None:
        edges = np.column_stack(np.broadcast_arrays(np.atleast_1d(left), top, right, bottom))
        self.polygons(edges[:, _CORNERS], **style)

    def segments(self, ends: Sequence[Any], colour: str, width: float) -> None:
        """`ends` is x0, y0, x1 and y1, which broadcast."""
        points = np.stack(np.broadcast_arrays(*ends), axis=-1).reshape(-1, 2)
        if len(points):
            path = Path(points, np.tile([Path.MOVETO, Path.LINETO], len(points) // 2))
            self._add(PathPatch(path, facecolor="none", edgecolor=colour, linewidth=width))

    def arrow(self, tail: Any, head: Any, colour: str) -> None:
        angles = np.arctan2(*(tail - head)[::-1]) + np.array([-0.35, 0.35])
        xs = head[0] + 7 * np.cos(angles)
        ys = head[1] + 7 * np.sin(angles)
        self.segments((*head, [tail[0], *xs], [tail[1], *ys]), colour, 1)

    def image(self, pixels: Any, left: float, top: float, right: float, bottom: float) -> None:
        self._images.append((pixels, (left, right, bottom, top)))

    def _add(self, artist: Artist) -> None:
        artist.set_transform(self._transform)
        self._figure.add_artist(artist)

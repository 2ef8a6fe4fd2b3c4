"""Colours. The hues are eight of Paul Tol's "light" scheme, made for colour-blind readers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Colours = np.ndarray[Any, np.dtype[np.uint8]]  # a row of red, green, blue and alpha for each


def colours(*codes: str) -> Colours:
    """From `#rrggbb` or `#rrggbbaa`."""
    return np.array([list(bytes.fromhex(code[1:].ljust(8, "f"))) for code in codes], np.uint8)


def code_of(colour: Colours) -> str:
    return "#" + bytes(colour).hex()


# Ordered so that neighbours differ under each kind of colour blindness.
HUES = colours(
    "#77aadd", "#44bb99", "#eedd88", "#ee8866", "#ffaabb", "#bbcc33", "#99ddff", "#bbbbbb"
)
BLUE, MINT, YELLOW, ORANGE, PINK, PEAR, CYAN, GREY = HUES
# Translucent, so that they suit a light page and a dark one.
FADED, EMPTY = colours("#8888882e", "#88888814")
(FAULT,) = colours("#e8646b")
DARK_INK = "#000000"
LIGHT_INK = "#ffffff"
FADED_INK = "#858585"


def lightened(base: Colours, amounts: Sequence[float] | np.ndarray[Any, Any]) -> Colours:
    """Each colour mixed with each amount of white, colour by colour."""
    rows = np.atleast_2d(base)[:, None, :].astype(float)
    mixed = rows + (255 - rows) * np.asarray(amounts)[:, None]
    result: Colours = mixed.round().astype(np.uint8).reshape(-1, 4)
    return result


def thinned(base: Colours, opacities: Sequence[float]) -> Colours:
    """Each colour at each opacity, so that it fades into a light page or a dark one."""
    result: Colours = base.repeat(len(opacities), axis=0)
    result[:, 3] = np.tile(np.round(255 * np.asarray(opacities)), len(base))
    return result


def distinct(hues: Colours = HUES) -> Colours:
    """Colours for consecutive numbers: every hue in turn, and then again in three other shades."""
    return np.concatenate([lightened(hues, [amount]) for amount in (0.0, 0.45, 0.2, 0.6)])


def grouped(size: int) -> Colours:
    """A hue for each run of `size` numbers, paler along the run, with neighbours alternating."""
    position = np.arange(size)
    return lightened(HUES, 0.3 * position / size + 0.3 * (position % 2))


def luminance(palette: Colours) -> np.ndarray[Any, np.dtype[np.float64]]:
    """Relative luminance, as WCAG defines it."""
    level = palette[:, :3] / 255
    linear = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    return np.asarray(linear @ [0.2126, 0.7152, 0.0722], np.float64)


def inks(palette: Colours) -> list[str]:
    """For each colour, the text colour that contrasts best with it."""
    solid = np.where(luminance(palette) > 0.179, DARK_INK, LIGHT_INK)
    return [str(ink) for ink in np.where(palette[:, 3] < 128, FADED_INK, solid)]

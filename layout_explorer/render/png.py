"""A picture of flat cells as a PNG.

Pillow tries four filters on every row, which took longer than drawing the figure. Most of our rows
repeat the one above, so "up" is always the filter to use.
"""

import struct
from typing import Any

import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BITS = 8
_RGBA = 6
_FILTER_UP = 2
_PER_METRE = 1
_INCHES_PER_METRE = 1 / 0.0254
_ROWS_AT_ONCE = 32  # so that they stay in the processor's cache

Pixels = np.ndarray[Any, np.dtype[np.uint8]]


def png_bytes(pixels: Pixels, dpi: float) -> bytes:
    """`pixels` is by row, column and RGBA channel."""
    height, width, _ = pixels.shape
    density = round(dpi * _INCHES_PER_METRE)
    chunks = (
        _chunk(b"IHDR", struct.pack(">IIBBxxx", width, height, _BITS, _RGBA)),
        _chunk(b"pHYs", struct.pack(">IIB", density, density, _PER_METRE)),
        _chunk(b"IDAT", _compressed(pixels.reshape(height, -1))),
        _chunk(b"IEND", b""),
    )
    return _SIGNATURE + b"".join(chunks)


def _compressed(rows: Pixels) -> bytes:
    stream = isal_zlib.compressobj()
    parts = []
    above = np.zeros_like(rows[0])
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = rows[start : start + _ROWS_AT_ONCE]
        filtered = np.empty((len(block), 1 + block.shape[1]), np.uint8)
        filtered[:, 0] = _FILTER_UP
        np.subtract(block[0], above, out=filtered[0, 1:])
        np.subtract(block[1:], block[:-1], out=filtered[1:, 1:])
        parts.append(stream.compress(filtered.data))
        above = block[-1]
    return b"".join([*parts, stream.flush()])


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = isal_zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)

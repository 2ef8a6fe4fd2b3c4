"""Inputs that a seed fixes for ever, and a short record of an answer."""

import hashlib
import zlib

import numpy as np

from layout_explorer.probes.device import Array


def digest(values: Array) -> str:
    return f"{zlib.crc32((values.astype('<f8') + 0.0).tobytes()):08x}"


def random_bytes(label: str, shape: tuple[int, ...]) -> Array:
    """A hash, not a generator, so that a seed means the same in every version of numpy."""
    hashed = hashlib.shake_128(label.encode()).digest(int(np.prod(shape)))
    return np.frombuffer(hashed, np.uint8).reshape(shape).astype(np.int64)

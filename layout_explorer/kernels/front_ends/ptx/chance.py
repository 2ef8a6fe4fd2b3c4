"""Random numbers that are the same everywhere. numpy's change between its releases, and the site
leaves its generator out.
"""

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values


def fractions(size: int, seed: int) -> Values:
    """From 0 up to 1, by SplitMix64.

    >>> hex(int(fractions(1, 0)[0] * 2**32))
    '0xe220a839'
    """
    bits = np.arange(1, size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(((bits ^ bits >> 31) >> 11) / 2**53)


def integers(size: int, seed: int, least: int, most: int) -> Values:
    return least + (fractions(size, seed) * (most - least + 1)).astype(np.int64)

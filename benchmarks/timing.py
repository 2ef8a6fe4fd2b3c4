import statistics
import subprocess
import sys
import time


def median_seconds(action, repeats=7):
    samples = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def in_fresh_python(code):
    """The numbers on the last line that `code` prints."""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    return [float(word) for word in printed.splitlines()[-1].split()]


def accumulator(fragment_class, side):
    """The mma accumulator of a square tile on four warps, built by us or by TileLang."""
    half = side // 2
    return fragment_class(
        (side, side),
        forward_fn=lambda i, j: (
            j // half * 64 + i // half * 32 + i % 8 * 4 + j % 8 // 2,
            i % half // 16 * (half // 2) + j % half // 8 * 4 + i % 16 // 8 * 2 + j % 2,
        ),
    )

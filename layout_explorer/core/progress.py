"""One line that says what a long run is doing. It shows only in a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN = 0.25


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    start = time.monotonic()
    due = start + _QUIET_SECONDS
    longest = 0
    is_seen = "ipykernel" in sys.modules or bool(sys.stdout and sys.stdout.isatty())

    def show(news: str) -> None:
        nonlocal due, longest
        if is_seen and (now := time.monotonic()) > due:
            line = f"{news} ({now - start:.0f} s)"
            due, longest = now + _SECONDS_BETWEEN, max(longest, len(line))
            print(line.ljust(longest), end="\r", flush=True)

    try:
        yield show
    finally:
        if longest:
            print(" " * longest, end="\r", flush=True)

"""Has the CuTe DSL evaluate each line of its input. It runs in an environment of its own.

Prints a JSON object for each: the line, and what the DSL prints for it, or null if it refuses.
"""

import json
import os
import sys

os.environ["CUTE_DSL_ARCH"] = "sm_100a"

from cutlass import cute


def printed(line):
    """In a process of its own, since the DSL aborts on some of what it refuses."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            result = eval(line, {"cute": cute})  # noqa: S307 - our own text
            os.write(writer, str(result[1] if isinstance(result, tuple) else result).encode())
        finally:
            os._exit(0)
    os.close(writer)
    os.wait()
    with os.fdopen(reader) as answer:
        return answer.read() or None


def print_all():
    for line in sys.stdin.read().splitlines():
        print(json.dumps({"text": line, "result": printed(line)}), flush=True)
    os._exit(0)


@cute.jit
def traced():
    print_all()


cute.compile(traced)

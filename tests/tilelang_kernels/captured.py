"""Captured kernels, which open with no TileLang. Run it to print our counts beside the H100's."""

import json
import lzma
from functools import cache
from pathlib import Path

from layout_explorer.kernels.front_ends.tilelang.tracing import trace_of
from layout_explorer.kernels.reporting import report_of
from layout_explorer.panels import kernel, stored
from tests.kernels.agreement import compared, print_agreement

RECORDINGS = Path(__file__).parents[1] / "recordings"
CONFLICTS = RECORDINGS / "tilelang_conflicts.json.xz"


@cache
def profiled():
    with lzma.open(RECORDINGS / "h100_tilelang.jsonl.xz", "rt") as file:
        return {record["name"]: record for record in map(json.loads, file)}


@cache
def conflicts():
    with lzma.open(CONFLICTS, "rt") as file:
        return json.load(file)


def state(name):
    """A copy, for a test to change."""
    return json.loads(json.dumps(conflicts().get(name) or profiled()[name]["state"]))


def report(name):
    return kernel.examine(stored.from_json(state(name)).panels.kernel).result


def report_on_capture(capture, args, program, threshold):
    return report_of(trace_of(capture, args, program), threshold)


def pairs(name):
    return compared(report(name), profiled()[name])


if __name__ == "__main__":
    print_agreement((name, pairs(name)) for name in profiled())

"""Our counts beside the H100's. `python -m tests.kernels.agreement` prints totals and misses."""

import json
import lzma
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import layout_explorer as lx
from layout_explorer.kernels import remarks

RECORDING = Path(__file__).parents[1] / "recordings" / "h100_kernels.jsonl.xz"
LOADS, STORES, ATOMICS = "sectors loaded", "sectors stored", "sectors of atomics"
SHARED_LOADS, SHARED_STORES, COPIES = "shared loads", "shared stores", "cp.async wavefronts"


class Pair(NamedTuple):
    ours: int | None
    measured: int


@cache
def records():
    with lzma.open(RECORDING, "rt") as file:
        return [json.loads(line) for line in file]


def inspected(record):
    args = record["args"]
    if re.search(r"tt\.func public @\w+\(%arg0:", record["ttgir"]):  # an older Triton
        args = {f"arg{place}": value for place, value in enumerate(args.values())}
    return lx.inspect_kernel(record["ttgir"], args, record["program"], "sm90")


def pairs(record):
    return compared(inspected(record), record)


def compared(report, record):
    """By what is counted. What neither side has is left out."""
    totals = record["totals"]

    def ours(kind, copies=None):
        chosen = [each for each in report.operations if each.kind == kind]
        if copies is not None:
            chosen = [each for each in chosen if each.instruction.startswith("cp.async") == copies]
        costs = [each.cost for each in chosen]
        return None if None in costs else sum(costs)

    found = {
        LOADS: Pair(ours("global_load"), totals["load_sectors"]),
        STORES: Pair(ours("global_store"), totals["store_sectors"]),
        ATOMICS: Pair(
            ours("global_atomic"), totals["atomic_sectors"] + totals["reduction_sectors"]
        ),
        COPIES: Pair(ours("shared_store", copies=True), _wavefronts(record, "LDGSTS")),
    }
    # The profiler cannot tell a conversion's or a reduction's traffic from the IR's own.
    if not any(remarks.SCRATCH in (each.reason or "") for each in report.operations):
        found[SHARED_LOADS] = Pair(ours("shared_load"), _wavefronts(record, "LDS"))
        found[SHARED_STORES] = Pair(ours("shared_store", copies=False), _wavefronts(record, "STS"))
    return {measure: pair for measure, pair in found.items() if pair != (0, 0)}


def _wavefronts(record, stem):
    by_opcode = (item for line in record["lines"].values() for item in line.items())
    return sum(counts.get("wavefronts", 0) for name, counts in by_opcode if name.startswith(stem))


def print_agreement(named_pairs):
    seen, equal = Counter(), Counter()
    for name, by_measure in named_pairs:
        for measure, pair in by_measure.items():
            seen[measure] += 1
            equal[measure] += pair.ours == pair.measured
            if pair.ours != pair.measured:
                print(measure, name, *pair, sep=" | ")
    for measure in seen:
        print(f"{measure}: {equal[measure]} of {seen[measure]} are exact")


if __name__ == "__main__":
    print_agreement((f"{each['name']} | {each['triton']}", pairs(each)) for each in records())

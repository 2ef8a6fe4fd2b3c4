"""Our launches beside the H100's. Run it to print the table."""

import json
import lzma
from functools import cache
from pathlib import Path

import numpy as np

from tests.launches.cases import CASES, arrays_of, launched

RECORDING = Path(__file__).parents[1] / "recordings" / "h100_launches.jsonl.xz"
_KINDS = {"load": ["load"], "store": ["store"], "atomic": ["atomic", "reduction"]}


@cache
def recorded():
    with lzma.open(RECORDING, "rt") as file:
        return {record["name"]: record for record in map(json.loads, file)}


@cache
def report_on(name):
    return launched(name, recorded()[name]["ptx"])


def wrong_outputs(name):
    """The places of the arrays that differ from the card's."""
    written, outputs = recorded()[name]["outputs"], report_on(name).outputs

    def is_right(place, given):
        wanted = np.array(written.get(str(place), given), given.dtype).ravel()
        got = outputs[place].ravel()
        if np.ma.is_masked(got):
            return False
        return np.allclose(got, wanted, 0, CASES[name].error * np.abs(wanted).max())

    return [place for place, given in arrays_of(name).items() if not is_right(place, given)]


def sectors(name):
    """Ours, and the card's: loaded, stored and updated."""
    rows, totals = report_on(name).rows, recorded()[name]["totals"]
    ours = [sum(x.sectors or 0 for x in rows if x.kind == f"global_{kind}") for kind in _KINDS]
    return ours, [sum(totals[f"{x}_sectors"] for x in names) for names in _KINDS.values()]


def wavefronts(name):
    counts = (count for _, _, unit, count in recorded()[name]["lines"] if unit == "wavefronts")
    return report_on(name).wavefronts, sum(counts)


def blamed(name):
    """The lines of our hazards, and the sanitizer's."""
    ours = {line for hazard in report_on(name).hazards for line in hazard.lines}
    return sorted(ours), recorded()[name]["blamed_lines"]


if __name__ == "__main__":
    for name, record in recorded().items():
        counts = (
            (wrong_outputs(name), sectors(name), wavefronts(name)) if "totals" in record else ()
        )
        print(name, blamed(name), *counts)

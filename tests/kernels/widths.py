"""Stores through random index expressions. It prints our width of each, and that of its PTX."""

import json
import random
import re
import sys

import layout_explorer as lx
from tests.kernels import cases

SOURCE = """\
@triton.jit
def fill(y, table, n, m):
    pid = tl.program_id(0)
    r = tl.arange(0, 32)
    c = tl.arange(0, 64)
    tl.store(y + (ROW * PITCH)[:, None] + COLUMN[None, :], 1.0, MASK)
"""
# Each word in capitals becomes one of its choices. `m` is a multiple of 16, and `n` is not.
CHOICES = {
    "PITCH": ["m", "m", "64", "8", "n"],
    "NUMBER": ["n", "m", "pid", "3", "8", "tl.load(table)", "(NUMBER * NUMBER)", "(m - NUMBER)"],
    "ROW": ["r", "r", "tl.load(table + r)", "tl.cumsum(r, 0)", "(ROW + NUMBER)", "(ROW // 4)"],
    "COLUMN": [
        *("c", "c", "c", "c", "(COLUMN + NUMBER)", "(COLUMN + NUMBER * 4)", "(COLUMN % PITCH)"),
        *("COLUMN.to(tl.int64)", "tl.where(c < m, COLUMN, c)", "(c // 8 * 64 + c % 8)"),
    ],
    "MASK": ["None", "pid < n", "(ROW < n)[:, None]", "(COLUMN < PITCH)[None, :]", "c[None] >= 4"],
}


def filled(text, rng):
    return re.sub("|".join(CHOICES), lambda word: filled(rng.choice(CHOICES[word[0]]), rng), text)


def widths(source):
    kernel = cases.from_text(source, "fill")
    compiled = cases.compiled(cases.Case(kernel, (cases.F16, cases.I32, 1001, 1024)))
    stores = re.findall(r"st\.global(?:\.v(\d))?\.b(\d+)", compiled.asm["ptx"])
    rows = lx.inspect_kernel(compiled).rows
    return {
        "source": source,
        "ours": [row.width for row in rows if row.kind == "global_store"],
        "ptx": sorted({int(length or 1) * int(bits) // 8 for length, bits in stores}),
    }


if __name__ == "__main__":
    seeded = random.Random(2026)
    for _ in range(int(sys.argv[1])):
        print(json.dumps(widths(filled(SOURCE, seeded))))

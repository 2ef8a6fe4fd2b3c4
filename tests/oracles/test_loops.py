"""How often the "TileLang is likely to reject it" warning is right, on seeded random loops."""

import random
import sys
from collections import Counter

import layout_explorer as lx
from tests.oracles.lowering import rejection

LAYOUTS = {
    1: [
        "i % {t}, i // {t}",
        "i // {v}, i % {v}",
        "i // 2 % {t}, i // (2 * {t}) * 2 + i % 2",
        "(i ^ 1) % {t}, i // {t}",
    ],
    2: [
        "i, j",
        "j, i",
        "i % 8 * 4 + j % 8 // 2, i // 8 * ({n} // 4) + j // 8 * 2 + j % 2",
        "i % 4 * 8 + j % 8, i // 4 * ({n} // 8) + j // 8",
        "i * 2 + j // ({n} // 2), j % ({n} // 2)",
        "i // 4 * {n} + j, i % 4",
        "(i + j) % {n}, i",
    ],
}
INDICES = ["{x}"] * 5 + [
    "{x} * 2",
    "{x} * 2 + 1",
    "{x} * 3",
    "{x} + 1",
    "{x} + 4",
    "{x} + {h}",
    "{e} - {x}",
    "{x} ^ 1",
    "0",
    "3",
]


def random_loop(rng):
    """A loop, its layouts as TileLang code, and its block size."""
    rank = rng.choice([1, 2, 2])
    shape = (
        (rng.choice([32, 64, 128]),)
        if rank == 1
        else (rng.choice([8, 16, 32]), rng.choice([8, 16]))
    )
    threads = rng.choice([16, 32])
    rule = rng.choice(LAYOUTS[rank]).format(t=threads, v=max(shape[0] // threads, 1), n=shape[-1])
    code = f"T.Fragment({shape}, forward_fn=lambda {'i, j'[: 3 * rank - 2]}: ({rule}))"
    variables = rng.choice(["i", "ij", "ij", "ji"]) if rank == 2 else "i"
    uses = [variables[axis % len(variables)] for axis in range(rank)]
    index = ", ".join(
        rng.choice(INDICES).format(x=x, h=n // 2, e=n - 1) for x, n in zip(uses, shape, strict=True)
    )
    names = [name for name in "ij" if name in index]
    extents = [
        min(n for x, n in zip(uses, shape, strict=True) if x == name) // rng.choice([1, 1, 2, 2, 4])
        for name in names
    ]
    own = ", ".join(names)
    body = rng.choice(
        [f"A[{index}] = A[{index}] + 1", f"G[{own}] = A[{index}]", f"B[{index}] = A[{index}]"]
    )
    loop = f"for {own} in T.Parallel({', '.join(map(str, extents))}):\n    {body}"
    return (
        names and loop,
        {name: code for name in "AB" if f"{name}[" in body},
        max(32, len(lx.parse(code).threads)),
    )


def survey(seed, loops):
    """Counts by (we warn, TileLang rejects); and by whether our suggestions compile."""
    rng, seen, tally, suggestions = random.Random(seed), set(), Counter(), Counter()
    while tally.total() < loops:
        loop, layouts, threads = case = random_loop(rng)
        if not loop or str(case) in seen or not (check := lx.check_loop(*case)).ok:
            continue
        seen.add(str(case))
        warned = any(finding.code == "tilelang_rejects" for finding in check.findings)
        error = rejection(loop, layouts, threads)
        tally[warned, error is not None] += 1
        if warned != (error is not None):
            print(
                "WRONG",
                loop.replace("\n", ""),
                layouts["A"][10:],
                (error or "accepted")[:90].split("\n")[0],
                file=sys.stderr,
            )
        if check.suggestion:
            suggestions[rejection(loop, check.suggestion, threads) is None] += 1
    return tally, suggestions


def test_the_warning_is_mostly_right():
    tally, suggestions = survey(seed=2026, loops=400)
    print(
        f"(we warn, TileLang rejects): {dict(tally)}; suggestions that compile: {dict(suggestions)}"
    )
    assert tally[True, True] + tally[False, False] >= 0.9 * tally.total()
    assert suggestions[True] >= 0.9 * suggestions.total()


def test_the_suggestion_for_the_diagonal_compiles():
    loop = "for i in T.Parallel(16):\n    A[i, i] = A[i, i] + 1.0"
    layouts = {"A": "T.Fragment((16, 16), forward_fn=lambda i, j: (i * 8 + j // 2, j % 2))"}
    error = rejection(loop, layouts, 128)
    assert "Cannot prove divisible for 2 and 16" in error
    assert rejection(loop, lx.check_loop(error, layouts, 128).suggestion, 128) is None

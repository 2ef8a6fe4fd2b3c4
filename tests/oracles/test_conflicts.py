"""The verdict on every conflict that we can provoke in TileLang, against a count by brute force."""

import itertools
import random
import re
import runpy
import textwrap
from collections import Counter

import pytest

import layout_explorer as lx
from tests.oracles.lowering import error_of, rejection

VERDICTS = ["identical", "registers", "shuffle", "shared_memory"]
TILES = [
    ("i, j", "(i * 4 + j // 4, j % 4)", 1),
    ("i, j", "(j * 4 + i // 4, i % 4)", 1),
    ("i, j", "(i % 4 * 16 + j, i // 4)", 1),
    ("i, j", "(i * 4 + j % 4, j // 4)", 1),
    ("i, j", "(j // 8 * 32 + i * 2 + j % 2, j % 8 // 2)", 1),
    ("i, j, rep", "(rep * 32 + i * 2 + j // 8, j % 8)", 2),
    ("i, j, rep", "(i * 4 + j // 8 * 2 + rep, j % 8)", 2),
]
VECTORS = [("i, rep", "(i * 4 + rep, 0)", 4), ("i, rep", "(rep * 16 + i, 0)", 4)]
BODIES = [
    "B[i, j] = A[i, j]",
    "B[i, j] = A[j, i]",
    "A[i, j] = 1\n    B[i, j] = 2",
    "B[i, j] = v[i]",
    "B[i, j] = v[j]",
]
TWO_PRODUCTS = """\
import tilelang.language as T

@T.prim_func
def kernel(X: T.Tensor((64, 64), "float16"), Y: T.Tensor(({rows}, 64), "float32")):
    with T.Kernel(1, threads={threads}):
        left = T.alloc_shared(({rows}, 64), "float16")
        right = T.alloc_shared((64, 64), "float16")
        first = T.alloc_fragment(({rows}, 64), "float32")
        half = T.alloc_fragment(({rows}, 64), "float16")
        second = T.alloc_fragment(({rows}, 64), "float32")
        T.copy(X, right)
        T.fill(left, 1)
        T.gemm(left, right, first, clear_accum=True, policy=T.GemmWarpPolicy.{policy})
{between}
        T.gemm(half, right, second, clear_accum=True, policy=T.GemmWarpPolicy.{policy})
        T.copy(second, Y)
"""


def two_products(rows=64, threads=128, policy="FullRow", before=""):
    between = textwrap.indent(f"{before}\nT.copy(first, half)", " " * 8)
    return TWO_PRODUCTS.format(rows=rows, threads=threads, policy=policy, between=between)


@pytest.fixture
def owners(tmp_path):
    """(thread, slot) pairs by coordinates, by running a printed layout's formulas as Python."""

    def of(error, role):
        pattern = (
            rf"{role} Fragment\((.*?) ->.*?replicate: (\d+).*?forward_thread: (.*?), "
            r"forward_index: \((.*?),\)(?:, thread_range: I.Range\((\d+))?"
        )
        shape, copies, thread, slot, first = re.search(pattern, error).groups()
        (tmp_path / "formulas.py").write_text(
            f"shape = {shape}\ndef place(_rep, _i, _j=0): return {first or 0} + {thread}, {slot}"
        )
        module = runpy.run_path(str(tmp_path / "formulas.py"))
        points = itertools.product(*map(range, module["shape"]))
        return {p: {module["place"](rep, *p) for rep in range(int(copies))} for p in points}

    return of


def journeys(pairs, slots_count):
    """How many needed places are at each distance from the nearest that has the element."""
    tally = Counter()
    for have, need in pairs:
        for thread, slot in need:
            threads = {other for other, _ in have}
            if (thread, slot) in have or (thread in threads and not slots_count):
                tally[0] += 1
            elif thread in threads:
                tally[1] += 1
            else:
                tally[2 if thread // 32 in {other // 32 for other in threads} else 3] += 1
    return [tally[distance] for distance in range(4)]


def expected_counts(error, owners):
    """The worst over the directions and plain indices that the message leaves open."""
    loop, held = owners(error, "loop"), owners(error, "fragment")
    same_rank = len(next(iter(held))) == len(next(iter(loop)))
    indices = [lambda p: p] if same_rank else [lambda p: p[:1], lambda p: p[1:]]
    options = []
    for index in indices:
        reads = [(held[index(point)], loop[point]) for point in loop]
        options.append(journeys(reads, same_rank))
        if "Loop threads read" not in error:
            options.append(journeys([pair[::-1] for pair in reads], same_rank))
    return max(options, key=lambda counts: max(n for n in range(4) if counts[n]))


def check(error, owners):
    counts = expected_counts(error, owners)
    comparison = lx.compare(error)
    furthest = max(n for n in range(4) if counts[n])
    assert (list(comparison.counts.values()), comparison.verdict) == (counts, VERDICTS[furthest])
    cause = comparison.findings[0].code
    assert cause == ("index_at_fault" if furthest < 2 else "layout_conflict")
    return comparison


def test_conflicts_between_annotated_layouts(owners):
    def call(shape, parameters, result, copies):
        return f"T.Fragment({shape}, forward_fn=lambda {parameters}: {result}, replicate={copies})"

    cases = []
    for body, b in itertools.product(BODIES, TILES):
        name, shape, choices = ("v", (16,), VECTORS) if "v[" in body else ("A", (16, 16), TILES)
        cases += [(body, {name: call(shape, *a), "B": call((16, 16), *b)}) for a in choices]
    random.Random(1).shuffle(cases)
    kinds = Counter()
    for body, layouts in cases:
        error = rejection(f"for i, j in T.Parallel(16, 16):\n    {body}", layouts, 64)
        if "Layout infer conflict" in (error or ""):
            comparison = check(error, owners)
            assert comparison.findings[0].code != "index_at_fault" or "A[j, i]" in body
            kinds[
                comparison.findings[0].code, comparison.verdict, comparison.sides[1] == "the loop"
            ] += 1
    print(f"{kinds.total()} conflicts by (cause, verdict, reads): {dict(kinds)}")
    assert len(kinds) >= 5


@pytest.mark.parametrize(
    ("arch", "threads", "policy"),
    [
        ("sm_80", 128, "Square"),
        ("sm_80", 128, "FullCol"),
        ("sm_80", 256, "Square"),
        ("sm_90a", 256, "FullRow"),
    ],
)
def test_the_advice_for_two_products_compiles(arch, threads, policy, owners):
    hint = check(error_of(two_products(64, threads, policy), arch), owners).findings[0].hint
    assert "policy=T.GemmWarpPolicy.FullRow" in hint
    assert ("at most 128 threads or at least 128 rows" in hint) == (threads == 256)
    assert error_of(two_products(64, 128), arch) is None
    assert error_of(two_products(128, threads), arch) is None


@pytest.mark.parametrize("body", ["first[i, i] = first[i, i] + 1.0", "first[i, i] += 1.0"])
def test_the_masked_loop_compiles_where_a_product_fixes_the_layout(body):
    loop = f"for i in T.Parallel(64):\n    {body}"
    source = two_products(before=loop)
    error = error_of(source)
    assert "Cannot prove divisible" in error
    for text in (error, source):
        assert error_of(two_products(before=lx.check_loop(text, {}).masked_loop)) is None


def test_two_indices_are_explained_and_shared_memory_cures_them():
    loop = "for i, j in T.Parallel(64, 32):\n    second[i, j] = {0}[i, j] - {0}[i, j + 32]"
    with pytest.raises(lx.LayoutError, match=r"first\[i, j\] and first\[i, j \+ 32\]"):
        lx.compare(error_of(two_products(before=loop.format("first"))))
    staged = 'stage = T.alloc_shared((64, 64), "float32")\nT.copy(first, stage)\n'
    assert error_of(two_products(before=staged + loop.format("stage"))) is None

"""One small result for each view."""

import numpy as np

import layout_explorer as lx
from tests.kernels import ir

_ROWS = "(8,4):(32,1)"
_SPLIT = "#ttg.shared_linear<{offset = [[0, 1], [1, 0]], block = [[0, 2], [0, 0]]}, alignment = 16>"
_SCALE = "for i, j in T.Parallel(2, 4):\n    A[i, j] = A[i, j] * v[i]"


def _reader():
    return lx.Fragment((8, 4), "i * 4 + j")


def _comparison():
    """One element stays, two change slot, three change lane and one changes warp."""
    before = [[0, 1, 2], [3, 4, 5], [6, -1, -1]]
    after = [[0, 2, 1, 3, 4, 5], [6, -1, -1, -1, -1, -1]]
    return lx.compare(*(lx.Fragment.from_table([7], tv, warp_size=2) for tv in (before, after)))


def _loop():
    layouts = {"A": lx.Fragment((2, 4), "i * 2 + j // 2"), "v": lx.Fragment(2, "i * 2")}
    return lx.check_loop(_SCALE, layouts, 4)


def _gather():
    source = np.arange(32, dtype=np.int32).reshape(1, 32)
    return lx.gather_blocks(source, [[64, 4, 0]], (1, 24), (1, 20))


_COPY = """.version 8.0
.target sm_90
.entry copy(.param .u64 x) {
.reg .b32 %r<3>; .reg .b64 %rd<3>;
ld.param.u64 %rd1, [x]; mov.u32 %r1, %tid.x; mad.wide.u32 %rd2, %r1, STEP, %rd1;
st.global.u32 [%rd2], %r1;
ret;
}"""


def _launch(step):
    return lx.inspect_kernel(
        _COPY.replace("STEP", str(step)), [np.zeros(256, "i4")], grid=1, block=32
    )


def _launches():
    launches = lx.Launches()
    launches.reports += [_launch(4), _launch(32)]
    return launches


RESULTS = {
    "fragment": lambda: lx.Fragment((4, 4), "i % 2 * 2 + j // 2, i // 2 * 2 + j % 2"),
    "fragment-broken": lambda: lx.Fragment((4, 2), "i % 2, j", threads=3),
    "fragment-replicated": lambda: lx.Fragment(2, "rep * 2 + i", replicate=3),
    "fragment-rank-3": lambda: lx.distribute((2, 2, 3), 4, warp_size=2),
    "memory": lambda: lx.MemoryLayout((3, 4), "i * 5 + (j ^ i)"),
    "fragment-cluster": lambda: lx.Fragment((4, 4), "i // 2 * 4 + j, i % 2", warp_size=2, ctas=2),
    "fragment-by-cta": lambda: lx.instruction("tcgen05.mma.cta_group::2.kind::f16.m128n16k16").c,
    "memory-cluster": lambda: lx.parse(_SPLIT, (2, 4)),
    "memory-tensor": lambda: lx.parse("#ttng.tensor_memory_scales_encoding<>", (2, 4)),
    "memory-points": lambda: lx.parse("tensor<(2,8) o (2,3):(1@1,1@0)>"),
    "compare-cluster": lambda: lx.compare(
        *(lx.Fragment(4, x, ctas=2) for x in ("i", "i * 2 % 3 + i // 3 * 3"))
    ),
    "banks-amd": lambda: lx.bank_conflicts("v_mfma_f32_16x16x16_f16:A", "(16,16):(16,1)", 2),
    "tma": lambda: lx.tma_box((6, 64), (8, 4), 8, 32),
    "tma-illegal": lambda: lx.tma_box((8, 64), (2, 6), 8, 32),
    "descriptor": lambda: lx.descriptor("0xc000001000010000", 4, major="K", rows=8),
    "instruction-sparse": lambda: lx.instruction("mma.sp m16n8k8 tf32").with_selector(2),
    "instruction-tensor-load": lambda: lx.instruction("tcgen05.ld 16x64b.x1"),
    "algebra": lambda: lx.algebra("zipped_divide((4,6):(6,1), (2,3))"),
    "algebra-steps": lambda: lx.algebra("A = (4,4):(4,1); composition(A, complement(2:2, 8))"),
    "algebra-product": lambda: lx.algebra("raked_product((2,2):(1,2), (2,2):(2,1))"),
    "algebra-complement": lambda: lx.algebra("complement((2,2):(1,6), 12)"),
    "algebra-partition": lambda: lx.algebra("local_partition((4,4):(4,1), (2,2):(2,1), 1)"),
    "algebra-copy": lambda: lx.algebra("make_layout_tv((2,2):(2,1), (1,2):(0,1))"),
    "compare": _comparison,
    "compare-memory": lambda: lx.compare("(2,3):(3,1)", "(2,3):(1,2)"),
    "banks": lambda: lx.bank_conflicts(_reader(), _ROWS, 4),
    "suggestion": lambda: lx.suggest_layout(
        [lx.Fragment((4, 32), "j % 8 * 4 + i")], "(4,32):(32,1)", 4
    ),
    "coalescing": lambda: lx.coalescing(lx.Fragment((4, 8), "j * 4 + i"), "(4,8):(33,1)", 4),
    "kernel": lambda: lx.inspect_kernel(ir.STRIDED_COPY, {"n": 2}),
    "launches": _launches,
    "changes": lambda: lx.compare(_launch(32), _launch(4)),
    "configurations": lambda: lx.Configurations(
        "copy", {"STEP=4": _launch(4), "STEP=32": _launch(32), "STEP=0": "It does not compile."}
    ),
    "instruction": lambda: lx.instruction("m8n8k4.row.col.f64"),
    "instruction-move": lambda: lx.instruction("ldmatrix.x1"),
    "loop": _loop,
    "gather": _gather,
    "sharding": lambda: lx.shard((4, 2), [[0, 1], [2, 3]], ["S(0)", "R"]),
    "resharding": lambda: lx.reshard(
        lx.shard((2, 2), [0, 1], "S(0)"), lx.shard((2, 2), [0, 1], "S(1)")
    ),
    "warps": lambda: lx.warp_table((12, 3)),
    "election": lambda: lx.shuffle_elect((32, 2), 0),
    "validation": lambda: lx.validate_table([0, 1, 3, 3], 4, "lane_idx"),
}


def returned_objects():
    """An object of each type that the public functions return."""
    results = {name: build() for name, build in RESULTS.items()}
    return [
        *results.values(),
        results["fragment-broken"].findings[0],
        results["suggestion"].best,
        results["kernel"].operations[0],
        results["kernel"].arguments[0],
        results["resharding"].collectives[0],
        results["resharding"].transfers[0],
        results["election"].groups[0],
        lx.parse_all(_ROWS),
        lx.check_answer("1.1"),
        lx.progress(),
        lx.explore(),
    ]

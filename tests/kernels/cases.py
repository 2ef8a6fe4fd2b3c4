"""The launches that are profiled, and how to compile one with no GPU."""

import linecache
import random
import re
from typing import NamedTuple

import triton
from triton.backends import compiler as backends
from triton.compiler import ASTSource

from tests.kernels import later_sources as later
from tests.kernels import sources as k

VERSION = tuple(map(int, triton.__version__.split(".")[:2]))
_ALIGNED = 16  # Triton's launcher notes an argument that is a multiple of this


class Pointer(NamedTuple):
    element: str
    offset: int = 0  # in bytes, from an aligned address


class Case(NamedTuple):
    """`values` are in the order of the kernel's parameters."""

    kernel: object
    values: tuple
    program: int = 0
    warps: int = 4
    stages: int = 3
    arch: int = 90


B8, F16, F32, F64, I32 = map(Pointer, ("i8", "fp16", "fp32", "fp64", "i32"))
_BYTES = {B8: 1, F16: 2, F32: 4}
_ATTENTION = (F16, F16, F16, F16)
_HALVES = (F16, F16, F16)
CASES = {
    "add, ragged end": Case(k.add, (F32, F32, F32, 2999, 1024), program=2),
    "add, aligned": Case(k.add, (*_HALVES, 3008, 1024), program=2),
    "add, unaligned": Case(k.add, (Pointer("fp32", 4), F32, Pointer("fp32", 20), 4096, 1024)),
    "add, 16 bytes off": Case(k.add, (Pointer("fp16", 16), F16, Pointer("fp16", 48), 4096, 2048)),
    "add, bytes": Case(k.add, (B8, B8, B8, 4096, 4096), warps=8),
    "add, doubles": Case(k.add, (F64, F64, F64, 512, 512)),
    "layer norm": Case(k.layer_norm, (*_HALVES, F32, 4096, 4096, 1024), program=3),
    "layer norm, odd": Case(k.layer_norm, (*_HALVES, F32, 1151, 1151, 512), program=3),
    "rms norm": Case(k.rms_norm, (*_HALVES, 256, 8, 128), program=1),
    "rotary, halves": Case(k.rotary, (F16, F32, 384, 16, 128, False), program=1),
    "rotary, interleaved": Case(k.rotary, (F16, F32, 384, 16, 128, True)),
    "attention": Case(k.attention, (*_ATTENTION, 512, 64, 64, 64, False), program=1),
    "attention, causal": Case(k.attention, (*_ATTENTION, 300, 64, 32, 64, True), program=4),
    "attention, sm80": Case(k.attention, (*_ATTENTION, 384, 128, 64, 64, False), arch=80),
    "attention, sm80, 1 stage": Case(
        k.attention, (*_ATTENTION, 200, 64, 32, 128, True), program=2, stages=1, arch=80
    ),
    "cube": Case(k.cube, (F32, F32, 2048, 64, 1, 512, 32, 1, 4, 8, 32), program=1),
    "cube, permuted": Case(k.cube, (F16, F16, 1024, 32, 1, 1, 16, 256, 16, 16, 16)),
    "cube, odd strides": Case(k.cube, (F32, F32, 777, 35, 2, 72, 9, 1, 8, 8, 8), program=2),
    "// and %": Case(k.unflatten, (F32, F32, 48, 80, 4096, 1024), program=1),
    "// and %, odd": Case(k.unflatten, (F16, F16, 7, 19, 1000, 512), program=1),
    "// and %, constant": Case(k.unflatten_fixed, (F32, F32, 32, 48, 1024)),
    **{
        f"matmul, {stages} stages": Case(
            k.grouped_matmul, (*_HALVES, 208, 208, 304, 304, 208, 64, 64, 32), 5, stages=stages
        )
        for stages in (1, 2, 4)
    },
    "matmul, sm80": Case(
        k.grouped_matmul, (*_HALVES, 256, 256, 256, 256, 256, 128, 128, 64), 3, arch=80
    ),
    "matmul, sm80, tf32": Case(
        k.grouped_matmul, (F32, F32, F32, 128, 128, 96, 96, 128, 64, 64, 32), 1, arch=80
    ),
    "matmul, unaligned": Case(k.grouped_matmul, (*_HALVES, 100, 90, 70, 70, 90, 64, 64, 32), 3),
    "matmul, small tile": Case(k.grouped_matmul, (*_HALVES, 64, 64, 64, 64, 64, 16, 16, 16), 1),
    "batched matmul": Case(k.batched_matmul, (F16, F16, F32, 4, 32)),
    "convolution": Case(k.convolve, (F32, F32, F32, 1000, 5, 512)),
    "pooling": Case(k.pool, (F32, F32, 128, 16, 32)),
    "upsampling": Case(k.upsample, (F16, F16, 2048), program=1),
    "reversal": Case(k.reverse, (F32, F32, 1500, 1024), program=1),
    "triangle": Case(k.triangle, (F32, F32, 64, 64)),
    "while loop": Case(k.column_sums, (F32, F32, 100, 256, 16, 64), program=2),
    "branch taken": Case(k.either, (F32, F32, F32, 512), program=2),
    "branch not taken": Case(k.either, (F32, F32, F32, 512), program=1),
    "no early return": Case(k.leave_early, (F32, F32, 512, 256), program=1),
    "early return": Case(k.leave_early, (F32, F32, 512, 256), program=2),
    "choice of pointers": Case(k.concatenate, (F32, F32, F32, 301, 1024)),
    "4-bit weights": Case(k.unpack_nibbles, (I32, F16, F16, 128, 64, 64)),
    "gated unit": Case(k.gated, (F16, F16, 1376, 688, 1024), program=3),
    "running sum": Case(k.running_sum, (F32, F32, 1, 40, 32, 32)),
    "split and join": Case(k.complex_square, (F32, F32, 512)),
    "fewer elements than threads": Case(k.small, (F32, F32, 64)),
    "fewer elements than lanes": Case(k.small, (F16, F16, 8)),
    "hints": Case(k.hinted, (F32, F32, 12, 500, 512)),
    "xor and minimum": Case(k.swizzled, (F32, F32, 32)),
    "embedding": Case(k.embed, (I32, F16, F16, 16, 128)),
    "atomic": Case(k.accumulate, (F32, F32, 3, 512)),
    "atomic, dense": Case(k.accumulate, (F32, F32, 1, 512)),
    "call": Case(k.calling, (F32, F32, 300, 3)),
}


def _gluon_cases():
    from triton.experimental.gluon import language as gl

    from tests.kernels import gluon_sources as g

    rows = gl.BlockedLayout([1, 4], [2, 16], [4, 1], [1, 0])
    wide = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])
    columns = gl.BlockedLayout([4, 1], [16, 2], [1, 4], [0, 1])
    squares = gl.BlockedLayout([4, 4], [4, 8], [2, 2], [1, 0])
    tall = gl.BlockedLayout([1, 4], [32, 1], [2, 2], [1, 0])
    single = gl.BlockedLayout([1, 1], [8, 4], [4, 1], [1, 0])
    twice = gl.BlockedLayout([1, 2], [2, 16], [2, 2], [1, 0])
    mma = gl.NVMMADistributedLayout([2, 0], [2, 2], [16, 8])
    a, b = (gl.DotOperandLayout(operand, mma, 2) for operand in (0, 1))
    plain = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    swizzled = gl.SwizzledSharedLayout(8, 1, 8, [1, 0])
    turned = gl.SwizzledSharedLayout(4, 4, 4, [0, 1])
    padded = gl.PaddedSharedLayout.with_identity_for([[64, 8]], [64, 64], [1, 0])
    return {
        "staged, conflict": Case(g.staged, (F32, F32, 64, rows, columns, plain)),
        "staged, reordered": Case(g.staged, (F32, F32, 64, squares, rows, turned)),
        "staged, operand A": Case(g.staged, (F16, F16, 64, wide, a, plain)),
        "staged, operand B": Case(g.staged, (F16, F16, 64, wide, b, swizzled)),
        "staged, accumulator": Case(g.staged, (F16, F16, 64, mma, wide, plain)),
        "staged, padded": Case(g.staged, (F16, F16, 64, wide, a, padded)),
        "staged, bytes": Case(g.staged, (B8, B8, 64, wide, columns, plain)),
        "staged, copies": Case(g.staged, (F32, F32, 32, twice, tall, plain)),
        "staged, doubles": Case(g.staged, (F64, F64, 32, single, columns, plain)),
        "cp.async": Case(g.copied, (F16, F16, 64, wide, a, swizzled)),
        "cp.async, columns": Case(g.copied, (F32, F32, 64, tall, rows, plain)),
        "cp.async, words": Case(g.copied, (F32, F32, 64, single, rows, plain)),
        "cp.async, 8 bytes": Case(g.copied, (F32, F32, 32, twice, rows, plain)),
        "views": Case(g.viewed, (F16, F16, 64, wide, a, swizzled)),
    }


def _random_cases():
    """Layouts that nobody would choose, so that no rule is fitted to the usual ones."""
    from triton.experimental.gluon import language as gl

    from tests.kernels import gluon_sources as g

    rng = random.Random(2026)

    def order():
        return rng.choice([[1, 0], [0, 1]])

    def blocked(fastest_first, least=1):
        lanes = rng.choice([1, 2, 4, 8, 16, 32])
        warps = rng.choice([1, 2, 4])
        size = [0, 0]
        size[fastest_first[0]] = max(rng.choice([1, 2, 4, 8]), least)
        size[fastest_first[1]] = rng.choice([1, 1, 2, 4])
        return gl.BlockedLayout(size, [lanes, 32 // lanes], [warps, 4 // warps], fastest_first)

    def held(pointer):
        mma = gl.NVMMADistributedLayout([2, 0], [2, 2], [16, 8])
        operand = gl.DotOperandLayout(rng.randrange(2), mma, 4 // _BYTES[pointer])
        return rng.choice([blocked(order()), blocked(order()), mma, operand])

    def swizzled(fastest_first, vectors):
        phases = rng.choice([1, 2, 4]), rng.choice([1, 2, 4, 8])
        return gl.SwizzledSharedLayout(rng.choice(vectors), *phases, fastest_first)

    cases = {}
    for number in range(60):
        pointer = rng.choice(list(_BYTES))
        layouts = held(pointer), held(pointer), swizzled(order(), [1, 2, 4, 8])
        values = (pointer, pointer, rng.choice([32, 64]), *layouts)
        cases[f"random staging {number}"] = Case(g.staged, values)
    for number in range(30):
        pointer = rng.choice([F16, F32])
        layouts = blocked([1, 0], least=2), held(pointer), swizzled([1, 0], [2, 4, 8])
        values = (pointer, pointer, rng.choice([32, 64]), *layouts)
        cases[f"random cp.async {number}"] = Case(g.copied, values)
    return cases


_THREE = (F32, F32, F32)
_LATER = {
    "bias, masked by column": Case(later.biased, (*_THREE, 50, 112, 64, 128, False)),
    "bias, masked by both": Case(later.biased, (*_HALVES, 50, 100, 64, 128, True)),
    "grouped scales": Case(later.grouped_scales, (*_HALVES, 4000, 32, 2048), program=1),
    "grouped scales, ragged": Case(later.grouped_scales, (*_THREE, 1999, 8, 1024), program=1),
    "dropout": Case(later.dropout, (F32, B8, F32, 3008, 7, 1024), program=2),
    "cross entropy": Case(later.cross_entropy, (F32, F32, 5003, 5003, 2048), program=5, warps=8),
    "stencil": Case(later.stencil, (F32, F32, 64, 80, 32), program=1),
    "roll": Case(later.rolled, (F32, F32, 37, 2048, 1024), program=1),
    "roll, aligned": Case(later.rolled, (F16, F16, 48, 2048, 1024), program=1),
    "clamp": Case(later.clamped, (F32, F32, 900, 1024)),
    "matrix and vector": Case(later.matrix_vector, (*_THREE, 1008, 1024, 16, 128), program=2),
    "transposed product": Case(later.transposed_product, (F16, F16, F32, 256, 64, 32)),
    "transposed product, sm80": Case(
        later.transposed_product, (F16, F16, F32, 256, 64, 64), arch=80
    ),
    "transposed product, int8": Case(later.transposed_product, (B8, B8, I32, 512, 64, 64), arch=80),
    "channels last": Case(later.channels_last, (F16, F16, 16, 8, 32, 1024), program=2),
    "shared heads": Case(later.heads, (F16, F16, 13, 8, 64, 16)),
    "reshaped indices": Case(later.reshaped_indices, (F32, F32, 32, 64)),
    "summed indices": Case(later.triangular_numbers, (F32, F32, 256)),
    "backward loop": Case(later.backwards, (F32, F32, 2053, 512)),
}

if VERSION >= (3, 6):
    CASES |= _gluon_cases()
if VERSION in ((3, 6), (3, 9)):
    CASES |= _random_cases()
if VERSION in ((3, 3), (3, 6), (3, 9)):
    CASES |= {f"later: {name}": case for name, case in _LATER.items()}


def from_text(source, name):
    """A kernel whose IR names the file `name`.py, with no folder."""
    file = f"{name}.py"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names = {"triton": triton, "tl": triton.language, "__name__": name}
    if "gluon" in source:  # older versions have none
        from triton.experimental import gluon
        from triton.experimental.gluon import language as gl

        names |= {"gluon": gluon, "gl": gl}
    exec(compile(source, file, "exec"), names)  # noqa: S102 - our own text
    return names[name]


def arguments(case):
    """The values that are passed at run time. A 1 is compiled in, as the launcher does it."""
    pairs = zip(case.kernel.params, case.values, strict=True)
    return {p.name: value for p, value in pairs if not p.is_constexpr and value != 1}


def compiled(case, target=None):
    passed = arguments(case)
    names = case.kernel.arg_names
    constants = {n: v for n, v in zip(names, case.values, strict=True) if n not in passed}
    types = {n: f"*{v.element}" if isinstance(v, Pointer) else "i32" for n, v in passed.items()}
    aligned = [names.index(n) for n, v in passed.items() if getattr(v, "offset", v) % _ALIGNED == 0]
    source = _source(case.kernel, types, constants, aligned)
    target = backends.GPUTarget(*(target or ("cuda", case.arch, 32)))
    return triton.compile(source, target, {"num_warps": case.warps, "num_stages": case.stages})


def _source(kernel, types, constants, aligned):
    if VERSION == (3, 1):
        from triton.compiler import AttrsDescriptor

        by_index = [
            {kernel.arg_names.index(n): v for n, v in d.items()} for d in (types, constants)
        ]
        return ASTSource(kernel, *by_index, AttrsDescriptor(tuple(aligned), ()))
    if VERSION == (3, 2):
        hints = backends.AttrsDescriptor.from_hints(dict.fromkeys(aligned, _ALIGNED))
        return ASTSource(kernel, types, constants, hints)
    signature = {name: types.get(name, "constexpr") for name in kernel.arg_names}
    hints = {(index,): [["tt.divisibility", _ALIGNED]] for index in aligned}
    if type(kernel).__name__.startswith("Gluon"):
        from triton.experimental.gluon._runtime import GluonASTSource

        return GluonASTSource(kernel, signature, constants, hints)
    return ASTSource(kernel, signature, constants, hints)


def without_folders(ttgir):
    return re.sub(r'"/[^"]*/([^"/]+\.py)"', r'"\1"', ttgir)

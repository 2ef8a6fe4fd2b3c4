"""Runs in a process of its own, since Triton aborts on a layout that it dislikes.

Prints a JSON list for each random layout: the routes by which we disagree with Triton.
"""

import json
import random
import sys
import tempfile

import numpy as np
from triton._C.libtriton import gluon_ir, ir
from triton.experimental.gluon import language as gl

import layout_explorer as lx

context = ir.context()
ir.load_dialects(context)
builder = gluon_ir.GluonOpBuilder(context)


def powers(rng, rank, total):
    sizes = [1] * rank
    for _ in range(total.bit_length() - 1):
        sizes[rng.randrange(rank)] *= 2
    return sizes


def blocked(rng, rank):
    counts = [powers(rng, rank, rng.choice(options)) for options in ([1, 2, 8], [32, 64], [1, 4])]
    return gl.BlockedLayout(*counts, rng.sample(range(rank), rank))


def linear(rng, rank):
    shape = powers(rng, rank, 256)
    bases = [
        [1 << bit if a == axis else 0 for a in range(rank)]
        for axis in range(rank)
        for bit in range(shape[axis].bit_length() - 1)
    ]
    spare = [[0] * rank] * rng.randint(0, 2)
    rng.shuffle(bases)
    others = rng.sample(bases[2:] + spare, len(spare) + 6)
    return gl.DistributedLinearLayout(bases[:2], others[:5], others[5:], [], shape)


def matrix(rng, rank):
    warps, kind = powers(rng, rank, rng.choice([1, 4, 8])), rng.randrange(4)
    if kind == 0 or (kind == 1 and rank == 3):
        return gl.NVMMADistributedLayout([2, 0], warps, [1] * (rank - 2) + [16, 8])
    if kind == 1:
        return gl.NVMMADistributedLayout(
            [3, 0], [4, rng.choice([1, 2])], [16, rng.choice([8, 32]), 16]
        )
    flipped = rng.random() < 0.5
    if kind == 2:
        shape = rng.choice([[16, 16, 16], [32, 32, 8], [64, 4, 64] if flipped else [4, 64, 64]])
        tiles = [1] * (rank - 2) + powers(rng, 2, rng.choice([1, 1, 4]) if shape[2] < 64 else 1)
        return gl.amd.AMDMFMALayout(3, shape, flipped, warps, tiles_per_warp=tiles)
    version, extent, bases = rng.randint(1, 3), [1] * rank, []
    for axis in rng.choices(range(rank), k=rng.randint(1, 3)):
        bases.append([extent[a] * (a == axis) for a in range(rank)])
        extent[axis] *= 2
    split = rng.randrange(len(bases))
    return gl.amd.AMDWMMALayout(
        version,
        flipped,
        bases[split:],
        bases[:split],
        [16, 16, 32 if version == 3 else 16],
        rank=rank,
    )


def operand(rng, rank):
    parent = matrix(rng, rank) if rng.random() < 0.85 else blocked(rng, rank)
    widths = [0] if isinstance(parent, gl.BlockedLayout) else [2, 4, 8]
    if isinstance(parent, gl.amd.AMDWMMALayout):
        widths = {1: [16], 2: [4, 8], 3: [8, 16]}[parent.version]
    only_a = getattr(parent, "version", None) == [3, 0]
    return gl.DotOperandLayout(0 if only_a else rng.randint(0, 1), parent, rng.choice(widths))


def distributed(rng, rank):
    if rank < 3 and rng.random() < 0.25:
        return gl.SliceLayout(rng.randint(0, rank), distributed(rng, rank + 1))
    return rng.choice([blocked, linear] + [matrix, operand] * 2 * (rank > 1))(rng, rank)


def shared(rng, shape):
    rank = len(shape)
    shape[0] = max(shape[0], 2)  # Triton has no table for one element
    if rank == 1 or rng.random() < 0.4:
        return gl.SwizzledSharedLayout(
            *rng.choices([1, 2, 4, 8], k=3), rng.sample(range(rank), rank)
        )
    width, bits, flipped = rng.choice([0, 32, 64, 128]), rng.choice([8, 16, 32]), rng.random() < 0.5
    flipped &= rank == 2
    inner, outer = (0, -1) if flipped else (-1, -2)
    shape[inner], shape[outer] = max(shape[inner], width * 8 // bits, 16), max(shape[outer], 8)
    shape[rng.randrange(rank)] *= rng.choice([1, 1, 16]) if np.prod(shape) < 2**13 else 1
    return gl.NVMMASharedLayout(width, bits, rank, flipped)


def span(bases, shape):
    values = [0]
    for basis in bases:
        values += [value ^ int(np.ravel_multi_index(basis, shape)) for value in values]
    return np.array(values)


def table_of(layout, shape):
    found = builder.to_linear_layout(layout._to_ir(builder), shape)
    if hasattr(found, "offset_bases"):
        return np.argsort(span(found.offset_bases, shape)).reshape(shape)
    return span(found.lane_bases + found.warp_bases, shape)[:, None] ^ span(found.reg_bases, shape)


def ours(layout):
    return layout.tv if isinstance(layout, lx.Fragment) else layout.offsets


def as_triton_reads(text, layout):
    """The table that Triton gives to a type that we wrote."""
    lanes = getattr(layout, "warp_size", 32)
    warps = len(layout.threads) // lanes if isinstance(layout, lx.Fragment) else 1
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        counts = {"num-warps": warps, "threads-per-warp": lanes, "num-ctas": 1}
        attributes = ", ".join(f'"ttg.{name}" = {count} : i32' for name, count in counts.items())
        function = f"tt.func @f(%a: {text}) {{ tt.return }}"
        file.write(f"module attributes {{{attributes}}} {{ {function} }}")
        file.flush()
        module = ir.parse_mlir_module(file.name, context)
    argument = module.get_function("f").args(0)
    if "padded" in text:  # accepted; Triton has no table for it
        return layout.offsets
    read = (
        builder.get_gluon_layout_from_tensor
        if "tensor" in text
        else builder.get_gluon_layout_from_memdesc
    )
    return table_of(read(argument), list(layout.shape))


def mismatches(rng):
    rank = rng.randint(1, 3)
    shape = [2 ** rng.randint(0, 7 if rank < 3 else 5) for _ in range(rank)]
    if rng.random() < 0.25:
        layout = shared(rng, shape)
        text = str(
            builder.get_shared_mem_desc_ty(
                builder.get_half_ty(), shape, layout._to_ir(builder), shape
            )
        )
    else:
        layout = distributed(rng, rank)
        text = str(builder.get_distributed_ty(builder.get_half_ty(), shape, layout._to_ir(builder)))
    print(text, file=sys.stderr, flush=True)
    expected, read = table_of(layout, shape), lx.parse(text)
    answers = {"text": ours(read), "object": ours(lx.parse(layout, shape))}
    if np.array_equal(ours(read), expected):
        answers["written"] = as_triton_reads(lx.write(read, "triton"), read)
    return [
        f"{route}: {text}"
        for route, table in answers.items()
        if not np.array_equal(table, expected)
    ]


if __name__ == "__main__":
    seed, cases = map(int, sys.argv[1:])
    for case in range(cases):
        print(json.dumps(mismatches(random.Random(seed * 100_000 + case))), flush=True)

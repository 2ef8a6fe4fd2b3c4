"""Runs in a process of its own, since Triton aborts on a layout that it dislikes.

Prints a JSON object for each random layout: its text, and the routes by which we disagree with
Triton. A layout that we do not support must be refused on every route.
"""

import json
import os
import random
import re
import runpy
import sys
import tempfile

import numpy as np
from triton._C.libtriton import gluon_ir, ir, linear_layout
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import gfx1250
from triton.experimental.gluon.language.nvidia import blackwell

import layout_explorer as lx

context = ir.context()
ir.load_dialects(context)
builder = gluon_ir.GluonOpBuilder(context)
modules = []  # an argument dies with its module


def powers(rng, rank, total):
    sizes = [1] * rank
    for _ in range(total.bit_length() - 1):
        sizes[rng.randrange(rank)] *= 2
    return sizes


def cluster(rng, rank):
    """Steps in shares, in any order, with some CTAs that hold copies."""
    splits = powers(rng, rank, rng.choice([1, 1, 1, 1, 2, 4, 8]))
    steps = unit_bases(splits) + [[0] * rank] * (rng.random() < 0.12)
    return rng.sample(steps, len(steps))


def unit_bases(shape):
    rank = len(shape)
    return [
        [1 << bit if a == axis else 0 for a in range(rank)]
        for axis in range(rank)
        for bit in range(shape[axis].bit_length() - 1)
    ]


def grown(shape, steps):
    """Makes `shape`, which was one CTA's share, the whole tensor's."""
    shape[:] = [side << sum(step[a] > 0 for step in steps) for a, side in enumerate(shape)]
    return steps


def blocked(rng, rank):
    counts = [powers(rng, rank, rng.choice(options)) for options in ([1, 2, 8], [32, 64], [1, 4])]
    return gl.BlockedLayout(*counts, rng.sample(range(rank), rank), cluster(rng, rank))


def linear(rng, rank, swizzle=False):
    block_bits = rng.choice([0, 0, 1, 2])
    shape = powers(rng, rank, 256 << block_bits)
    bases = offset_bases(rng, shape)
    blocks = [bases.pop() for _ in range(block_bits)] + [[0] * rank] * (rng.random() < 0.1)
    spare = [[0] * rank] * rng.randint(0, 2)
    others = rng.sample(bases[2:] + spare, len(spare) + 6)
    if swizzle:  # which makes it a generic_linear
        others[-1] = [a ^ b for a, b in zip(others[-1], bases[0], strict=True)]
    return gl.DistributedLinearLayout(bases[:2], others[:5], others[5:], blocks, shape)


def nvidia(rng, rank):
    if rank == 3 or rng.random() < 0.6:
        warps = powers(rng, rank, rng.choice([1, 4, 8]))
        instruction = [1] * (rank - 2) + [rng.choice([8, 16, 16]), 8]
        return gl.NVMMADistributedLayout(
            [2, rng.randint(0, 1)], warps, instruction, cluster(rng, rank)
        )
    instruction = [16, rng.choice([8, 32, 128]), rng.choice([8, 16, 32])]
    warps = [rng.choice([4, 8]), rng.choice([1, 2])]
    return gl.NVMMADistributedLayout([3, 0], warps, instruction, cluster(rng, rank))


def mfma(rng, rank):
    flipped = rng.random() < 0.5
    shape = rng.choice([[16, 16, 16], [32, 32, 8], [64, 4, 64] if flipped else [4, 64, 64]])
    bits = rng.choice([32, 64]) if shape[0] == 16 else 32
    tiles = [1] * (rank - 2) + powers(rng, 2, rng.choice([1, 1, 4]) if shape[2] < 64 else 1)
    warps = powers(rng, rank, rng.choice([1, 4, 8]))
    steps = [[0] * rank] if rng.random() < 0.04 else []  # which no such card has
    return gl.amd.AMDMFMALayout(rng.randint(1, 4), shape, flipped, warps, bits, tiles, steps)


def wmma(rng, rank):
    version, extent, bases = rng.randint(1, 3), [1] * rank, []
    for axis in rng.choices(range(rank), k=rng.randint(1, 3)):
        bases.append([extent[a] * (a == axis) for a in range(rank)])
        extent[axis] *= 2
    split = rng.randrange(len(bases))
    shapes = {1: [[16, 16, 16]], 2: [[16, 16, 16], [16, 16, 32]]}
    shape = rng.choice(shapes.get(version, [[16, 16, 32], [16, 16, 64], [32, 16, 128]]))
    flipped = rng.random() < 0.5
    return gl.amd.AMDWMMALayout(
        version, flipped, bases[split:], bases[:split], shape, cluster(rng, rank), rank
    )


def matrix(rng, rank):
    return rng.choice([nvidia, nvidia, mfma, wmma])(rng, rank)


def operand(rng, rank):
    parent = matrix(rng, rank) if rng.random() < 0.85 else blocked(rng, rank)
    widths = [0] if isinstance(parent, gl.BlockedLayout) else [1, 2, 4, 8]
    if isinstance(parent, gl.amd.AMDWMMALayout):
        widths = {1: [16], 2: [4, 8], 3: [8, 16]}[parent.version]
    only_a = getattr(parent, "version", None) == [3, 0]
    return gl.DotOperandLayout(0 if only_a else rng.randint(0, 1), parent, rng.choice(widths))


def distributed(rng, rank):
    if rank < 3 and rng.random() < 0.25:
        return gl.SliceLayout(rng.randint(0, rank), distributed(rng, rank + 1))
    return rng.choice([blocked, linear] + [matrix, operand] * 2 * (rank > 1))(rng, rank)


def offset_bases(rng, shape):
    bases = unit_bases(shape)
    rng.shuffle(bases)
    return bases


def swizzled(rng, shape):
    order = rng.sample(range(len(shape)), len(shape))
    steps = cluster(rng, len(shape)) if np.prod(shape) > 8 else []
    return gl.SwizzledSharedLayout(*rng.choices([1, 2, 4, 8], k=3), order, steps)


def shared_linear(rng, shape):
    bases = offset_bases(rng, shape)
    if len(bases) > 1:
        bases[-1] = [a ^ b for a, b in zip(bases[-1], bases[0], strict=True)]
    blocks = [bases.pop(1)] if len(bases) > 2 and rng.random() < 0.3 else []
    blocks += [[0] * len(shape)] * (rng.random() < 0.1)
    return gl.SharedLinearLayout(bases, blocks, rng.choice([16, 128]))


def padded(rng, shape):
    pairs = [[every, rng.choice([1, 8])] for every in rng.sample([4, 16, 64], rng.randint(1, 2))]
    if rng.random() < 0.5:
        bases = offset_bases(rng, shape)
        return gl.PaddedSharedLayout(pairs, bases, grown(shape, cluster(rng, len(shape))), shape)
    return gl.PaddedSharedLayout.with_identity_for(
        pairs, shape, rng.sample(range(len(shape)), len(shape))
    )


def nvmma(rng, shape):
    rank = len(shape)
    width, bits = rng.choice([0, 0, 32, 64, 128]), rng.choice([8, 16, 32, 64])
    flipped = rank == 2 and rng.random() < 0.5
    if rank == 2 and rng.random() < 0.15:  # several boxes along both sides
        shape[:] = [512, rng.choice([512, 1024])]
    inner, outer = (0, -1) if flipped else (-1, -2)
    shape[inner], shape[outer] = max(shape[inner], width * 8 // bits, 16), max(shape[outer], 8)
    shape[rng.randrange(rank)] *= rng.choice([1, 1, 16]) if np.prod(shape) < 2**13 else 1
    fp4 = (width, bits) == (128, 8) and rng.random() < 0.5
    steps = cluster(rng, rank) if np.prod(shape) < 2**16 else []
    return gl.NVMMASharedLayout(width, bits, rank, flipped, fp4, grown(shape, steps))


def shared(rng, shape):
    shape[0] = max(shape[0], 2)  # Triton has no table for one element
    kinds = [swizzled, shared_linear, padded] + [nvmma] * 3 * (len(shape) > 1)
    return rng.choice([*kinds, partitioned] if len(shape) == 2 else kinds)(rng, shape)


def partitioned(rng, shape):
    shape[:] = [max(side, 16) for side in shape]
    counts = rng.choice([2, 4]), rng.randint(1, 2), rng.randint(0, 1)
    inner = gl.SwizzledSharedLayout(1, 1, 1, rng.choice([[1, 0], [0, 1]]))
    return gfx1250.PartitionedSharedLayout(*counts, inner)


def span(bases, shape):
    values = [0]
    for basis in bases:
        values += [value ^ int(np.ravel_multi_index(basis, shape)) for value in values]
    return np.array(values)


def linear_form(layout, shape):
    is_generic = "generic_linear" in str(type_of(layout, shape))  # which is its own bases
    return layout if is_generic else builder.to_linear_layout(layout._to_ir(builder), shape)


def type_of(layout, shape):
    attribute, half = layout._to_ir(builder), builder.get_half_ty()
    if "Shared" in type(layout).__name__:
        return builder.get_shared_mem_desc_ty(half, shape, attribute, shape)
    return builder.get_distributed_ty(half, shape, attribute)


def stored(offset_bases, block_bases, shape):
    """By CTA and element: the first offset that has it, or -1."""
    table = np.full((2 ** len(block_bases), np.prod(shape)), -1)
    for cta, start in enumerate(span(block_bases, shape)):
        elements, offsets = np.unique(start ^ span(offset_bases, shape), return_index=True)
        table[cta, elements] = offsets
    return table


def table_of(layout, shape):
    """By CTA first. Triton has no table of a padded layout, so that is by its documented rule."""
    if isinstance(layout, gl.PaddedSharedLayout):
        share = np.max([[0] * len(shape), *layout.offset_bases], axis=0) * 2
        blocks = [np.multiply(step, np.maximum(share, 1)) for step in layout.cga_layout]
        position = stored(layout.offset_bases, blocks, shape)
        padding = sum(position // every * pad for every, pad in layout.interval_padding_pairs)
        return np.where(position < 0, -1, position + padding)
    found = linear_form(layout, shape)
    if hasattr(found, "offset_bases"):
        return stored(found.offset_bases, found.block_bases, shape)
    threads = span(found.lane_bases + found.warp_bases + found.block_bases, shape)
    table = threads[:, None] ^ span(found.reg_bases, shape)
    return table.reshape(2 ** len(found.block_bases), -1, table.shape[1])


def printed_linear_layout(layout, shape):
    found = linear_form(layout, shape)
    if hasattr(found, "offset_bases"):
        bases = [("offset", found.offset_bases)]
    else:
        bases = [
            ("register", found.reg_bases),
            ("lane", found.lane_bases),
            ("warp", found.warp_bases),
        ]
    blocks = ("block", found.block_bases)
    names = [f"dim{axis}" for axis in range(len(shape))]
    return str(linear_layout.LinearLayout.from_bases([*bases, blocks], names, shape))


def ours(layout):
    if isinstance(layout, lx.Fragment):
        return layout.tv.reshape(layout.ctas, -1, layout.num_values)
    return by_cta(layout, layout.offsets)


def by_cta(layout, values):
    table = np.full((layout.ctas, layout.size), -1)
    cluster = layout.table.cluster
    for mirror in cluster.mirrors if cluster else [0]:
        homes = cluster.homes.ravel() ^ mirror if cluster else 0
        table[homes, np.arange(layout.size)] = values.ravel()
    return table


def argument_of_type(text, lanes=32, warps=1, ctas=1):
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        counts = {"num-warps": warps, "threads-per-warp": lanes, "num-ctas": ctas}
        attributes = ", ".join(f'"ttg.{name}" = {count} : i32' for name, count in counts.items())
        function = f"tt.func @f(%a: {text}) {{ tt.return }}"
        file.write(f"module attributes {{{attributes}}} {{ {function} }}")
        file.flush()
        modules.append(ir.parse_mlir_module(file.name, context))
    return modules[-1].get_function("f").args(0)


def as_triton_reads(text, layout):
    """The table that Triton gives to a type that we wrote."""
    if isinstance(layout, lx.Fragment):
        warps = len(layout.threads) // layout.warp_size // layout.ctas
        argument = argument_of_type(text, layout.warp_size, warps, layout.ctas)
        read = builder.get_gluon_layout_from_tensor(argument)
    else:
        read = builder.get_gluon_layout_from_memdesc(argument_of_type(text, ctas=layout.ctas))
    return table_of(read, list(layout.shape))


def gluon_object(code):
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        file.write(f"layout = {code}")
        file.flush()
        return runpy.run_path(file.name, {"gl": gl})["layout"]


def is_refused(source, shape):
    try:
        lx.parse(source, shape)
    except lx.LayoutError as error:
        return "Unsupported" in str(error)
    return False


def rotating_trial(rng):
    """Gluon has no such class, so Triton only prints it. The table is by its documented rule."""
    vec, per_phase, phases = rng.choices([1, 2, 4], k=3)
    order = rng.choice([[1, 0], [0, 1]])
    fields = f"vec = {vec}, perPhase = {per_phase}, maxPhase = {phases}, order = {order}"
    typed = f"!ttg.memdesc<32x32xf16, #ttg.amd_rotating_shared<{{{fields}}}>, #ttg.shared_memory>"
    text = str(argument_of_type(typed).get_type())

    def offset(row, column):
        phase = row // per_phase % phases ^ row // per_phase // phases % phases
        return row * 32 + (column // vec ^ phase) * vec + column % vec

    table = np.array([[offset(row, column) for column in range(32)] for row in range(32)])
    expected = table if order == [1, 0] else table.T
    return text, [] if np.array_equal(lx.parse(text).offsets, expected) else ["text"]


def tensor_memory(rng):
    """A layout, its element's type and bytes, and one CTA's share."""
    if rng.random() < 0.3:
        share = [2 ** rng.randint(4, 8), 2 ** rng.randint(0, 4)]
        return blackwell.TensorMemoryScalesLayout(cluster(rng, 2)), 1, share
    block = rng.choice([64, 128]), 2 ** rng.randint(1, 6)
    size = rng.choice([1, 2, 4])
    padded = size == 1 and rng.random() < 0.4
    stride = 1 if padded else rng.choice([1, 4 // size])
    paired = rng.random() < 0.3
    steps = [[1, 0], *rng.choice([[], [[0, 1]], [[2, 0]]])] if paired else cluster(rng, 2)
    share = [side * rng.choice([1, 2]) for side in block]
    return blackwell.TensorMemoryLayout(block, stride, steps, paired, padded), size, share


def in_tensor_memory(layout, shape, share, size):
    """By CTA and element: lane * 65536 + byte. Triton's bindings leave out the block bases."""
    found = builder.to_linear_layout(layout._to_ir(builder), shape)
    blocks = [np.multiply(step, share) for step in layout.cga_layout]
    position = stored(found.cols + found.rows, blocks, shape)
    lane, place = np.divmod(position, 2 ** len(found.cols))
    return np.where(position < 0, -1, lane * 65536 + place * size)


def tensor_memory_trial(rng):
    layout, size, share = tensor_memory(rng)
    shape = list(share)
    grown(shape, layout.cga_layout)
    element = {1: builder.get_int8_ty, 2: builder.get_half_ty, 4: builder.get_float_ty}[size]()
    text = str(builder.get_tensor_mem_desc_ty(element, shape, layout._to_ir(builder), shape))
    print(text, file=sys.stderr, flush=True)

    def table(read):
        within_cell = read.offsets * size % 4
        return by_cta(read, read.lanes * 65536 + read.columns * 4 + within_cell)

    sources = {"text": text, "object": layout, "repr": repr(gl.constexpr(layout))}
    answers = {route: table(lx.parse(source, shape, size)) for route, source in sources.items()}
    read = lx.parse(text)
    if read.ok:
        argument = argument_of_type(lx.write(read, "triton"), ctas=read.ctas)
        written = builder.get_gluon_layout_from_memdesc(argument)
        answers["written"] = in_tensor_memory(written, shape, share, size)
        run = gluon_object(lx.write(read, "gluon"))
        answers["written as Gluon"] = in_tensor_memory(run, shape, share, size)
    expected = in_tensor_memory(layout, shape, share, size)
    return text, [route for route, table in answers.items() if not np.array_equal(table, expected)]


def trial(rng):
    rank = rng.randint(1, 3)
    shape = [2 ** rng.randint(0, 7 if rank < 3 else 5) for _ in range(rank)]
    chance = rng.random()
    if chance < 0.02:
        return rotating_trial(rng)
    if chance > 0.88:
        return tensor_memory_trial(rng)
    if chance < 0.3:
        layout = shared(rng, shape)
    elif chance < 0.33:
        layout = linear(rng, rank, swizzle=True)
        shape = list(layout.shape)
    else:
        layout = distributed(rng, rank)
    text = str(type_of(layout, shape))
    print(text, file=sys.stderr, flush=True)
    sources = {"text": text, "object": layout, "repr": repr(gl.constexpr(layout))}
    if re.search(r"Partitioned|MFMA.*cga_layout=\[\[", repr(layout)):
        return text, [route for route, source in sources.items() if not is_refused(source, shape)]
    if not re.search("PaddedShared|fp4_padded=True", repr(layout)):
        sources["linear print"] = printed_linear_layout(layout, shape)
    expected, read = table_of(layout, shape), lx.parse(text)
    answers = {route: ours(lx.parse(source, shape)) for route, source in sources.items()}
    if np.array_equal(ours(read), expected):
        answers["written"] = as_triton_reads(lx.write(read, "triton"), read)
        answers["written as Gluon"] = table_of(gluon_object(lx.write(read, "gluon")), shape)
    return text, [route for route, table in answers.items() if not np.array_equal(table, expected)]


if __name__ == "__main__":
    seed, cases = map(int, sys.argv[1:])
    for case in range(cases):
        text, wrong = trial(random.Random(seed * 100_000 + case))
        print(json.dumps({"text": text, "wrong": wrong}), flush=True)
    os._exit(0)  # Triton's bindings complain at length of objects that are alive at exit

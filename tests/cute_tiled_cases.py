"""Seeded blocks of CuTe C++, and our answers beside those that its headers gave.

Each block names `result`. `python -m tests.oracles.record_cute_tiled` compiles them again.
"""

import json
import lzma
import random
import re
from pathlib import Path

import layout_explorer as lx

RECORDING = Path(__file__).parent / "recordings" / "cute_tiled.jsonl.xz"
BITS = {"int8_t": 8, "half_t": 16, "float": 32}
WARP_ATOMS = {
    "SM80_16x8x16_F32F16F16F32_TN": "half_t",
    "SM80_16x8x8_F16F16F16F16_TN": "half_t",
    "SM80_16x8x16_F32BF16BF16F32_TN": "half_t",
    "SM75_16x8x8_F32F16F16F32_TN": "half_t",
    "SM80_16x8x8_F32TF32TF32F32_TN": "float",
    "SM80_16x8x4_F32TF32TF32F32_TN": "float",
    "SM80_16x8x32_S32S8S8S32_TN": "int8_t",
    "SM80_16x8x16_S32U8S8S32_TN": "int8_t",
    "SM80_8x8x16_S32S8S8S32_TN": "int8_t",
    "SM89_16x8x32_F32E4M3E4M3F32_TN": "int8_t",
}
OTHER_ATOMS = [
    *("SM80_8x8x4_F64F64F64F64_TN", "SM90_16x8x8_F64F64F64F64_TN", "UniversalFMA<float>"),
    *("SM70_8x8x4_F32F16F16F32_NT", "SM70_8x8x4_F16F16F16F16_TN", "SM70_8x8x4_F32F16F16F32_TT"),
    "SM90_64x32x16_F32F16F16_SS<GMMA::Major::K, GMMA::Major::MN>",
    "SM90_64x16x16_F16F16F16_RS<GMMA::Major::K, GMMA::Major::K>",
    "SM90_64x8x8_F32TF32TF32_RS_TN<>",
    "SM90_64x64x32_F32E4M3E4M3_RS_TN<>",
    "decltype(GMMA::rs_op_selector<half_t, half_t, float, Shape<_128,_48,_64>>())",
]
MATRIX_LOADS = ["U32x4_LDSM_N", "U32x2_LDSM_N", "U32x1_LDSM_N", "U16x8_LDSM_T", "U16x4_LDSM_T"]


def shape(*sizes):
    return f"Shape<{', '.join(f'Int<{size}>' for size in sizes)}>"


def layout(sizes, by_rows):
    return f"make_layout({shape(*sizes)}{{}}, {'LayoutRight' if by_rows else 'LayoutLeft'}{{}})"


def stored(rng, element, rows, columns, by_rows):
    """A tile in shared memory, now and then padded, swizzled, staged or with a plain int."""
    kind = rng.choice(["dense", "dense", "padded", "swizzled", "named", "staged", "run time"])
    length = columns if by_rows else rows
    if kind == "named" and (length * BITS[element] % 256 or min(rows, columns) % 8):
        kind = "dense"
    pitch = f"Int<{length + 16 * (kind == 'padded')}>{{}}"
    strides = [pitch, rng.choice(["1", "_1{}"]) if kind == "run time" else "_1{}"]
    strides = ", ".join(strides if by_rows else strides[::-1])
    plain = f"make_layout({shape(rows, columns)}{{}}, make_stride({strides}))"
    named = f"GMMA::Layout_{'K' if by_rows else 'MN'}_SW32_Atom<{element}>{{}}"
    dense = layout((rows, columns), by_rows)
    text = {
        "swizzled": f"composition(Swizzle<2,4,3>{{}}, {plain})",
        "named": f"tile_to_shape({named}, {shape(rows, columns)}{{}})",
        "staged": f"tile_to_shape({dense}, {shape(rows, columns, 2)}{{}})",
    }.get(kind, plain)
    return f"auto tile = make_tensor(make_smem_ptr(({element}*)memory), {text});"


def tiled_copy(rng):
    element = rng.choice(list(BITS))
    bits = max(rng.choice([32, 64, 128]), BITS[element])
    operation = rng.choice(["UniversalCopy", "SM80_CP_ASYNC_CACHEALWAYS"])
    run = max(bits // BITS[element] * rng.choice([2, 2, 2, 2, 4, 4, 1]) // 2, 1)
    threads = rng.choice([(4, 8), (16, 2), (8, 8), (32, 4), (6, 4)])
    by_rows = rng.random() < 0.6
    values = (rng.choice([1, 1, 2]), run)[:: 1 if by_rows else -1]
    rows, columns = (t * v * rng.choice([1, 2, 3]) for t, v in zip(threads, values, strict=True))
    side = rng.choice("SD")
    return [
        f"using Atom = Copy_Atom<{operation}<uint{bits}_t>, {element}>;",
        f"auto tiled = make_tiled_copy(Atom{{}}, {layout(threads, rng.random() < 0.5)},",
        f"                             {layout(values, by_rows)});",
        stored(rng, element, rows, columns, by_rows == (rng.random() < 0.8)),
        f"auto result = tiled.get_slice({rng.randrange(24)}).partition_{side}(tile);",
        "copy(tiled, result, result);",
    ]


def tiled_mma(rng, atom, sizes=""):
    atoms = (rng.choice([1, 2, 4]), rng.choice([1, 2]), 1)
    atoms = (2, 2, 1) if "SM70" in atom or sizes else atoms
    permutation = sizes or rng.choice(["", "", ", Tile<Underscore, _128, Underscore>{}"])
    if atom in WARP_ATOMS and not sizes and rng.random() < 0.3:
        permutation = ", Tile<Underscore, Layout<Shape<_2,_4,_4>, Stride<_1,_8,_2>>, Underscore>{}"
    return (
        f"auto mma = make_tiled_mma({atom}{{}}, {layout(atoms, rng.random() < 0.4)}{permutation});"
    )


def mma_partition(rng, atom):
    operand = rng.choice("ABC")
    thread = rng.randrange(32) if "FMA" not in atom else 0
    rows, columns = {"A": (256, 64), "B": (128, 64), "C": (256, 128)}[operand]
    last = rng.choice(
        [
            f"auto result = mma.get_slice({thread}).partition_{operand}(tile);",
            f"auto result = mma.get_thread_slice({thread}).partition_{operand}(tile);",
            f"auto result = mma.get_layout{operand}_TV();",
        ]
    )
    return [tiled_mma(rng, atom), stored(rng, "half_t", rows, columns, rng.random() < 0.5), last]


def operand_copy(rng):
    atom = rng.choice([name for name, element in WARP_ATOMS.items() if element == "half_t"])
    operand = rng.choice("AB")
    load = rng.choice(MATRIX_LOADS)
    by_rows = load.endswith("N") == (rng.random() < 0.8)
    return [
        tiled_mma(rng, atom, f", Tile<_32, {rng.choice(['_32', '_32', '_16'])}, _16>{{}}"),
        stored(rng, "half_t", 64, 32, by_rows),
        f"auto tiled = make_tiled_copy_{operand}(Copy_Atom<SM75_{load}, half_t>{{}}, mma);",
        f"auto mine = tiled.get_slice({rng.randrange(128)});",
        "auto source = mine.partition_S(tile);",
        f"auto held = mma.get_slice(0).partition_fragment_{operand}(tile);",
        "auto view = mine.retile_D(held);",
        f"auto result = {rng.choice(['source', 'view'])};",
        "copy(tiled, source, view);",
    ]


def result_copy(rng):
    store = rng.choice(["SM90_U32x4_STSM_N", "SM90_U16x8_STSM_T", "UniversalCopy<uint32_t>"])
    return [
        tiled_mma(rng, "SM80_16x8x16_F16F16F16F16_TN", ", Tile<_32, _32, _16>{}"),
        stored(rng, "half_t", 64, 64, not store.endswith("T")),
        f"auto tiled = make_tiled_copy_C(Copy_Atom<{store}, half_t>{{}}, mma);",
        f"auto mine = tiled.get_slice({rng.randrange(128)});",
        "auto held = partition_fragment_C(mma, Shape<_64,_64>{});",
        "auto view = mine.retile_S(held);",
        "auto target = mine.partition_D(tile);",
        f"auto result = {rng.choice(['target', 'view'])};",
        "copy(tiled, view, target);",
    ]


def cases():
    rng = random.Random(24)
    blocks = [tiled_copy(rng) for _ in range(60)]
    blocks += [mma_partition(rng, atom) for atom in [*WARP_ATOMS, *OTHER_ATOMS] * 3]
    blocks += [operand_copy(rng) for _ in range(30)]
    blocks += [result_copy(rng) for _ in range(10)]
    return ["\n".join(lines) for lines in blocks]


def recorded():
    with lzma.open(RECORDING, "rt") as file:
        return [json.loads(line) for line in file]


def our_answer(source):
    """As it is recorded: the size of each mode and every offset, or the assertion that fails."""
    try:
        result = lx.algebra(source, name="result")
        said = " ".join(each.message for each in result.findings if each.severity == "error")
    except lx.LayoutError as error:
        said = str(error)
    if said:
        return {"refusal": (re.findall('static_assert "(.*?)"', said) or [said])[0]}
    return {"sizes": list(result.term.strided.sizes), "offsets": result.term.flat_values().tolist()}

"""Blackwell, TMA and the algebra against CuTe's headers, which TileLang ships. It needs `c++`."""

import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import layout_explorer as lx
from tests.helpers import codes


def compiler():
    packages = Path(find_spec("tilelang").origin).parents[1]
    cuda = packages / "triton/backends/nvidia/include"
    standard = next((packages / "nvidia").glob("**/cuda/std/utility")).parents[2]
    includes = [packages / "tilelang/3rdparty/cutlass/include", cuda, standard]
    return ["c++", "-std=c++17", "-w", *(f"-I{folder}" for folder in includes)]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    program = tmp_path_factory.mktemp("cute") / "print"
    source = Path(__file__).with_name("cute_headers.cpp")
    subprocess.run([*compiler(), source, "-o", program], check=True)
    output = subprocess.run([program], check=True, capture_output=True, text=True).stdout
    # Off a GPU, making a descriptor complains of its address.
    records = (part.partition("ERROR")[0].partition("\n") for part in output.split("\n@ ")[1:])
    return {name: text.strip() for name, _, text in records}


def starting(printed, start):
    return {name.removeprefix(start): text for name, text in printed.items() if start in name}


def test_every_load_and_store(printed):
    moves = {name: text for name, text in printed.items() if name.startswith("SM100_TMEM")}
    found = {lx.instruction(name).name for name in moves}
    assert found == {each.name for each in lx.instructions("tcgen05") if "mma" not in each.name}
    for name, text in moves.items():
        held = lx.instruction(name).c
        ours = np.stack(np.unravel_index(held.tv, held.shape), axis=-1)
        assert ours.ravel().tolist() == list(map(int, text.split())), name


def test_every_layout_of_an_accumulator(printed):
    accumulators = starting(printed, "accumulator ")
    assert len(accumulators) == 21
    for name, text in accumulators.items():
        variant, m, n = name.split()
        stem = "tcgen05.mma.ws.cta_group::1" if variant == "ws" else f"tcgen05.mma.{variant}"
        ours = lx.instruction(f"{stem}.kind::f16.{m}{n}k16").tensor_memory
        theirs = lx.parse(text)
        rows = ours.shape[0] // ours.ctas
        for axis in ("lanes", "columns"):
            by_cta = getattr(ours, axis).reshape(ours.ctas, rows, -1)
            assert (by_cta == getattr(theirs, axis).reshape(rows, -1, order="F")).all(), name


def test_the_algebra_as_cpp_spells_it(printed):
    expressions = starting(printed, "algebra ")
    assert len(expressions) == 14
    for source, text in expressions.items():
        ours = lx.algebra(f"A = (16,8,2):(32,4,2); T = A; {source}")
        assert ours.layout == lx.parse(text), source


def test_descriptors(printed):
    tiles = starting(printed, "descriptor ")
    assert len(tiles) == 21
    for name, text in tiles.items():
        label, value = name.split()
        ours = lx.descriptor(text, kind="tcgen05")
        assert (hex(ours.value), ours.major, ours.ok) == (f"0x{value}", label.split("_")[0], True)


def test_block_scaled_operands(printed):
    products = starting(printed, "scaled ")
    assert len(products) == 3
    for name, text in products.items():
        entry = lx.instruction(name, "sm_120a")
        m, n, k = entry.shape
        shapes = [(m, k), (n, k), (m, n), (m, k), (n, k)]
        a, b, c, of_a, of_b = map(lx.parse, text.splitlines(), shapes)
        assert (entry.a, entry.c) == (a, c)
        assert all(entry.b.owners(j, i) == b.owners(i, j) for i, j in np.ndindex(n, k))
        # CuTe gives a scale to every lane that could supply it; selector 0 is the first.
        assert all(entry.scale_a.owners(i, 0)[0] == of_a.owners(i, 0)[0] for i in range(m))
        assert all(entry.scale_b.owners(0, j)[0] == of_b.owners(j, 0)[0] for j in range(n))


def test_printouts_of_tensor_memory(printed):
    result = lx.parse_all(printed["pair"])["TiledMMA C"]
    assert (result.ctas, result.owners(128, 0)[0][0]) == (2, 1)
    load = lx.parse_all(printed["load"])["TiledCopy"]
    one_warp = lx.instruction("SM100_TMEM_LOAD_16dp256b2x").c
    assert (load.ok, len(load.threads), "tensor_memory" in codes(load)) == (True, 128, True)
    assert len(np.unique(load.tv)) == load.tv.size
    column, lane = np.divmod(load.tv[:32, : one_warp.num_values], 128)
    assert np.array_equal(lane * one_warp.shape[1] + column, one_warp.tv)
    store = lx.parse_all(printed["store"])["TiledCopy"]
    assert len(np.unique(store.tv)) == store.tv.size
    scales = lx.parse(printed["scales"])
    assert (scales.ok, int(scales.offsets[70, 32])) == (True, 6 * 16 + 2 * 4 + 1)


def test_printouts_of_tma(printed):
    alone, shared = (lx.parse(printed[name]) for name in ("tma", "multicast"))
    assert (alone.ctas, codes(alone)) == (1, ["by_cta"])
    assert (shared.ctas, codes(shared)) == (4, ["by_cta", "multicast"])
    assert [shared.owners(row, 100)[0][0] for row in (0, 7, 8, 31)] == [0, 0, 1, 3]
    assert lx.parse(printed["coordinates"]).points[3, 5].tolist() == [5, 3]

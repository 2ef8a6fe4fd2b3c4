import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import layout_explorer as lx
from tests.helpers import codes, finding

SQUARE = [[0, 1], [2, 3]]


def change(before, mesh, after, other=None):
    return lx.reshard(lx.shard((8, 8), mesh, before), lx.shard((8, 8), other or mesh, after))


@pytest.mark.parametrize(
    ("arguments", "collectives"),
    [
        (("R", [0, 1], "R"), []),
        (("R", [0, 1], "R", [1, 2]), [("Broadcast", 0, [1, 2, 0])]),
        (("R", [0, 2], "S(0)", [1, 2]), [("Scatter", 2, [1, 2])]),
        (("S(0)", [1, 2], "R", [0, 2]), [("Gather", 0, [1, 2, 0]), ("Gather", 2, [1, 2])]),
        (("S(0)", [0, 1], "R"), [("Allgather", None, [0, 1])]),
        (("S(0)", [0, 1], "R", [1, 0]), [("Gather", 1, [0, 1]), ("Gather", 0, [0, 1])]),
        (("S(0)", [1, 2], "S(0)", [1, 0]), [("SendRecv", 1, [1, 1]), ("SendRecv", 2, [2, 0])]),
        (("S(0)", [0, 1], "S(1)"), [("AllToAll", None, [0, 1])]),
        (("P", [0, 1], "S(0)"), [("ReduceScatter", None, [0, 1])]),
        (("P", [0, 1], "R", [2]), [("Reduce", 2, [0, 1, 2])]),
        (
            ("S(0), P", SQUARE, "S(0), R"),
            [("Allreduce", None, [0, 1]), ("Allreduce", None, [2, 3])],
        ),
    ],
)
def test_nvfusers_choice(arguments, collectives):
    result = change(*arguments)
    assert (result.collectives, result.ok) == (collectives, True)


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        (("R", [0], "S(0)", [1, 2]), "a device that is in both meshes"),
        (("S(0)", [0, 1], "S(1)", [1, 0]), "AllToAll needs the same mesh"),
        (("S(0)", [0, 1], "S(0)", [0, 1, 2, 3]), "equal size"),
        (("R, R", SQUARE, "R, S(0)"), "Scatter needs a 1-D mesh"),
        (("S(0), S(1)", SQUARE, "R, R"), "only one mesh axis"),
    ],
)
def test_refusals_still_show_what_must_move(arguments, rule):
    result = change(*arguments)
    assert rule in finding(result, "nvfuser_refuses").message
    assert result.collectives == []
    assert result.transfers or result.kept


def test_a_refusal_gives_tensor_role_mesh_rank_and_rule():
    result = lx.reshard(
        lx.shard((4,), SQUARE, ["R", "R"], "weights"), lx.shard((4,), [4, 5], ["R"])
    )
    message = finding(result, "nvfuser_refuses").message
    assert "Broadcast needs a 1-D mesh (rank 1) for its input" in message
    assert "The input (sender), weights, is R, R on mesh [[0, 1], [2, 3]], of rank 2." in message
    assert result.moved == 8


@pytest.mark.parametrize(
    ("length", "sizes"), [(10, [3, 3, 3, 1]), (9, [3, 3, 3, 0]), (5, [2, 2, 1, 0])]
)
def test_uneven_shards_follow_torch_chunk(length, sizes):
    sharding = lx.shard((length,), [0, 1, 2, 3], ["S(0)"])
    assert [len(region[0]) for region in sharding.regions.values()] == sizes
    assert codes(sharding) == ["uneven", "empty_shard"][: 1 + (0 in sizes)]


def test_owners_and_spellings():
    assert lx.shard((4, 4), [[3, 1], [2, 0]], "(Replicate(), Shard(dim=-1))").owners(0, 3) == [0, 1]
    assert "4096" in repr(lx.shard((8192, 8192), "2x2", ["s0", "S(1)"]))


@pytest.mark.parametrize(
    ("mesh", "placements", "message"),
    [
        ([0, 0], "R", "distinct"),
        ([[0], [1, 2]], "R", "differ"),
        (SQUARE, "R", "2 axes"),
        ([0], "S(2)", "does not have"),
        ([0], "Q", "R, S"),
    ],
)
def test_bad_input(mesh, placements, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.shard((4, 4), mesh, placements)


@st.composite
def shardings(draw, shape, mesh=None):
    if mesh is None:
        sizes = draw(
            st.lists(st.integers(1, 3), min_size=1, max_size=3).filter(lambda s: math.prod(s) < 13)
        )
        mesh = np.reshape(draw(st.permutations(range(12)))[: math.prod(sizes)], sizes)
    return lx.shard(
        shape, mesh, [draw(st.sampled_from(["R", "S(0)", "S(1)", "P"])) for _ in mesh.shape]
    )


def parts_of(sharding):
    """For each device, which summand it holds."""
    axes = [n for n, placement in enumerate(sharding.placements) if placement == "P"]
    return {int(device): tuple(at[n] for n in axes) for at, device in np.ndenumerate(sharding.mesh)}


def holds(sharding, device):
    rows, columns = sharding.shape
    return np.array(
        [[device in sharding.owners(i, j) for j in range(columns)] for i in range(rows)]
    )


@settings(max_examples=100)
@given(st.tuples(st.integers(1, 6), st.integers(1, 4)), st.booleans(), st.data())
def test_carrying_out_the_transfers_gives_the_target_sharding(shape, same_mesh, data):
    a = data.draw(shardings(shape))
    b = data.draw(shardings(shape, a.mesh if same_mesh else None))
    rng = np.random.default_rng(0)
    summands = {part: rng.integers(1, 1000, shape) for part in parts_of(a).values()}
    before = {d: np.where(holds(a, d), summands[part], np.nan) for d, part in parts_of(a).items()}
    after = {device: np.zeros(shape) for device in parts_of(b)}
    result = lx.reshard(a, b)
    for source, target, region in result.transfers + result.kept:
        after[target][np.ix_(*region)] += before[source][np.ix_(*region)]
    for point in np.ndindex(shape):
        copies = {(parts_of(b)[device], after[device][point]) for device in b.owners(*point)}
        assert len(copies) == len(set(parts_of(b).values()))
        assert sum(value for _, value in copies) == sum(summands.values())[point]
    assert not any(after[device][~holds(b, device)].any() for device in after)
    assert "must move" in repr(result)

"""Layouts over several CTAs. Triton's own tables are compared in test_triton_oracle.py."""

import pytest

import layout_explorer as lx
from tests import texts
from tests.helpers import codes, finding


def blocked(cluster, shape="16x64"):
    fields = (
        "sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]"
    )
    return f"tensor<{shape}xf32, #ttg.blocked<{{{fields}{cluster}}}>>"


def shared(cluster):
    fields = "vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]"
    return (
        f"!ttg.memdesc<16x64xf32, #ttg.swizzled_shared<{{{fields}{cluster}}}>, #ttg.shared_memory>"
    )


def split(*steps):
    return f", CGALayout = {list(steps)}"


QUARTERS = split([0, 1], [1, 0])


def test_threads_are_numbered_through_the_cluster():
    fragment = lx.parse(blocked(QUARTERS))
    assert (fragment.ctas, fragment.threads) == (4, range(512))
    assert fragment.owners(13, 40) == [(3 * 128 + 32 + 8, 1)]


def test_the_older_fields_mean_the_same():
    older = ", CTAsPerCGA = [2, 4], CTASplitNum = [2, 2], CTAOrder = [1, 0]"
    assert lx.parse(blocked(older)) == lx.parse(blocked(split([0, 1], [0, 0], [1, 0])))


def test_a_shared_layout_has_offsets_within_each_cta():
    memory = lx.parse(shared(split([0, 0], [1, 0])))
    assert (memory.ctas, memory.holders(9, 3), memory.offsets[9, 3]) == (4, [2, 3], 67)
    assert memory.findings == ()
    assert memory != lx.MemoryLayout.from_offsets(memory.offsets)


@pytest.mark.parametrize(
    ("cluster", "cause"),
    [
        (split([1, 1]), "one dimension only"),
        (split([2, 0]), "1, 2, 4"),
        (split(*[[0, 0]] * 9), "256 CTAs"),
        (", CTAsPerCGA = [2, 1], CTASplitNum = [4, 1], CTAOrder = [1, 0]", "must not exceed"),
        (split([1, 0]) + ", CTAsPerCGA = [2, 1], CTASplitNum = [2, 1], CTAOrder = [1, 0]", "two"),
    ],
)
def test_an_impossible_cluster_is_refused(cluster, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.parse(blocked(cluster))


@pytest.mark.parametrize("text", [blocked(QUARTERS), shared(QUARTERS), shared(split([0, 0]))])
def test_only_tritons_notations_can_write_a_cluster(text):
    layout = lx.parse(text)
    assert lx.write(layout, "triton") == text
    assert lx.parse(lx.write(layout, "gluon")).ctas == layout.ctas
    for notation in ("cute", "tilelang"):
        with pytest.raises(lx.LayoutError, match="CTAs"):
            lx.write(layout, notation)


def test_a_change_of_cta_is_a_level_beyond_the_warp():
    result = lx.compare(blocked(split([1, 0])), blocked(split([0, 1])))
    assert (result.verdict, result.counts["other_cta"]) == ("distributed_shared_memory", 512)
    assert "CTA 0, thread 0, slot 1 against CTA 1" in finding(result, "layouts_differ").message
    assert lx.compare(blocked(split([0, 0])), blocked(split([1, 0]))).counts["other_cta"] == 0


def test_one_cta_keeps_its_four_counts():
    counts = lx.compare(texts.MMA_TRITON, texts.MMA_TRITON).counts
    assert counts == {"same": 128, "other_slot": 0, "other_lane": 0, "other_warp": 0}


def test_equal_thread_numbers_in_other_ctas_are_not_the_same_threads():
    one, two = (lx.Fragment(64, "i", ctas=ctas) for ctas in (1, 2))
    result = lx.compare(one, two)
    assert (result.counts["same"], result.counts["other_cta"]) == (32, 32)
    assert "cluster_size" in codes(result)


def test_memories_are_compared_by_cta_too():
    assert lx.compare(shared(split([1, 0])), shared(split([0, 1]))).counts["other_cta"] == 512
    assert lx.compare(shared(split([0, 0])), shared(split([1, 0]))).counts["other_cta"] == 0


def test_banks_are_counted_for_one_ctas_share():
    result = lx.bank_conflicts(blocked(QUARTERS), shared(QUARTERS), op="ld.b32")
    assert (result.memory.shape, result.wavefronts, codes(result)) == ((8, 32), 8, ["one_cta"])
    with pytest.raises(lx.LayoutError, match="distributed shared memory"):
        lx.bank_conflicts(blocked(split([1, 0])), shared(split([0, 1])))


def test_a_cluster_takes_no_more_threads():
    fragment = lx.parse(blocked(QUARTERS))
    assert fragment.repeat([2, 1]).ctas == 4
    with pytest.raises(lx.LayoutError, match="no CTA"):
        fragment.replicate(2)
    with pytest.raises(lx.LayoutError, match="3 equal CTAs"):
        lx.Fragment(64, "i", ctas=3)

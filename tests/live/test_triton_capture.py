"""Triton as its users call it, with no GPU. PyTorch gives the results that are expected."""

import json
import runpy
from pathlib import Path

import pytest
import torch
import triton
from triton.runtime.jit import JITFunction

import layout_explorer as lx
from layout_explorer.kernels.capturing import recorder
from layout_explorer.kernels.front_ends.ptx import batches, snapshots
from tests.helpers import codes
from tests.live import triton_kernels as kernels
from tests.test_cli import run

SOURCE = Path(kernels.__file__).read_text().splitlines()
pytestmark = pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE, 1) if line.endswith(f"# {comment}"))


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def fixes_of(launch):
    with lx.capture() as launches:
        launch()
    return launches[0].fixes


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_results_land_in_the_tensors_and_the_next_launch_sees_them(dtype):
    x = random(3008, dtype=dtype)
    with lx.capture() as launches:
        thrice = kernels.add(kernels.add(x, x), x)
    assert torch.equal(thrice, x + x + x)
    assert [report.sectors for report in launches] == [3 * 3008 * x.element_size() // 32] * 2
    assert (launches.complete, launches[0].grid, launches[0].name) == (
        True,
        (3, 1, 1),
        "add_kernel",
    )


def test_a_missing_mask_is_out_of_bounds_at_its_own_line():
    with lx.capture() as launches:
        kernels.add(random(1000), random(1000), MASKS=False)
    assert [(x.code, x.lines) for x in launches[0].hazards] == [
        ("out_of_bounds", (line_of("unguarded"),))
    ]
    with pytest.raises(lx.LayoutError, match=r"add_kernel: .*x\[1000\]"):
        launches.assert_ok()


def test_autograd_forward_and_backward_and_a_reductions_cost():
    x, theirs = (random(6, 600).requires_grad_() for _ in range(2))
    with lx.capture() as launches:
        kernels.Softmax.apply(x).square().sum().backward()
    theirs.softmax(1).square().sum().backward()
    assert torch.allclose(x.grad, theirs.grad, atol=1e-7)
    forward, _ = launches
    reducing = [row for row in forward.rows if row.line == line_of("reduces")]
    assert {(row.purpose, bool(row.wavefronts)) for row in reducing} == {("a reduction", True)}
    assert {row.place for row in reducing} == {f"triton_kernels.py:{line_of('reduces')}"}
    assert launches.complete


def test_a_conversion_has_its_cost_beside_its_two_layouts():
    x = random(64, 64)
    report = lx.inspect_kernel(kernels.transpose_kernel, [x, 0 * x, 64, 32], grid=(2, 2))
    assert (report.outputs["out"] == x.T.numpy()).all()
    moves = [row for row in report.rows if row.purpose == "a conversion"]
    assert {(row.line, row.result.verdict) for row in moves} == {
        (line_of("converts"), "shared_memory")
    }
    assert sum(row.ideal for row in moves) == 2 * 64 * 64 // 32
    assert report.resources.shared_bytes >= 4096
    reopened = lx.explore(state=json.loads(json.dumps(lx.explore(report).state))).result
    assert [repr(row) for row in reopened.rows] == [repr(row) for row in report.rows]


@pytest.mark.parametrize("arch", ["sm80", "sm90"])
def test_an_autotuned_kernel_takes_the_first_configuration_that_fits(arch):
    a = random(128, 128, dtype=torch.float16)
    with lx.capture(arch) as launches:
        product = kernels.matmul(a, a)
    assert torch.allclose(product.float(), a.float() @ a.float(), atol=0.05)
    too_large, small, large = launches[0].configurations.reports.values()
    assert "shared memory" in too_large
    stored = 128 * 128 * 2 // 32
    assert (small.sectors, large.sectors) == (stored * (1 + 2 * 4), stored * (1 + 2 * 2))
    assert "TILE=64, DEPTH=32" in str(launches[0].configurations)
    assert kernels.matmul_kernel.cache == {}


@pytest.mark.parametrize("arch", ["sm80", "sm90"])
def test_tensor_descriptors(arch):
    x = random(48, 48)
    with lx.capture(arch) as launches:
        assert torch.equal(kernels.doubled(x), 2 * x)
    assert (launches[0].hazards, launches.complete) == ((), arch == "sm80")


def test_paged_attention():
    q, keys, values = random(3, 32), random(8, 16, 32), random(8, 16, 32).flip(0)
    pages, lengths = torch.tensor([[5, 2, 7], [0, 0, 0], [3, 6, 0]]), torch.tensor([40, 7, 32])
    with lx.capture() as launches:
        result = kernels.paged_attention(q, keys, values, pages, lengths)
    for n, length in enumerate(lengths):
        k, v = (each[pages[n]].flatten(0, 1)[:length] for each in (keys, values))
        assert torch.allclose(result[n], (k @ q[n]).softmax(0) @ v, atol=1e-5)
    (of_keys,) = [row for row in launches[0].rows if row.buffer == "keys"]
    assert (of_keys.sectors, launches.complete, launches.ok) == ((40 + 7 + 32) * 4, True, True)


def test_a_mixture_of_experts():
    x, weights = random(40, 32, dtype=torch.float16), random(3, 32, 32, dtype=torch.float16)
    chosen = random(40, 3).topk(2).indices
    with lx.capture() as launches:
        result = kernels.mixture_of_experts(x, weights, chosen)
    wanted = torch.einsum("ti,tkij->tj", x.float(), weights.float()[chosen])
    assert torch.allclose(result, wanted, atol=1e-4)
    assert (launches[0].hazards, launches.complete) == ((), True)


def test_sequences_of_variable_length():
    x, starts = random(900), torch.tensor([0, 3, 3, 610, 900], dtype=torch.int32)
    with lx.capture() as launches:
        result = kernels.running_sums(x, starts)
    assert torch.allclose(
        result, torch.cat([x.cumsum(0) for x in x.split([3, 607, 290])]), atol=1e-4
    )
    assert {row.line for row in launches[0].rows if row.purpose == "a scan"} == {line_of("scans")}


def test_what_is_unknown_is_said_loudly_and_stays_unknown():
    places, out = torch.zeros(128, dtype=torch.int32), torch.zeros(128)
    with lx.capture() as launches, pytest.warns(UserWarning, match="NaN") as caught:
        kernels.clocked_kernel[(1,)](places)
        kernels.gather_kernel[(1,)](torch.arange(128.0), places.clone(), out)
    assert "%clock" in str(caught[0].message)
    assert (out[:64].tolist(), out[64:].isnan().all()) == (list(range(64)), True)
    assert ("not_counted" in codes(launches[1]), launches.complete) == (True, False)


@pytest.mark.parametrize("arch", ["gfx942", "sm100"])
def test_other_cards_get_their_results_and_a_reading_of_the_ir(arch):
    x = random(1024)
    with lx.capture(arch) as launches:
        assert torch.equal(kernels.add(x, x), 2 * x)
    assert (launches[0].arch, "not_run" in codes(launches), launches.complete) == (
        arch,
        True,
        False,
    )


def test_leaving_by_an_exception_restores_triton():
    before = JITFunction.run, dict(vars(triton.runtime.driver))
    with pytest.raises(ZeroDivisionError), lx.capture():
        kernels.add(random(8), random(8)) / (1 // 0)
    assert (JITFunction.run, vars(triton.runtime.driver)) == before


def test_interleaved_pairs_are_moved_together_and_the_gain_is_found_by_line():
    x = random(4096)
    with lx.capture() as launches:
        kernels.rotate_kernel[(4,)](x, 0 * x, 2048, 512)
    fix = launches[0].fixes[0]
    assert "even, odd = tl.split(tl.load(" in fix.source
    changes = lx.compare(launches[0], fix.after)
    assert changes.sectors == (launches[0].sectors, 1024)
    assert [row.lines[1] is None for row in changes.rows].count(True) == 2


def test_a_stride_becomes_a_constant_and_a_table_gets_its_hint():
    x = random(8, 1032, dtype=torch.float16)
    fix = fixes_of(lambda: kernels.rows_kernel[(8,)](x, 0 * x, 1032, 1024))[0]
    assert fix.edits[0].text == "def rows_kernel(x, out, pitch: tl.constexpr, BLOCK: tl.constexpr):"
    assert {row.width for row in fix.after.rows} == {16}
    starts = torch.tensor([8, 1032, 4096], dtype=torch.int32)
    fix = fixes_of(lambda: kernels.segments_kernel[(3,)](x, starts, 0 * x, 1024))[0]
    assert "tl.multiple_of(tl.load(starts + tl.program_id(0)), 8)" in fix.edits[0].text


def test_a_block_that_is_too_small_for_its_warps():
    x = random(4096, dtype=torch.float16)
    settings = {fix.settings for fix in fixes_of(lambda: kernels.add(x, x, BLOCK=128))}
    assert settings == {"num_warps=1", "BLOCK=1024"}


def test_the_command_captures_a_script(tmp_path):
    script = tmp_path / "step.py"
    script.write_text(
        "import torch\nfrom tests.live.triton_kernels import add\n"
        "print('hello')\nadd(torch.ones(64), torch.ones(64))\n"
        "add(torch.ones(4096), torch.ones(4096))"
    )
    done = run(f"kernel --run {script}")
    assert (done.exit_code, "hello" in done.stdout) == (0, False)
    assert done.stdout.splitlines()[5].split()[:8] == [
        "1",
        "add_kernel",
        "4",
        "48",
        "KB",
        "48",
        "KB",
        "1×",
    ]
    script.write_text("x = 1")
    assert run(f"kernel --run {script}").exit_code == 2


@pytest.mark.parametrize(("by", "found"), [(0, []), (1, ["race"])])
def test_spare_threads_that_load_a_tile_again_make_no_race(by, found):
    report = lx.inspect_kernel(kernels.shift_kernel, [random(65), by, 64], grid=1)
    assert [hazard.code for hazard in report.hazards] == found


def test_gluon_gets_its_swizzle_in_its_own_words():
    x, out = random(64, 64), torch.zeros(64, 64)
    fix = fixes_of(lambda: kernels.staged_transpose_kernel[(2, 2)](x, out, 64, 32))[0]
    assert torch.equal(out, x.T)
    assert fix.edits[0].text.endswith("gl.SwizzledSharedLayout(1, 1, 32, [1, 0])")
    assert fix.after.wavefronts == 2 * 64 * 64 // 32


def test_a_library_may_ask_about_the_card_only_inside_the_block():
    asked = torch.cuda.get_device_capability
    with lx.capture("sm86"):
        assert (torch.cuda.get_device_capability(), torch.cuda.is_available()) == ((8, 6), False)
    assert torch.cuda.get_device_capability is asked


def test_a_large_launch_is_sampled_and_its_results_are_unknown(monkeypatch):
    for module in (batches, snapshots):
        monkeypatch.setattr(module, "MOST_WRITTEN_BYTES", 4096)
    x = random(128, 1024)
    with lx.capture() as launches, pytest.warns(UserWarning, match="estimates"):
        result = kernels.Softmax.apply(x)
    assert (result.isnan().all(), x.isnan().any()) == (True, False)
    assert (launches[0].sectors, launches.complete) == (2 * 128 * 1024 // 8, False)
    assert "x" not in launches[0].outputs


def test_a_store_is_not_moved_past_a_new_value_even_if_the_data_hides_it():
    x = random(1024)
    fixes = fixes_of(lambda: kernels.overwritten_kernel[(1,)](x, torch.zeros(2048), 1.0, 1024))
    assert [edit for fix in fixes for edit in fix.edits if "join" in edit.text] == []


def test_blocks_take_turns_at_a_lock():
    x, total = random(6, 256), torch.zeros(256)
    lock, visits = torch.zeros(2, 1, dtype=torch.int32)
    with lx.capture() as launches:
        kernels.locked_sum_kernel[(6,)](x, total, lock, visits)
    assert torch.allclose(total, x.sum(0), atol=1e-5)
    assert (visits.item(), launches[0].hazards) == (6, ())


def test_a_configurations_hook_changes_the_tensors_only_for_a_launch():
    x, total = torch.ones(1024), torch.tensor([7.0])
    grid = lambda meta: (1024 // meta["BLOCK"],)  # noqa: E731
    report = lx.inspect_kernel(kernels.total_kernel, [x, total], grid=grid)
    assert (report.outputs["total"][0], total.item()) == (1024, 7)
    with lx.capture() as launches:
        kernels.total_kernel[grid](x, total)
    assert (len(launches[0].configurations.reports), total.item()) == (2, 1024)


def test_a_single_element_becomes_fp8():
    x, out = random(128), torch.zeros(128, dtype=torch.float8_e4m3fn)
    with lx.capture():
        kernels.rows_kernel[(1,)](x, out, 128, 128)
    assert torch.equal(out.float(), x.to(out.dtype).float())


def test_a_table_of_pointers_is_no_fault_and_a_failed_assertion_leaves_no_results():
    out = torch.zeros(128)
    with lx.capture() as launches:
        with pytest.warns(UserWarning, match="a pointer that is not an argument"):
            kernels.tabled_kernel[(1,)](torch.tensor([out.data_ptr()]))
        with pytest.warns(UserWarning, match="positive"):
            kernels.positive_kernel[(1,)](torch.arange(128.0), out)
    assert (launches[0].ok, launches[0].complete, out.isnan().all()) == (True, False, True)


def test_a_capture_inside_another_and_the_heaviest_launch_in_the_explorer():
    with lx.capture() as outer:
        kernels.add(random(64), random(64))
        with lx.capture("sm80") as inner:
            kernels.add(random(2048), random(2048))
    assert ([report.arch for report in outer], list(inner)) == (["sm90", "sm80"], [outer[1]])
    assert lx.explore(outer).result.grid == (2, 1, 1)


def test_a_kernel_from_tritons_cache_is_listed_from_its_own_file(tmp_path):
    for name in ("first.py", "second.py"):
        (tmp_path / name).write_text("\n".join(SOURCE))
        with lx.capture() as launches:
            runpy.run_path(str(tmp_path / name))["add"](random(64), random(64))
        (tmp_path / name).unlink()
        assert "unguarded" in launches[0].trace.sources[name][line_of("unguarded")]


def test_only_the_last_launch_keeps_its_outputs_when_memory_is_short(monkeypatch):
    monkeypatch.setattr(recorder, "MOST_KEPT_BYTES", 1)
    x = random(1000)
    with lx.capture() as launches:
        thrice = kernels.add(kernels.add(x, x), x)
    first, last = launches
    assert [*first.outputs] == []
    assert (last.outputs["out"] == thrice.numpy()).all()

"""Our answers against what an H100 returned.

The recording is the output of `layout-explorer verify --seed 2026 --json`.
"""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import layout_explorer as lx
from layout_explorer.cli import verify as verify_verb
from layout_explorer.cli.main import main
from layout_explorer.probes.instructions import check_of, with_slots_swapped
from layout_explorer.probes.verify import all_checks

RECORDING = json.loads((Path(__file__).parent / "recordings" / "h100.json").read_text())
OBSERVED, SEED = RECORDING["observed"], RECORDING["seed"]


def test_every_check_agrees_with_the_recording():
    assert [c.name for c in all_checks(SEED) if not c.agrees(OBSERVED[c.name])] == []


def test_an_entry_claims_hardware_only_if_it_is_in_the_recording():
    entries = lx.instructions()
    assert [e.name for e in entries if ("hardware" in e.evidence) != (e.name in OBSERVED)] == []


def test_a_wrong_layout_of_any_operand_fails():
    entry = lx.instruction("m16n8k16.row.col.f32.bf16")
    wrong = [check_of(with_slots_swapped(entry, operand), SEED) for operand in range(3)]
    assert [check.agrees(OBSERVED[entry.name]) for check in wrong] == [False] * 3


def test_with_no_gpu_verify_says_so_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    result = CliRunner().invoke(main, ["verify"])
    assert (result.exit_code, result.output.count("\n")) == (2, 1)
    assert "No GPU" in result.output


class CardThatDoesNothing:
    name, compiler = "a card", "none"

    def supports(self, check):
        return check.since < 90

    def compile(self, source):
        return b""

    def launcher(self, binary):
        return lambda block, *arrays: arrays


@pytest.mark.native
def test_a_disagreement_is_reported(monkeypatch):
    monkeypatch.setattr(verify_verb, "Device", CardThatDoesNothing)
    result = CliRunner().invoke(main, ["verify", "--only", "matrix.sync"])
    assert result.exit_code == 1
    assert "DISAGREES: ldmatrix.sync.aligned.m8n8.x1" in result.output
    assert "6 not run: needs sm_90" in result.output

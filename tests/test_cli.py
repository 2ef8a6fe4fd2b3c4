import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from layout_explorer.cli.main import main

MMA = '--shape 16x8 --thread "i % 8 * 4 + j // 2"'


def run(line, stdin=None):
    return CliRunner().invoke(main, shlex.split(line), input=stdin, catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        (f"show {MMA}", 0, "T6   (1,4)  (1,5)  (9,4)   (9,5)"),
        ("show --shape 8 --threads 128 --replicate 16", 0, "T3, T11 … ×16"),
        (f"check {MMA}", 0, "no faults"),
        (f"check {MMA} --slot j%2 --name C", 1, "both C[0, 0] and C[8, 0]"),
        (f"check {MMA} --threads 16", 1, "threads are 0 to 15"),
        (f"check {MMA} --slot j/2", 2, "Use //"),
        (f"check {MMA} --vector 2", 2, "cannot join"),
        (f"show {MMA} -o a.doc", 2, "End it in"),
        (f"show {MMA} --highlight x", 2, "9,5"),
        ("check", 2, "--shape"),
        ("elect --block 256 --extent 128", 0, "2 elected"),
        ("elect --block 32,4", 1, "threadIdx.x alone"),
        ("elect --block 32 --extent -1", 2, "at least 0"),
    ],
)
def test_exit_status_and_message(line, status, words):
    result = run(line)
    assert result.exit_code == status
    assert " ".join(words.split()) in " ".join(result.output.split())


def test_json_stays_clean_beside_a_file(tmp_path):
    report = json.loads(run(f"show {MMA} --slot j%2 --json -o {tmp_path}/a.svg").stdout)
    assert (report["ok"], report["tv"][1]) == (False, [2, 3])
    assert report["findings"][0]["cells"] == [[0, 0], [8, 0]]
    assert (tmp_path / "a.svg").exists()


def test_a_table_from_standard_input():
    result = run("elect --block 4 --table - --json", "lane\n0\n1\n2\n2\n")
    assert (result.exit_code, json.loads(result.stdout)["mismatches"]) == (1, [3])


def test_the_command_line_does_not_import_the_widgets():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "layout_explorer",
        "check",
        *shlex.split(MMA),
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imported
    assert not any(name in imported for name in ("widget", "matplotlib", "bokeh"))

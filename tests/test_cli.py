import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import layout_explorer as lx
from layout_explorer.cli.main import main
from tests import texts
from tests.kernels import ir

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


@pytest.mark.native
def test_json_stays_clean_beside_a_file(tmp_path):
    report = json.loads(run(f"show {MMA} --slot j%2 --json -o {tmp_path}/a.svg").stdout)
    assert (report["ok"], report["tv"][1]) == (False, [2, 3])
    assert report["findings"][0]["cells"] == [[0, 0], [8, 0]]
    assert (tmp_path / "a.svg").exists()


def test_a_table_from_standard_input():
    result = run("elect --block 4 --table - --json", "lane\n0\n1\n2\n2\n")
    assert (result.exit_code, json.loads(result.stdout)["mismatches"]) == (1, [3])


@pytest.mark.native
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


def test_sources_are_text_files_or_standard_input(tmp_path):
    (tmp_path / "k.ttgir").write_text(texts.DUMP)
    assert "(9,5)" in run(f"show {tmp_path}/k.ttgir --pick '#mma 16x8'").output
    assert run(f"check {tmp_path}/k.ttgir --pick '#mma 16x8'").exit_code == 0
    unpicked = run(f"show {tmp_path}/k.ttgir")
    assert (unpicked.exit_code, "#shared 16x64" in unpicked.output) == (2, True)
    assert run("check '(4,8):(0,1)'").exit_code == 1
    assert "no file" in run("check missing.txt").output
    conflict = run("compare -", texts.ATTENTION_CONFLICT)
    assert (conflict.exit_code, "6,144" in conflict.output) == (1, True)
    assert run(f"compare '{texts.MMA_CUTE}' - --shape 16x8", texts.MMA_TRITON).exit_code == 0


@pytest.mark.parametrize(
    ("text", "status", "unread"),
    [
        ("a: (4,8):(8,1)\nb: (4,8):(8,1,1)", 2, ["b"]),
        ("a: (4,8):(0,1)\nb: (4,8):(8,1,1)", 1, ["b"]),
        (texts.DUMP, 2, ["#tmem 64x64"]),
        ("a: (4,8):(8,1)\nb: T.Layout((4,), 'i // (i - i)')", 2, ["b"]),
        ("a: (4,8):(8,1)\n// b: (4,8):(0,1)", 0, []),
    ],
    ids=["syntax", "and a fault", "unsupported", "fails when built", "commented out"],
)
def test_check_admits_what_it_did_not_read(text, status, unread):
    result = run("check - --json", text)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["ok"], list(report["unread"])) == (status, not status, unread)
    assert report["summary"].startswith("1 layout could not be read") == bool(unread)


def test_a_piped_error_never_passes():
    for verb in ("check", "compare", "loop"):
        for error in (texts.SPLIT_ROWS_ERROR, texts.TWO_INDICES_ERROR, texts.DIAGONAL_ERROR):
            result = run(f"{verb} -", error)
            assert (result.exit_code != 0, "no faults" in result.output) == (True, False)


def test_a_loop_takes_names_and_a_listing():
    listing = f"acc [local.fragment float32 [16, 8]]: {texts.MMA_TILELANG}"
    line = f"loop - --layouts '{listing}' --let m=16 --let n=m//2 --json"
    report = json.loads(run(line, "for i, j in T.Parallel(m, n): acc[i, j] = 0").stdout)
    assert (report["summary"], report["iteration_threads"][77]) == (
        "128 iterations: no faults in acc",
        [6],
    )


def test_a_source_is_never_overwritten(tmp_path):
    source = tmp_path / "tile.txt"
    source.write_text("(4,8):(8,1)")
    (tmp_path / "link.txt").symlink_to(source)
    result = run(f"show {source} -o {tmp_path}/link.txt")
    assert (result.exit_code, "own input" in result.output) == (2, True)
    assert source.read_text() == "(4,8):(8,1)"


def test_files_are_told_from_text():
    assert "no file" in run("check 'dump (1).txt'").output
    assert run("gather '32.0 0.0' --source 1x16 --destination 1x16").exit_code == 0


def in_a_process(stdout, **environment):
    command = [sys.executable, "-m", "layout_explorer", "show", *shlex.split(MMA)]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment
    )


@pytest.mark.native
def test_a_narrow_code_page_still_gets_the_grid():
    done = in_a_process(subprocess.PIPE, PYTHONIOENCODING="cp1252")
    assert (done.returncode, b"T6" in done.stdout) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_no_fault():
    with Path("/dev/full").open("w") as full:
        done = in_a_process(full)
    assert done.returncode == 2
    assert done.stderr == b"Error: cannot write the output: No space left on device.\n"


def test_convert():
    assert (
        run("convert - --to cute", texts.MMA_TILELANG).stdout == "((4,8),(2,2)):((32,1),(16,8))\n"
    )
    assert run("convert '(3,8):(8,1)' --to triton").exit_code == 1


def test_banks():
    conflicted = run("banks --shape 64x64 --element-bytes 2 --store rows --load ldmatrix")
    assert (conflicted.exit_code, "C: i * 64 + (j ^ i % 8 * 8)" in conflicted.output) == (1, True)
    assert run("banks '(32,32):(33,1)' --element-bytes 4 --load columns").exit_code == 0
    own = f"banks '(16,8):(8,1)' --element-bytes 2 --load '{texts.MMA_CUTE}'"
    assert (
        json.loads(run(f"{own} --load-op ldmatrix --json").stdout)["accesses"][0]["op"]
        == "ldmatrix.x2"
    )


def test_catalogue_names():
    assert "32 found" in run("instructions 'wgmma tf32'").output
    assert json.loads(run("instruction m16n8k8.row.col.f16 --json").stdout)["b"][1] == [16, 24]
    assert run(f"compare m16n8k8.row.col.f16:C '{texts.MMA_TILELANG}'").exit_code == 0


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        (
            "loop 'for i in T.Parallel(9): A[i] = 0' -f 'A=Fragment((8,), \"i\")' --threads 8",
            1,
            "A[8]",
        ),
        ("gather '32 0' --source 1x16 --destination 1x16 --json", 0, "[[8, 9,"),
        ("gather '8 0' --source 1x16 --destination 1x16", 1, "element indices"),
        ("reshard --shape 8x8 --mesh 0,1 --from 'S(0)' --to R --json", 0, "Allgather"),
        ("reshard --shape 8 --mesh 2x2 --from R,R --to-mesh 4,5 --to R", 1, "1-D mesh"),
        ("compare '(4,2):(2,1)' '(2,4):(4,1)'", 1, "transpose"),
    ],
)
def test_the_other_questions(line, status, words):
    result = run(line)
    assert (result.exit_code, words in result.output) == (status, True)


def test_an_error_beside_a_sound_layout_fails_the_check():
    error = "Problematic loop AST:\n for i in T.parallel(64):\n    acc[i, i] = 0\n"
    result = run("check -", f"(4,8):(8,1)\n{error}")
    assert (result.exit_code, "walks a diagonal" in result.output) == (1, True)


def test_a_source_is_kept_however_its_path_is_spelt(tmp_path):
    source = tmp_path / "in.txt"
    source.write_text("(4,8):(8,1)")
    assert run(f"show {source} -o {tmp_path}/absent/../in.txt").exit_code == 2
    assert source.read_text() == "(4,8):(8,1)"


@pytest.mark.parametrize(
    ("options", "text", "status", "words"),
    [
        ("kernel -", ir.STRIDED_COPY, 2, "1 depends on n, which was not given"),
        ("kernel - --arg n=8", ir.STRIDED_COPY, 1, "the global load (ld.b32) takes 32 sectors"),
        ("kernel - --arg n=1", ir.STRIDED_COPY, 0, "none of 2 accesses is costly"),
        ("kernel - --arg n=2 --threshold 2", ir.STRIDED_COPY, 0, "within 2× of it"),
        ("kernel - --arg n=two", ir.STRIDED_COPY, 2, "two"),
        ("kernel -", ir.INDIRECT, 2, "1 could not be counted"),
        ("kernel - --allow-unknown", ir.INDIRECT, 0, "depends on data that is loaded"),
        ("check -", ir.STRIDED_COPY, 0, "layout-explorer kernel"),
    ],
    ids=lambda value: str(value)[:32],
)
def test_a_kernel_guards_a_build(options, text, status, words):
    result = run(options, text)
    assert result.exit_code == status
    assert words in " ".join(result.output.split())


def test_a_kernels_counts_as_json():
    report = json.loads(run("kernel - --json", ir.INDIRECT).stdout)
    counts = [(each["line"], each["sectors"]) for each in report["operations"]]
    assert (report["complete"], counts) == (False, [(3, None), (2, 4), (4, 4)])


@pytest.mark.parametrize(
    ("options", "status", "sectors", "cause"),
    [
        ("", 0, 128, None),
        ("--order column", 1, 1024, "stride"),
        ("--base 8", 1, 160, "misalignment"),
        ("--vector 4 --op LDG.E", 1, 512, "narrow"),
    ],
)
def test_coalescing(options, status, sectors, cause):
    result = run(f"coalescing --shape 32x32 --strides 1024,1 --element-bytes 4 --json {options}")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["sectors"], report["cause"]) == (status, sectors, cause)


def test_a_load_and_a_store_may_name_layouts_of_the_dump():
    dump = Path(lx.__file__).parent / "panels" / "examples" / "transpose.ttgir"
    result = run(f"banks {dump} --store blocked --load blocked1")
    assert result.exit_code == 1
    assert "32-way conflict" in result.output

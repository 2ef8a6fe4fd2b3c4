"""Text as editors, logs, mail programs and other countries' spreadsheets leave it."""

import json
from urllib.parse import quote

import pytest

import layout_explorer as lx
from layout_explorer.notations.tables.offsets import read_matrix
from layout_explorer.panels import stored
from tests.kernels import ir

NUMBERINGS = ["{n} {}", "{n:>6}\t{}", "{n}:{}", "{n:>3} | {}", "{n:<4}{}", "{n}. {}", "{n:>4}→{}"]
STATE = {"version": 1, "panel": "banks"}


def numbered(text, form, first=8):
    return "\n".join(form.format(line, n=n) for n, line in enumerate(text.splitlines(), first))


@pytest.mark.parametrize(
    "text",
    [
        "32;1 024\n2 304;160",
        "32, 1 024\n2 304, 160",
        "32\t1\N{NO-BREAK SPACE}024\n2\N{NO-BREAK SPACE}304\t160",
        "32 1\N{NARROW NO-BREAK SPACE}024\n2\N{NARROW NO-BREAK SPACE}304 160",
        "[[32, 1 024], [2 304, 160]]",
        "0x20 0x400\n0x900 0xA0",
        "20 400\n900 a0",
        "00000020 00000400\n00000900 000000a0",
        "20h, 400h\n900h, 0A0h",
        "[INFO] 32, 1024\n[INFO] 2304, 160",
        "2026-10-01 12:00:01,250 INFO 32 1024\n2026-10-01 12:00:02,003 INFO 2304 160",
        "[rank0]: tensor([[  32, 1024],\n[rank0]:         [2304,  160]])",
        "I0102 10:11:12.123 42 main.cc:12] 32 1024\nI0102 10:11:12.124 42 main.cc:12] 2304 160",
        "INFO:root:[[32, 1024], [2304, 160]]",
        "(Worker pid=412) offsets = [[32, 1024], [2304, 160]]",
    ],
)
def test_offsets(text):
    assert read_matrix(text, 32) == [[32, 1024], [2304, 160]]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("32 256\n64 128", [[32, 256], [64, 128]]),
        ("32 256; 64 128", [32, 256, 64, 128]),
        ("32 256, 64 128", None),
        ("c0,c1\n0,32\n64,96", [[0, 32], [64, 96]]),
        ("00000000 00000020", [0, 32]),
        ("1 024 2 048", [1024, 2048]),
        ("0032 0064 0096", [32, 64, 96]),
        ("96 128 1 024", None),
    ],
)
def test_a_space_is_not_taken_for_thousands_on_a_guess(text, numbers):
    if numbers:
        assert read_matrix(text, 32) == numbers
    else:
        with pytest.raises(lx.LayoutError, match="may part two numbers or mark thousands"):
            read_matrix(text, 32)


@pytest.mark.parametrize("form", NUMBERINGS)
def test_line_numbers(form):
    code = "layout = T.Fragment(\n    (8, 8),\n    lambda i, j: (i * 4 + j // 2, j % 2),\n)"
    assert lx.parse(numbered(code, form)) == lx.parse(code)
    loop = "for i, j in T.Parallel(8, 8):\n    x = A[i, j]\n\n    A[i, j] = A[j, i] + x"
    check = lx.check_loop(numbered(loop, form), {"A": code}, 32)
    assert check.verdict == "1 fault"
    assert lx.inspect_kernel(numbered(ir.STRIDED_COPY, form), {"n": 8}).rows[0].sectors == 32


def test_a_table_keeps_its_column_of_threads():
    assert lx.validate_table("tid lane\n0 0\n1 1\n2 7", 3).mismatches == [2]


def test_a_loop_is_as_long_as_its_stated_limit():
    def check(lines):
        source = "for i in T.Parallel(4):\n" + "    A[i] = A[i] + 1\n" * lines
        return lx.check_loop(source, {"A": lx.distribute((4,), 4)})

    assert check(400).ok
    with pytest.raises(lx.LayoutError, match="4,098 accesses"):
        check(2049)


def test_a_state_in_a_file_with_a_byte_order_mark(tmp_path):
    path = tmp_path / "view.json"
    path.write_text(json.dumps(STATE), "utf-8-sig")
    for state in (path, str(path), path.read_text("utf-8")):
        assert lx.explore(state=state).state["panel"] == "banks"
    with pytest.raises(lx.LayoutError, match="Cannot read"):
        lx.explore(state=str(tmp_path / "absent.json"))
    with pytest.raises(lx.LayoutError, match="damaged"):
        stored.from_address(str(path))


def test_a_link_that_has_been_escaped():
    link = stored.as_link(stored.from_json(STATE))
    for fragment in (quote(link), quote(quote(link)), link.replace("=", "%3d")):
        assert stored.from_address(f"#{fragment}").panel == "banks"
        assert lx.explore(state=f"https://example.org/#{fragment}").state["panel"] == "banks"

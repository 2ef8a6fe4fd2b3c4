"""A report, a state or a link holds the kernel's own functions, and no folder's name."""

import json
import linecache
from types import SimpleNamespace

import pytest

import layout_explorer as lx
from layout_explorer.panels import stored
from tests.helpers import codes, listed_lines
from tests.kernels import ir
from tests.tilelang_kernels import captured

SOURCE = """\
def copy(x, y, n):
    value = tl.load(x + tl.arange(0, 32))
    put(y, value)

KEY = "SECRET"
def unused():
    return "SECRET"
@triton.jit
def put(y, value):
    tl.store(y + tl.arange(0, 32), value)

# SECRET
login("SECRET")
"""
CALLED = 'loc(callsite("copy.py":10:4 at "copy.py":3:4))'
DUMP = ir.kernel(ir.load("%lane", 2) + ir.store("%lane", 10, "%value2"))
DUMP = DUMP.replace('loc("copy.py":10:4)', CALLED)


def everything_shared(report, folder):
    files = (lx.save(report, folder / f"report.{end}") for end in ("html", "csv", "txt"))
    return [repr(report), json.dumps(lx.explore(report).state), *(x.read_text() for x in files)]


@pytest.mark.parametrize("folder", ["/home/SECRET/", "C:\\\\Users\\\\SECRET\\\\", "../SECRET/"])
def test_only_the_kernel_and_its_helpers_are_shared(folder, tmp_path):
    dump = "export TOKEN=SECRET\n" + DUMP.replace('"copy.py"', f'"{folder}copy.py"') + "SECRET\n"
    for python in (SOURCE, None):
        report = lx.inspect_kernel(dump, python=python)
        assert [text[:80] for text in everything_shared(report, tmp_path) if "SECRET" in text] == []
    reopened = lx.explore(state=lx.explore(lx.inspect_kernel(dump, python=SOURCE)).state).result
    assert list(listed_lines(reopened)) == [1, 2, 3, 9, 10]


def test_a_file_that_is_pasted_into_the_panel_stays_out_of_its_link():
    explorer = lx.explore(DUMP.replace('"copy.py"', '"/home/SECRET/copy.py"'))
    explorer._session.edit("kernel", "python", SOURCE)
    assert explorer._session.state.panels.kernel.python == SOURCE
    linked = stored.as_json(stored.from_json(explorer.widget.now["link"]))
    assert "SECRET" not in json.dumps([explorer.state, linked])
    assert listed_lines(lx.explore(state=linked).result) == listed_lines(explorer.result)


def test_a_tilelang_kernels_folder_is_not_shared(tmp_path):
    state = json.dumps(captured.state(next(iter(captured.conflicts()))))
    state = state.replace('"mistakes.py"', '"/home/SECRET/mistakes.py"')
    assert "SECRET" in state
    report = lx.explore(state=state).result
    assert [text[:80] for text in everything_shared(report, tmp_path) if "SECRET" in text] == []


@pytest.mark.parametrize(
    "edited",
    [
        SOURCE.replace("n):\n", "n):\n    # a new comment\n"),
        SOURCE.replace("    value = tl.load", "    n += 1\n    value = tl.load"),
    ],
)
def test_no_mark_lands_on_a_source_that_has_changed(edited):
    assert lx.inspect_kernel(DUMP, python=SOURCE).listed_file == "copy.py"
    report = lx.inspect_kernel(DUMP, python=edited)
    assert (report.listed_file, "other_source" in codes(report)) == ("", True)


def test_a_dump_in_the_fragment_panel_alone_is_shared_likewise():
    dump = "TOKEN=SECRET\n" + DUMP.replace('"copy.py"', '"/home/SECRET/copy.py"')
    explorer = lx.explore(dump, panel="fragment")
    assert "SECRET" not in json.dumps(explorer.state)
    assert lx.explore(state=explorer.state).layout == explorer.layout


def test_a_compiled_kernel_shows_what_was_compiled_and_not_the_edited_file():
    edited = SOURCE.replace("32))\n    put", "32) * 2)\n    put")
    linecache.cache["edited.py"] = (len(edited), None, edited.splitlines(True), "edited.py")
    code = SimpleNamespace(__code__=SimpleNamespace(co_filename="edited.py"))
    function = SimpleNamespace(fn=code, src=SOURCE.partition("\n\n")[0] + "\n")
    compiled = SimpleNamespace(asm={"ttgir": DUMP}, src=SimpleNamespace(fn=function))
    assert listed_lines(lx.inspect_kernel(compiled))[2] == SOURCE.splitlines()[1]


def test_a_load_may_be_imported_under_another_name():
    assert lx.inspect_kernel(DUMP, python=SOURCE.replace("tl.load", "fetch")).listed_file

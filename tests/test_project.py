import inspect
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

import layout_explorer as lx
from docs import colab, reference
from layout_explorer.cli.launch import TOUR, copy_notebooks
from layout_explorer.core.finding_codes import MEANINGS
from tests.lessons import run_alone

ROOT = Path(__file__).parents[1]


def test_copying_the_notebooks_never_overwrites_an_edit(tmp_path):
    assert tmp_path / TOUR in copy_notebooks(tmp_path)
    (tmp_path / TOUR).write_text("mine")
    assert copy_notebooks(tmp_path) == []
    assert (tmp_path / TOUR).read_text() == "mine"


def test_the_wheel_is_pure_and_carries_scripts_and_notebooks(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {f"layout_explorer/notebooks/{TOUR}", "layout_explorer/render/js/view.js"} <= set(names)


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_that_of_the_code(name):
    written = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert written == reference.PAGES[name](), "run make reference"


def test_every_public_name_is_described_and_every_function_has_an_example():
    assert re.findall(r"^- (.*): $", reference.api_page(), re.M) == []
    things = {name: getattr(lx, name) for name in lx.__all__}
    assert [name for name, thing in things.items() if not thing.__doc__] == []
    functions = {name: thing for name, thing in things.items() if inspect.isfunction(thing)}
    assert [name for name, thing in functions.items() if ">>>" not in thing.__doc__] == []


def test_the_list_of_findings_is_that_of_the_code():
    modules = (ROOT / "layout_explorer").rglob("*.py")
    source = "".join(path.read_text() for path in modules if path.name != "finding_codes.py")
    made = set(re.findall(r'(?:Finding|in_parts|_fault)\(\s*"(\w+)"', source))
    listed = {code for meanings in MEANINGS.values() for code in meanings}
    assert made - listed == set()
    put_together = {"thread_out_of_range", "slot_out_of_range", "element_indices", "block_indices"}
    assert {code for code in listed if f'"{code}"' not in source} == put_together


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/[0-9]*.ipynb")), ids=lambda x: x.stem)
def test_a_notebooks_first_cell_installs_the_package_on_colab_alone(path, monkeypatch):
    source = nbformat.read(path, as_version=4).cells[0].source
    assert source == colab.source(), "run make notebooks"
    calls = []
    shell = SimpleNamespace(run_line_magic=lambda *given: calls.append(given))
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    run_alone(source)
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    run_alone(source)
    ((magic, line),) = calls
    assert (magic, '"layout-explorer[course] @ git+https://' in line) == ("pip", True)

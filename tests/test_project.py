import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from docs import reference
from layout_explorer.cli.launch import TOUR, copy_notebooks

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


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_notebooks_run(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert outputs
    assert [output for output in outputs if output.get("name") == "stderr"] == []


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_that_of_the_code(name):
    written = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert written == reference.PAGES[name](), "run make reference"

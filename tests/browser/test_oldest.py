"""The explorer on the oldest versions that we declare, several of which are Google Colab's."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from playwright.sync_api import expect

from tests.browser.lab import give_up, jupyter_lab

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv-oldest" / "bin" / "python"
COLAB = {"ipython": "7.34.0", "ipywidgets": "7.7.1", "traitlets": "5.7.1", "numpy": "2.1.3"}
TITLES = "Compare Instructions Algebra Banks Coalescing TMA Gather Kernel Warps Loops Meshes"


@pytest.fixture(autouse=True)
def _installed():
    if not PYTHON.exists():
        give_up("THE OLDEST VERSIONS WERE NOT TRIED: run `make test`")


def test_colab_need_not_change_what_its_kernel_runs_on():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    ranges = {each.name: each.specifier for each in map(Requirement, declared)}
    assert [name for name, version in COLAB.items() if version not in ranges[name]] == []
    listing = (
        f"import json, importlib.metadata as m; print(json.dumps([*map(m.version, {[*COLAB]})]))"
    )
    tried = json.loads(subprocess.check_output([PYTHON, "-c", listing]))
    assert all(map(Version.__le__, map(Version, tried), map(Version, COLAB.values())))


def test_every_panel_works(browser, tmp_path):
    with (
        jupyter_lab(browser, tmp_path, [str(PYTHON), "-m", "jupyterlab"]) as lab,
        lab.notebook("explorer = lx.explore(); explorer") as page,
    ):
        explorer = page.explorer()
        explorer.set("Preset", "m16n8k16 accumulator")
        explorer.click(0, 9, 5)
        expect(explorer.part("detail")).to_contain_text("thread = 9 % 8 * 4 + 5 // 2 = 6")
        explorer.set("Preset", "Vectorised")
        explorer.slide("Threads")
        explorer.set("Shape", "8x8")
        assert page.python("print(explorer.layout.shape)") == "(8, 8)"
        for title in TITLES.split():
            explorer.tab(title)
            assert page.python("print(explorer.result is not None)") == "True", title
        assert page.python('print(lx.save(explorer, "a.svg").exists())') == "True"
        # The extension of ipywidgets 7 looks for a MathJax that JupyterLab 4 does not have.
        assert [error for error in page.errors if "reading 'Queue'" not in error] == []

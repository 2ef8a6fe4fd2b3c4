"""Write the cell that installs the package on Colab into each of the course's notebooks."""

import tomllib
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]
CELL_ID = "colab"
_CELL = """\
# On Google Colab, this installs the package. Elsewhere it does nothing.
import sys

from IPython import get_ipython

if "google.colab" in sys.modules:
    repository = "{repository}"
    package = f"layout-explorer[course] @ git+{{repository}}"
    get_ipython().run_line_magic("pip", f'install --quiet "{{package}}"')"""


def source():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return _CELL.format(repository=settings["tool"]["layout-explorer"]["repository"])


if __name__ == "__main__":
    for path in sorted(ROOT.glob("notebooks/[0-9]*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        folded = {"jupyter": {"source_hidden": True}}
        cell = nbformat.v4.new_code_cell(source(), id=CELL_ID, metadata=folded)
        notebook.cells = [cell, *(each for each in notebook.cells if each.id != CELL_ID)]
        nbformat.write(notebook, path)

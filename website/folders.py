"""Where the build reads and writes."""

import shutil
from pathlib import Path

HERE = Path(__file__).parent
PROJECT = HERE.parent
PYODIDE = HERE / "node_modules" / "pyodide"
SITE = PROJECT / "build" / "site"
WORK = PROJECT / "build" / "site-work"


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder

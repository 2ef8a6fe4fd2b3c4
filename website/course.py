"""The course, in JupyterLite."""

import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat

from website import in_node
from website.folders import HERE, PROJECT, WORK, emptied
from website.lock import lock_file
from website.wheels import PYTHON_VERSION, unpacked

_BYTECODE_TAG = f"cpython-{PYTHON_VERSION.replace('.', '')}"
_KERNEL = "@jupyterlite/pyodide-kernel-extension"
_KERNEL_WHEELS = Path(sys.prefix, "share", "jupyter", "labextensions", _KERNEL, "static", "pypi")
_LOADED_AT_START = ["micropip", "piplite", "ipykernel", "layout-explorer"]
_START = "await import("
_CONFIG = {
    "appName": "Layout explorer course",
    "exposeAppInBrowser": True,
    # Tabs that were kept would each start a Python at the next visit.
    "enableMemoryStorage": True,
    "workspacesStorageDrivers": ["memoryStorageDriver"],
    "litePluginSettings": {
        f"{_KERNEL}:kernel": {
            "disablePyPIFallback": True,
            "loadPyodideOptions": {"packages": _LOADED_AT_START},
        }
    },
}
_BACKUP_ITEMS = [{"command": f"course:{name}", "rank": 0} for name in ("download", "restore")]
_NO_TRITON = "Triton cannot run in a browser. Elsewhere, this is the cell that you edit:"
_SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 1},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/notebook-extension:tracker": {"kernelShutdown": True},
    "@jupyterlab/mainmenu-extension:plugin": {
        "menus": [{"id": "jp-mainmenu-file", "items": _BACKUP_ITEMS}]
    },
}


def prepared(wheels: list[Path]) -> tuple[list[Path], Path]:
    """With the kernel's own wheels; and the folder of their bytecode and of Python's library."""
    own = [wheel for wheel in _KERNEL_WHEELS.glob("*.whl") if "widgets" not in wheel.name]
    wheels = [*wheels, *sorted(own)]
    return wheels, in_node.prepared("for_course", unpacked(wheels, WORK / "kernel"))


def build(folder: Path, wheels: list[Path], bytecode: Path, assets: str) -> None:
    """`assets` is the front page's folder, which has Pyodide."""
    source = emptied(WORK / "course")
    _add_pyodide(emptied(source / "static" / "pyodide"), wheels, bytecode, assets)
    _add_notebooks(emptied(source / "files"))
    config = {"jupyter-lite-schema-version": 0, "jupyter-config-data": _CONFIG}
    (source / "jupyter-lite.json").write_text(json.dumps(config))
    (source / "overrides.json").write_text(json.dumps(_SETTINGS))
    options = [
        "--apps=lab",
        "--log-level=ERROR",
        "--no-sourcemaps",
        "--no-unused-shared-packages",
        f"--output-dir={folder}",
    ]
    command = [sys.executable, "-Wignore", "-m", "jupyterlite_core.app", "build", *options]
    subprocess.run(command, cwd=source, check=True, stdout=subprocess.DEVNULL)
    _add_our_script(folder)


def _add_our_script(folder: Path) -> None:
    in_node.bundle([HERE / "lab" / "start.js"], folder)
    page = folder / "lab" / "index.html"
    before, start, after = page.read_text("utf-8").partition(_START)
    if not start:
        raise RuntimeError(f"JupyterLite's page no longer starts with `{_START}`.")
    page.write_text(f"{before}await import('../start.js');\n{start}{after}", "utf-8")


def _add_pyodide(folder: Path, wheels: list[Path], bytecode: Path, assets: str) -> None:
    loader = f'export {{ loadPyodide }} from "../../../{assets}/kernel.js";\n'
    (folder / "pyodide.mjs").write_text(loader)
    copies = [Path(shutil.copy(wheel, folder)) for wheel in wheels]
    for wheel in copies:
        _add_bytecode(wheel, bytecode)
    (folder / "pyodide-lock.json").write_text(json.dumps(lock_file(copies)))


def _add_bytecode(wheel: Path, bytecode: Path) -> None:
    with zipfile.ZipFile(wheel, "a") as archive:
        for source in map(PurePosixPath, archive.namelist()):
            cached = source.parent / "__pycache__" / f"{source.stem}.{_BYTECODE_TAG}.pyc"
            if source.suffix == ".py" and (bytecode / cached).exists():
                content = (bytecode / cached).read_bytes()
                archive.writestr(zipfile.ZipInfo(str(cached)), content, zipfile.ZIP_DEFLATED)


def _add_notebooks(folder: Path) -> None:
    for path in (PROJECT / "notebooks").glob("[0-9]*.ipynb"):
        # It joins each text's lines, between which JupyterLite would put commas.
        notebook = nbformat.read(path, as_version=4)
        notebook["metadata"]["kernelspec"]["name"] = "python"  # or a dialog asks for the kernel
        cells = [_for_a_browser(cell) for cell in notebook["cells"] if cell["id"] != "colab"]
        texts = json.dumps([cell["source"] for cell in cells]).encode()
        notebook["metadata"]["layout_explorer_edition"] = hashlib.sha256(texts).hexdigest()[:12]
        (folder / path.name).write_text(json.dumps(notebook | {"cells": cells}))


def _for_a_browser(cell: dict[str, Any]) -> dict[str, Any]:
    if "triton" not in cell["metadata"].get("tags", ()):
        return cell
    text = f"{_NO_TRITON}\n\n```python\n{cell['source']}\n```"
    return {"cell_type": "markdown", "id": cell["id"], "metadata": {}, "source": text}

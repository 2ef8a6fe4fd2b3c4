"""The course, in JupyterLite."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path, PurePosixPath

import nbformat

from website import in_node
from website.folders import PROJECT, PYODIDE, WORK, emptied
from website.lock import lock_file
from website.wheels import PYTHON_VERSION, unpacked

_RUNTIME = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")
_BYTECODE_TAG = f"cpython-{PYTHON_VERSION.replace('.', '')}"
_KERNEL = "@jupyterlite/pyodide-kernel-extension"
_KERNEL_WHEELS = Path(sys.prefix, "share", "jupyter", "labextensions", _KERNEL, "static", "pypi")
_LOADED_AT_START = ["micropip", "piplite", "ipykernel", "layout-explorer"]
_START = "await import("
_CONFIG = {
    "appName": "Layout explorer course",
    "exposeAppInBrowser": True,
    "litePluginSettings": {
        f"{_KERNEL}:kernel": {
            "disablePyPIFallback": True,
            "loadPyodideOptions": {"packages": _LOADED_AT_START},
        }
    },
}
_SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 1},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
}


def build(folder: Path, wheels: list[Path]) -> None:
    source = emptied(WORK / "course")
    _add_pyodide(emptied(source / "static" / "pyodide"), wheels)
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
    _guard_answers(folder)


def _guard_answers(folder: Path) -> None:
    shutil.copytree(PROJECT / "website" / "answers", folder / "answers")
    page = folder / "lab" / "index.html"
    before, start, after = page.read_text("utf-8").partition(_START)
    if not start:
        raise RuntimeError(f"JupyterLite's page no longer starts with `{_START}`.")
    page.write_text(f"{before}await import('../answers/start.js');\n{start}{after}", "utf-8")


def _add_pyodide(folder: Path, wheels: list[Path]) -> None:
    own = [wheel for wheel in _KERNEL_WHEELS.glob("*.whl") if "widgets" not in wheel.name]
    wheels = [*wheels, *sorted(own)]
    bytecode = in_node.prepared("for_course", unpacked(wheels, WORK / "kernel"))
    for path in (bytecode / "python_stdlib.zip", *(PYODIDE / name for name in _RUNTIME)):
        shutil.copy(path, folder)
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
        (folder / path.name).write_text(json.dumps(notebook))

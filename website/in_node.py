"""The steps of the build that need Node: the browser's own Python, and the bundler."""

import subprocess
from pathlib import Path

from website.folders import HERE, PROJECT, WORK, emptied


def prepared(script: str, packages: Path) -> Path:
    """The folder that `pyodide/<script>.py` fills, given the folder of unpacked wheels."""
    output = emptied(WORK / script)
    paths = (HERE / "pyodide" / f"{script}.py", packages, output)
    arguments = [path.relative_to(PROJECT) for path in paths]
    subprocess.run(["node", HERE / "pyodide" / "python.mjs", *arguments], check=True)
    return output


def bundle(sources: list[Path], folder: Path) -> None:
    options = ["--bundle", "--minify", "--format=esm", "--log-level=warning", f"--outdir={folder}"]
    subprocess.run([HERE / "node_modules" / ".bin" / "esbuild", *sources, *options], check=True)

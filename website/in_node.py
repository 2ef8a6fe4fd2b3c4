"""Run a step of the build on the browser's own Python."""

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

"""The front page: the explorer alone, on Pyodide."""

import gzip
import hashlib
import json
import shutil
from pathlib import Path
from string import Template

from website import in_node, wheels
from website.folders import HERE, PYODIDE, WORK, emptied

# A student's own code may want these, but the explorer does not.
UNUSED_FOLDERS = (
    "numpy/fft",
    "numpy/polynomial",
    "numpy/random",
    "numpy/testing",
)


def build(site: Path, explorer_wheels: list[Path], library: Path) -> str:
    """The folder of its files, from which the course takes Pyodide too."""
    assets = emptied(WORK / "explorer")
    packages = wheels.unpacked(explorer_wheels, WORK / "packages")
    for unused in UNUSED_FOLDERS:
        shutil.rmtree(packages / unused)
    in_node.bundle([HERE / "page" / f"{x}.js" for x in ("main", "worker", "kernel")], assets)
    shutil.copy(HERE / "pyodide" / "host.py", packages)
    prepared = in_node.prepared("for_front_page", packages)
    for name in ("picture.json", "bokeh.bin"):
        shutil.copy(prepared / name, assets)
    shutil.copy(PYODIDE / "pyodide.mjs", assets / "pyodide.js")  # not every host knows .mjs
    downloads = {
        "runtime": PYODIDE / "pyodide.asm.mjs",
        "wasm": PYODIDE / "pyodide.asm.wasm",
        "library": library,
        "packages": prepared / "packages.zip",
    }
    sizes = {name: _compress(path, assets / f"{name}.bin") for name, path in downloads.items()}
    info = json.loads((PYODIDE / "pyodide-lock.json").read_bytes())["info"]
    (assets / "manifest.json").write_text(json.dumps({"sizes": sizes, "info": info}))

    folder = f"explorer-{_digest(assets)}"  # so that no cache mixes two builds
    shutil.copytree(assets, site / folder)
    page = Template((HERE / "page" / "index.html").read_text(encoding="utf-8"))
    (site / "index.html").write_text(page.substitute(assets=folder), encoding="utf-8")
    return folder


def _compress(source: Path, target: Path) -> int:
    """The page inflates it, so that its size does not depend on the host's settings."""
    return target.write_bytes(gzip.compress(source.read_bytes(), mtime=0))


def _digest(folder: Path) -> str:
    content = b"".join(path.read_bytes() for path in sorted(folder.iterdir()))
    return hashlib.sha256(content).hexdigest()[:10]

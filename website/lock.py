"""Pyodide's list of packages, written from the wheels' own metadata."""

import hashlib
import json
import zipfile
from email import message_from_bytes
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from website.folders import PYODIDE
from website.wheels import PYTHON_VERSION

_BROWSER = {
    "sys_platform": "emscripten",
    "platform_system": "Emscripten",
    "python_version": PYTHON_VERSION,
    "python_full_version": f"{PYTHON_VERSION}.0",
    "extra": "",
}
_FOR_A_SERVER = {"jupyterlab-widgets", "widgetsnbextension"}


def lock_file(wheels: list[Path]) -> dict[str, Any]:
    """It fails if a wheel needs one that is not among them, or another version of it."""
    versions = dict(parse_wheel_filename(wheel.name)[:2] for wheel in wheels)
    packages = {}
    for wheel, (name, version) in zip(wheels, versions.items(), strict=True):
        needs = [] if name == "bokeh" else _needs(wheel)  # none of its Python is left
        for need in needs:
            pinned = versions.get(canonicalize_name(need.name))
            if pinned is None or not need.specifier.contains(pinned, prereleases=True):
                raise SystemExit(f"{name} needs {need}, but website/pins/ has {pinned or 'none'}.")
        packages[name] = {
            "name": name,
            "version": str(version),
            "file_name": wheel.name,
            "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
            "depends": [canonicalize_name(need.name) for need in needs],
            "imports": [],
            "install_dir": "site",
            "package_type": "package",
        }
    info = json.loads((PYODIDE / "pyodide-lock.json").read_bytes())["info"]
    return {"info": info, "packages": packages}


def _needs(wheel: Path) -> list[Requirement]:
    distribution = "-".join(wheel.name.split("-")[:2])
    with zipfile.ZipFile(wheel) as archive:
        metadata = message_from_bytes(archive.read(f"{distribution}.dist-info/METADATA"))
    return [
        need
        for need in map(Requirement, metadata.get_all("Requires-Dist", []))
        if canonicalize_name(need.name) not in _FOR_A_SERVER
        and (need.marker is None or need.marker.evaluate(_BROWSER))
    ]

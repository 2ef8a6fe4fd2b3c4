"""The wheels that run in the browser: the pinned ones, and our own."""

import subprocess
import sys
import zipfile
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from website.folders import HERE, PROJECT, WORK, emptied

PYTHON_VERSION = "3.14"
_PLATFORM = "pyemscripten_2026_0_wasm32"
_UNUSED = (
    "numpy/*.pyi",
    "numpy/*/tests/*",
    "numpy/tests/*",
    "numpy/*_tests.*.so",
    "numpy/*.a",
    "numpy/_core/include/*",
    "numpy/f2py/*",
    "jedi/third_party/django-stubs/*",
    "jedi/third_party/typeshed/stubs/*",
    "anywidget-*.data/*",
    "layout_explorer/notebooks/*",
)
_BOKEH_JS = "bokeh/server/static/js/bokeh.min.js"


def pinned(group: str) -> list[Path]:
    """The wheels of `pins/<group>.txt`, less what nothing here uses. pip checks their hashes."""
    whole = emptied(WORK / "downloads" / group)
    options = [
        "--quiet",
        "--no-deps",
        "--require-hashes",
        "--only-binary=:all:",
        f"--platform={_PLATFORM}",
        f"--python-version={PYTHON_VERSION}",
        f"--requirement={HERE / 'pins' / group}.txt",
        f"--dest={whole}",
    ]
    subprocess.run([sys.executable, "-m", "pip", "download", *options], check=True)
    folder = emptied(WORK / "wheels" / group)
    return [_slimmed(wheel, folder) for wheel in sorted(whole.iterdir())]


def ours() -> Path:
    whole = emptied(WORK / "downloads" / "ours")
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={whole}"]
    subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.DEVNULL)
    (wheel,) = whole.iterdir()
    return _slimmed(wheel, emptied(WORK / "wheels" / "ours"))


def unpacked(wheels: Iterable[Path], folder: Path) -> Path:
    emptied(folder)
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
    return folder


def _slimmed(wheel: Path, folder: Path) -> Path:
    slim = folder / wheel.name
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(slim, "w") as target:
        for entry in source.infolist():
            if entry.filename == "bokeh/__init__.py":  # we draw with BokehJS alone
                target.writestr(entry, "")
            elif _is_used(entry.filename):
                target.writestr(entry, source.read(entry))
    return slim


def _is_used(name: str) -> bool:
    if name.startswith("bokeh/"):
        return name == _BOKEH_JS
    return not any(fnmatch(name, pattern) for pattern in _UNUSED)

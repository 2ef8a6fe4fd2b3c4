"""Compile what has been imported. Otherwise, compiling it would be most of each visitor's wait."""

import marshal
import sys
import sysconfig
import zipfile
from collections.abc import Iterable
from importlib.util import MAGIC_NUMBER
from pathlib import Path

SITE_PACKAGES = sysconfig.get_path("purelib")
STANDARD_LIBRARY = f"/lib/python{sysconfig.get_config_var('py_version_nodot')}.zip"
_NEVER_CHECKED = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)  # see PEP 552


def imported_from(folder: str) -> set[str]:
    files = (getattr(module, "__file__", None) or "" for module in sys.modules.copy().values())
    inside = (file for file in files if file.startswith(f"{folder}/") and file.endswith(".py"))
    return {file.removeprefix(f"{folder}/") for file in inside}


def compiled(source: bytes, path: str) -> bytes:
    return _NEVER_CHECKED + marshal.dumps(compile(source, path, "exec", dont_inherit=True))


def write_archive(path: Path, files: Iterable[tuple[str, bytes]], found: str, home: str) -> None:
    """Bytecode replaces each file that was imported from `found`. They will be in `home`."""
    imported = imported_from(found)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files:
            if name in imported:
                name, content = f"{name}c", compiled(content, f"{home}/{name}")
            archive.writestr(zipfile.ZipInfo(name), content)


def write_library(path: Path) -> None:
    with zipfile.ZipFile(STANDARD_LIBRARY) as library:
        files = ((name, library.read(name)) for name in library.namelist())
        write_archive(path, files, STANDARD_LIBRARY, STANDARD_LIBRARY)

"""The part of the front page's build that needs the browser's own Python.

It draws the first picture, and packs the modules that the explorer imports as bytecode, since
compiling them would be most of each visitor's wait.
"""

import json
import marshal
import pkgutil
import sys
import zipfile
from collections.abc import Iterable
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from pathlib import Path

SITE_PACKAGES = "/lib/python3.14/site-packages"
STANDARD_LIBRARY = "/lib/python314.zip"
_UNCHECKED_HEADER = MAGIC_NUMBER + bytes(12)


def write_first_picture(folder: Path) -> None:
    from layout_explorer.panels.session import Session
    from layout_explorer.panels.states import ExplorerState
    from layout_explorer.render import assets, browser

    description, arrays = browser.pack(Session(ExplorerState()).scene_as_seen())
    picture = {"description": description, "arrays": list(arrays)}
    (folder / "picture.json").write_text(json.dumps(picture))
    (folder / "bokeh.bin").write_bytes(assets.packed_bokeh())


def import_the_explorer() -> None:
    from layout_explorer import panels
    from layout_explorer.panels.session import Session
    from layout_explorer.panels.states import PANEL_NAMES, ExplorerState

    import_module("host").Host(lambda *_: None).open("")
    for module in pkgutil.iter_modules(panels.__path__, "layout_explorer.panels."):
        import_module(module.name)
    for panel in PANEL_NAMES:
        Session(ExplorerState()).outcome(panel)


def write_archive(path: Path, files: Iterable[tuple[str, bytes]], found: str, home: str) -> None:
    """The files were imported from `found`, and will be from `home`. The build compresses it."""
    imported = {getattr(module, "__file__", None) for module in sys.modules.copy().values()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files:
            if name.endswith(".py") and f"{found}/{name}" in imported:
                code = compile(content, f"{home}/{name}", "exec", dont_inherit=True)
                archive.writestr(
                    zipfile.ZipInfo(f"{name}c"), _UNCHECKED_HEADER + marshal.dumps(code)
                )
            else:
                archive.writestr(zipfile.ZipInfo(name), content)


def main(packages: Path, output: Path) -> None:
    sys.path.insert(0, str(packages))
    import_the_explorer()
    write_first_picture(output)
    paths = sorted(path for path in packages.rglob("*") if path.is_file())
    files = ((str(path.relative_to(packages)), path.read_bytes()) for path in paths)
    write_archive(output / "packages.zip", files, str(packages), SITE_PACKAGES)
    with zipfile.ZipFile(STANDARD_LIBRARY) as library:
        files = ((name, library.read(name)) for name in library.namelist())
        write_archive(output / "library.zip", files, STANDARD_LIBRARY, STANDARD_LIBRARY)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))

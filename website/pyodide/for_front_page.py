"""The part of the front page's build that needs the browser's own Python."""

import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from website.pyodide import bytecode


def write_first_picture(folder: Path) -> None:
    from layout_explorer.panels.session import Session
    from layout_explorer.panels.states import ExplorerState
    from layout_explorer.render import assets, browser

    description, arrays = browser.pack(Session(ExplorerState()).scene_as_seen())
    picture = {"description": description, "arrays": list(arrays)}
    (folder / "picture.json").write_text(json.dumps(picture))
    (folder / "bokeh.bin").write_bytes(assets.packed_bokeh())


def import_every_panel() -> None:
    from layout_explorer import panels
    from layout_explorer.panels.session import Session
    from layout_explorer.panels.states import PANEL_NAMES, ExplorerState

    for module in pkgutil.iter_modules(panels.__path__, "layout_explorer.panels."):
        import_module(module.name)
    for panel in PANEL_NAMES:
        Session(ExplorerState()).outcome(panel)


def main(packages: Path, output: Path) -> None:
    """The archive is left uncompressed, since it shrinks more as a whole."""
    sys.path.insert(0, str(packages))
    import_module("host").Host(lambda *_: None, "")
    import_every_panel()
    write_first_picture(output)
    paths = sorted(path for path in packages.rglob("*") if path.is_file())
    files = ((str(path.relative_to(packages)), path.read_bytes()) for path in paths)
    archive = output / "packages.zip"
    bytecode.write_archive(archive, files, str(packages), bytecode.SITE_PACKAGES)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))

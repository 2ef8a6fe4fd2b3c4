"""Bytecode for what each lesson's kernel imports. Its sources stay, for tracebacks and help."""

import sys
from importlib import import_module
from importlib.util import cache_from_source
from pathlib import Path

from website.pyodide import bytecode
from website.pyodide.for_front_page import import_every_panel

_IMPORTED = (
    "micropip",
    "pyodide_kernel",
    "layout_explorer.course.feedback",
    "layout_explorer.widgets.live",
    "layout_explorer.widgets.explorer",
)


def main(packages: Path, output: Path) -> None:
    sys.path.insert(0, str(packages))
    streams = sys.stdout, sys.stderr
    for module in _IMPORTED:
        import_module(module)
    sys.stdout, sys.stderr = streams  # the kernel takes them
    import_every_panel()
    for name in bytecode.imported_from(str(packages)):
        cached = output / cache_from_source(name)
        cached.parent.mkdir(parents=True, exist_ok=True)
        source = (packages / name).read_bytes()
        cached.write_bytes(bytecode.compiled(source, f"{bytecode.SITE_PACKAGES}/{name}"))
    bytecode.write_library(output / "library.zip")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))

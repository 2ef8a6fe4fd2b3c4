"""The manual, published with Sphinx."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from website.folders import HERE, PROJECT, WORK, emptied

_SETTINGS = {
    "project": "layout_explorer",
    "extensions": ["myst_parser"],
    "myst_heading_anchors": 3,
    "html_theme": "furo",
    "html_title": "layout_explorer",
    "html_show_copyright": False,
    "html_copy_source": False,
    "html_search_scorer": str(HERE / "page" / "scorer.js"),
    "html_theme_options": {"top_of_page_buttons": []},
}
_CONTENTS = """
```{{toctree}}
:hidden:

{pages}
```
"""
_TO_THE_REST = (
    '<a href="{up}">Explorer</a> · <a href="{up}course/lab/?path=00_tour.ipynb">Course</a>'
)


def build(folder: Path) -> None:
    """The README is the first page, and its table gives the order of the others."""
    source = emptied(WORK / "manual")
    shutil.copytree(PROJECT / "docs" / "images", source / "docs" / "images")
    for page in (PROJECT / "CHANGELOG.md", PROJECT / "CONTRIBUTING.md", *PROJECT.glob("docs/*.md")):
        name = page.relative_to(PROJECT)
        (source / name).write_text(_published(page, len(name.parts)), encoding="utf-8")
    readme = _published(PROJECT / "README.md", 1)
    table = readme.partition("## Documentation")[2]
    pages = "\n".join(re.findall(r"\]\(([\w/-]+)\.md\)", table))
    (source / "index.md").write_text(readme + _CONTENTS.format(pages=pages), encoding="utf-8")
    settings = "".join(f"{name} = {value!r}\n" for name, value in _SETTINGS.items())
    (source / "conf.py").write_text(settings)
    options = ["--quiet", "--fail-on-warning", f"--doctree-dir={source / '.doctrees'}"]
    subprocess.run([sys.executable, "-m", "sphinx", *options, source, folder], check=True)


def _published(page: Path, depth: int) -> str:
    """With a way back to the rest of the site, and links to notebooks that open in the course."""
    up = "../" * depth
    text = page.read_text(encoding="utf-8").replace("README.md", "index.md")
    text = re.sub(
        r"\[([^\]]+)\]\((?:\.\./)?notebooks/(\S+?\.ipynb)\)",
        rf'<a href="{up}course/lab/?path=\2">\1</a>',
        text,
    )
    return f"{_TO_THE_REST.format(up=up)}\n\n{text}"

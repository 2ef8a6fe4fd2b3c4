"""A scene as the bytes of a file."""

import base64
import csv
import html
import io
from collections.abc import Iterator
from dataclasses import replace

from layout_explorer.render import assets, browser
from layout_explorer.render.text import as_text
from layout_explorer.scene.model import Scene
from layout_explorer.scene.table import Table

FIGURE_FORMATS = ("png", "svg", "pdf")
FORMATS = (*FIGURE_FORMATS, "html", "txt", "csv")
_CSV_CHUNK = 65_536
MOST_PICTURES = 40
_CHOICE = """
<template data-arrays="{arrays}" data-description="{description}" data-heading="{heading}">
</template>"""
_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>body {{ margin: 0; }}
@media (width >= 700px) {{ body {{ display: flex; height: max(480px, 100dvh); --lx-bounded: 1; }} }}
{css}</style>
<body class="lx-themed"
  data-bokeh="{bokeh}" data-arrays="{arrays}" data-description="{description}">
<noscript>{title}. The picture needs JavaScript.</noscript>{choices}
<script type="module">{script}</script>
</body>
</html>
"""


def file_bytes(scene: Scene, format: str, most_labels: int | None = None) -> bytes:
    if format in FIGURE_FORMATS:
        from layout_explorer.render import figure, sheet  # matplotlib is slow to import

        labels = figure.MOST_LABELS if most_labels is None else most_labels
        return sheet.encoded(figure.as_figure(scene, labels), format)
    if format == "txt":
        return (as_text(scene, most_rows=1024, most_width=4096) + "\n").encode(errors="replace")
    return (_as_html(scene) if format == "html" else _as_csv(scene.data)).encode(errors="replace")


def _as_html(scene: Scene) -> str:
    if scene.chooser:  # as if its row had been clicked
        scene = replace(scene.chooser.scene_for(scene.chooser.chosen), summary=scene.summary)
    description, arrays = browser.pack(scene)
    return _PAGE.format(
        title=html.escape(scene.summary),
        css=assets.styles(),
        bokeh=base64.b64encode(assets.packed_bokeh()).decode(),
        arrays=base64.b64encode(arrays).decode(),
        description=html.escape(description),
        script=assets.script("page"),
        choices="".join(_choices(scene)),
    )


def _choices(scene: Scene) -> Iterator[str]:
    """A scene for each of a chooser's first rows, and then one that all the others share."""
    if scene.chooser is None:
        return
    for number in range(min(len(scene.chooser.choices), MOST_PICTURES)):
        own = scene.chooser.scene_for(number)
        yield _template(own, own.chooser.heading if own.chooser else "")
    blank = Scene(scene.summary, scene.caption, (), scene.data)
    yield _template(blank, f"This page has pictures of the first {MOST_PICTURES} rows only.")


def _template(scene: Scene, heading: str) -> str:
    description, arrays = browser.pack(replace(scene, chooser=None))
    return _CHOICE.format(
        arrays=base64.b64encode(arrays).decode(),
        description=html.escape(description),
        heading=html.escape(heading),
    )


def inert(word: str) -> str:
    """A spreadsheet would run a word that starts like a formula."""
    return "'" + word if word.lstrip().startswith(tuple("=+-@")) else word


def _as_csv(table: Table) -> str:
    words = {name: [inert(word) for word in choices] for name, choices in table.words.items()}
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(table.columns)
    for start in range(0, len(table), _CSV_CHUNK):
        chunk = Table(table.columns, words).take(slice(start, start + _CSV_CHUNK))
        writer.writerows(zip(*map(chunk.texts, chunk.columns), strict=True))
    return stream.getvalue()

"""Evaluating a divide, and building its picture."""

import layout_explorer as lx
from benchmarks.timing import median_seconds
from layout_explorer.render.browser import pack
from layout_explorer.views.registry import scene_of


def run():
    for side in (128, 1024):
        text = f"zipped_divide(({side},{side}):({side},1), (16,8))"
        evaluated = median_seconds(lambda text=text: lx.algebra(text).text)
        drawn = median_seconds(lambda text=text: pack(scene_of(lx.algebra(text))))
        yield f"{side}x{side}: evaluated in {evaluated * 1e3:.1f} ms, drawn in {drawn * 1e3:.0f} ms"

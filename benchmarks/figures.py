"""Static figures beside TileLang's and tensor-layouts'. Each runs in its own process."""

import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.timing import in_fresh_python

TIMED = """
import time, matplotlib
matplotlib.use("Agg")
from benchmarks.timing import accumulator
{setup}
start = time.perf_counter()
{action}
seconds = time.perf_counter() - start
peak = [line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")]
print(seconds, int(peak[0]) / 1024)
"""
# Times leave out imports, for every library. Naming plot_fragment_tv loads our figure code.
OURS = "import layout_explorer as lx; from layout_explorer import Fragment, plot_fragment_tv"
TILELANG = (
    "import matplotlib.pyplot; from tilelang.language import Fragment\n"
    "from tilelang.tools.plot_layout import plot_fragment_tv"
)
TENSOR_LAYOUTS = (
    "from tensor_layouts import Layout; from tensor_layouts.viz import draw_tv_layout\n"
    "tv = Layout(((4, 8, 2, 2), (2, 2, 2)), ((64, 1, 16, 512), (32, 8, 256)))"
)


def measure(setup, action):
    """Seconds and peak megabytes: the median of three runs, or of one if that is slow."""
    code = TIMED.format(setup=setup, action=action)
    runs = [in_fresh_python(code)]
    return (
        sorted(runs + [in_fresh_python(code) for _ in range(2)])[1] if runs[0][0] < 10 else runs[0]
    )


def run():
    with tempfile.TemporaryDirectory() as folder:
        plot = f"plot_fragment_tv(accumulator(Fragment, {{}}), {folder!r}, formats='png')"
        results = []
        for name, setup in (("ours", OURS), ("TileLang", TILELANG)):
            results.append(measure(setup, plot.format(64)))
            with Image.open(Path(folder) / "layout.png") as image:
                seconds, memory = results[-1]
                yield f"64x64 TV plot, {name}: {seconds:.2f} s, {memory:.0f} MB, {image.size}"
        (fast, small), (slow, large) = results
        yield f"  {slow / fast:.0f}x faster, {small / large:.0%} of the memory"
        yield f"128x128 thread/value PNG: {measure(OURS, plot.format(128))[0]:.1f} s"

        save = f"lx.save(accumulator(Fragment, {{}}), {folder!r} + '/a.{{}}')"
        fast = measure(OURS, save.format(32, "png"))[0]
        draw = f"draw_tv_layout(tv, {folder!r} + '/b.png', grid_shape=(32, 32))"
        slow = measure(TENSOR_LAYOUTS, draw)[0]
        yield f"save 32x32 PNG: {fast:.2f} s; tensor-layouts {slow:.1f} s ({slow / fast:.0f}x)"
        for side, ending in ((64, "svg"), (128, "png"), (1024, "png")):
            seconds = measure(OURS, save.format(side, ending))[0]
            size = (Path(folder) / f"a.{ending}").stat().st_size / 1e6
            yield f"save {side}x{side} {ending.upper()}: {seconds:.2f} s, {size:.2f} MB"

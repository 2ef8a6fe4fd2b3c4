"""The built site, from a plain file server with no compression, with an empty cache each time."""

import statistics
import time

from tests.browser.lab import chromium
from tests.website.visitor import Visitor, hosting

RUNS = 5
TOUR = "00_tour.ipynb"
ITS_EXPLORER = 1  # the cell


def front_page(visitor):
    start = time.perf_counter()
    visitor.page.goto(visitor.address, wait_until="commit")
    visitor.preview()
    yield "front page, first picture", time.perf_counter() - start
    explorer = visitor.live_explorer()
    yield "front page, live", time.perf_counter() - start
    for title, action in {
        "a slider": lambda: explorer.slide("Threads"),
        "1024x1024": lambda: explorer.set("Shape", "1024x1024"),
    }.items():
        start = time.perf_counter()
        action()
        yield f"front page, {title}", time.perf_counter() - start


def jupyterlite(visitor):
    start = time.perf_counter()
    visitor.open_lesson(TOUR)
    visitor.run_cell(ITS_EXPLORER)
    visitor.explorer()
    yield "JupyterLite, live", time.perf_counter() - start


def run():
    samples, sizes = {}, {}
    with chromium() as browser, hosting() as host:
        for _ in range(RUNS):
            for route in (front_page, jupyterlite):
                host.sent.clear()
                visitor = Visitor(browser, host)
                for title, seconds in route(visitor):
                    samples.setdefault(title, []).append(seconds)
                sizes[route.__name__] = sum(host.sent), len(host.sent)
                visitor.page.context.close()
    for route, (size, requests) in sizes.items():
        yield f"{route}: {size / 1e6:.1f} MB in {requests} requests"
    medians = {title: statistics.median(times) for title, times in samples.items()}
    for title, times in samples.items():
        yield f"{title}: {medians[title]:.2f} s ({min(times):.2f} to {max(times):.2f})"
    yield f"ratio: {medians['front page, live'] / medians['JupyterLite, live']:.2f}"

"""The built site, from a plain file server with no compression, with an empty cache each time."""

import statistics
import time

import psutil

from layout_explorer.course.contents import LESSONS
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


def gigabytes_of_pages():
    """Pages that several processes share are divided among them."""
    children = psutil.Process().children(recursive=True)
    renderers = [each for each in children if "--type=renderer" in " ".join(each.cmdline())]
    return sum(each.memory_full_info().pss for each in renderers) / 1e9


def memory_after_each_lesson(visitor):
    visitor.open_lesson(TOUR)
    for lesson in LESSONS[:6]:
        visitor.command("docmanager:open", path=lesson.notebook)
        visitor.page.wait_for_url(f"**/*path={lesson.notebook}")
        visitor.wait_for_kernel()
        visitor.python("import layout_explorer as lx; lx.explore()")
        time.sleep(3)
        yield f"{gigabytes_of_pages():.2f}"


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
        sizes_in_turn = ", ".join(memory_after_each_lesson(Visitor(browser, host)))
    yield f"the page's memory after each of six lessons, GB: {sizes_in_turn}"
    for route, (size, requests) in sizes.items():
        yield f"{route}: {size / 1e6:.1f} MB in {requests} requests"
    medians = {title: statistics.median(times) for title, times in samples.items()}
    for title, times in samples.items():
        yield f"{title}: {medians[title]:.2f} s ({min(times):.2f} to {max(times):.2f})"
    yield f"ratio: {medians['front page, live'] / medians['JupyterLite, live']:.2f}"

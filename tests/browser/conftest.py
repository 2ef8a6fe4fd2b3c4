from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.browser.lab import chromium_for_tests, jupyter_lab


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all of these, so that they share a server and one browser runs at a time."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="package")
def browser():
    with chromium_for_tests() as launched:
        yield launched


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    with jupyter_lab(browser, tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture(scope="package")
def open_page(lab):
    with lab.notebook("", run=False) as page:
        yield page


@pytest.fixture
def notebook(open_page):
    """Runs the given cells in a page that stays open, since opening one takes most of a test."""

    def started(*cells):
        open_page.start_over("import layout_explorer as lx\n" + cells[0], *cells[1:])
        open_page.run_all()
        return open_page

    yield started
    assert (open_page.errors, open_page.outside) == ([], [])


@pytest.fixture
def own_notebook(lab):
    """For a test that reloads, restarts or saves. Afterwards its page must have stayed clean."""
    with ExitStack() as stack:
        pages = []

        def opened(*cells, **options):
            pages.append(stack.enter_context(lab.notebook(*cells, **options)))
            return pages[-1]

        yield opened
        assert [(page.errors, page.outside) for page in pages] == [([], [])] * len(pages)

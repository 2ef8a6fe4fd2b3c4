import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.browser.lab import NoBrowserError, chromium, jupyter_lab


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all of these, so that they share a server and one browser runs at a time."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="package")
def browser():
    with ExitStack() as stack:
        try:
            yield stack.enter_context(chromium())
        except NoBrowserError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(
                f"BROWSER TESTS NOT RUN: {error}"
            )


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    with jupyter_lab(browser, tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def notebook(lab):
    """Opens a notebook of the given cells, and afterwards insists that its page stayed clean."""
    with ExitStack() as stack:
        pages = []

        def opened(*cells, **options):
            pages.append(stack.enter_context(lab.notebook(*cells, **options)))
            return pages[-1]

        yield opened
        assert [(page.errors, page.outside) for page in pages] == [([], [])] * len(pages)

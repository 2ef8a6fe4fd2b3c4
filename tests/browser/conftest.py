import os
from contextlib import ExitStack

import pytest

from tests.browser.lab import NoBrowserError, chromium, jupyter_lab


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

from pathlib import Path

import pytest

from tests.browser.lab import chromium_for_tests, give_up
from tests.website.visitor import SITE, Visitor, hosting


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes those with a browser, while the other takes the notebooks' own."""
    for item in items:
        if item.path.parent == Path(__file__).parent and "host" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("website"))


@pytest.fixture(scope="package", autouse=True)
def _built():
    if not (SITE / "index.html").exists():
        give_up("SITE TESTS NOT RUN: put npm on PATH, and run `make site`")


@pytest.fixture(scope="package")
def browser():
    with chromium_for_tests() as launched:
        yield launched


@pytest.fixture(scope="package")
def host():
    with hosting() as running:
        yield running


@pytest.fixture
def visit(browser, host):
    """Makes visitors, and afterwards insists that each one's page stayed clean."""
    visitors = []

    def arrived(profile=browser, **context):
        visitors.append(Visitor(profile, host, **context))
        return visitors[-1]

    yield arrived
    for visitor in visitors:
        visitor.page.context.close()
    assert [(each.errors, each.outside) for each in visitors] == [([], [])] * len(visitors)

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.website.visitor import SITE


def test_every_link_within_the_site_leads_somewhere():
    pages = [SITE / "index.html", *(SITE / "manual").rglob("*.html")]
    broken = []
    for page in pages:
        for link in map(urlsplit, re.findall(r'(?:href|src)="([^"#]+)', page.read_text())):
            lessons = [SITE / "course" / "files" / n for n in parse_qs(link.query).get("path", [])]
            if not link.scheme and not all(x.exists() for x in (page.parent / link.path, *lessons)):
                broken.append((page.name, link.geturl()))
    assert (len(pages) > 20, broken) == (True, [])


def test_the_manual_can_be_searched(visit):
    visitor = visit()
    page = visitor.page
    page.goto(f"{visitor.address}manual/")
    page.get_by_placeholder("Search").fill("wavefront")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results")).to_contain_text("Shared memory and bank conflicts")
    page.goto(f"{visitor.address}manual/search.html?q=check+a+warp+table")
    expect(page.locator("#search-results a").first).to_have_attribute("href", re.compile("warps"))

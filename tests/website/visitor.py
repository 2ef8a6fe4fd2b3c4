"""Serve the built site as a plain host would, and visit it. The benchmark uses this too."""

import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lab import Explorer, Page

ROOT = Path(__file__).parents[2]
SITE = ROOT / "build" / "site"
SUB_PATH = "/a/lecture/"
OTHER_PATH = "/other/lecture/"  # a second copy of the site, on the same origin
PATIENCE_MS = 120_000
# A page in the background gives nothing the focus, and so has no current widget by itself.
_BRING_FORWARD = """(name) => {
  const shell = window.jupyterapp?.shell;
  const panel = [...(shell?.widgets("main") ?? [])].find((x) => x.context?.path === name);
  if (panel?.context.isReady) shell.activateById(panel.id);
  return panel?.context.isReady && shell.currentWidget === panel;
}"""


class Host:
    """Files alone, with no compression and no headers of its own. It counts what it sends."""

    def __init__(self, port):
        self.origin = f"http://127.0.0.1:{port}/"
        self.address = f"http://127.0.0.1:{port}{SUB_PATH}"
        self.sent = []
        self.served = []  # the paths whose bytes were sent
        self.to_drop = {}  # by a part of a path: how many of its downloads will be cut short


@contextmanager
def hosting():
    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            path = path.replace(OTHER_PATH, SUB_PATH, 1)
            if not path.startswith(SUB_PATH):
                return str(SITE / "outside the site")
            return super().translate_path(path.removeprefix(SUB_PATH))

        def send_header(self, keyword, value):
            if keyword == "Content-Length":
                host.sent.append(int(value))
            super().send_header(keyword, value)

        def copyfile(self, source, target):
            host.served.append(self.path)
            part = next((x for x, left in host.to_drop.items() if left and x in self.path), None)
            if part is None:
                return super().copyfile(source, target)
            host.to_drop[part] -= 1
            return target.write(source.read(1000))

        def log_message(self, *_):
            pass

        def send_error(self, code, *details):
            """A browser asks every host for an icon of its own accord."""
            super().send_error(204 if self.path == "/favicon.ico" else code, *details)

    server = ThreadingHTTPServer(("127.0.0.1", 0), lambda *given: Handler(*given, directory=SITE))
    host = Host(server.server_port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield host
    finally:
        server.shutdown()
        server.server_close()


class Visitor(Page):
    """Each has a profile of its own, with nothing cached or stored."""

    def __init__(self, browser, host, **context):
        super().__init__(browser, host.origin, **context)
        self.address = host.address

    def open_explorer(self, address=None):
        self.page.goto(address or self.address)
        return self.live_explorer()

    def live_explorer(self):
        expect(self.page.locator("#preview")).to_have_count(0, timeout=PATIENCE_MS)
        return self.explorer()

    def preview(self):
        return Explorer(self.page, self.page.locator("#preview"))

    def show_lesson(self, name):
        """Its kernel may still be starting."""
        self.page.bring_to_front()
        self.page.goto(f"{self.address}course/lab/?path={name}")
        self.page.wait_for_function(_BRING_FORWARD, arg=name, timeout=PATIENCE_MS)

    def open_lesson(self, name):
        self.page.goto(f"{self.address}course/lab/?path={name}")
        self.wait_for_kernel()

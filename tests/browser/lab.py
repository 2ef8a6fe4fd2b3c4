"""Drive a real JupyterLab in headless Chromium. Benchmarks and screenshots use this too."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

import layout_explorer as lx

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=20_000)


class NoBrowserError(Exception):
    pass


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        on_path = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
        path = next(on_path, playwright.chromium.executable_path)
        if not Path(path).exists():
            raise NoBrowserError(
                "no Chromium: put one on PATH, or run `playwright install chromium`"
            )
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        browser.with_profile = partial(
            playwright.chromium.launch_persistent_context, executable_path=path, args=QUIET
        )
        yield browser
        browser.close()


def give_up(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@contextmanager
def chromium_for_tests():
    with ExitStack() as stack:
        try:
            yield stack.enter_context(chromium())
        except NoBrowserError as error:
            give_up(f"BROWSER TESTS NOT RUN: {error}")


@contextmanager
def serving(command, folder, environment=None):
    """Run a server that takes --port, and give its address once it answers."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    private = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    env = (
        os.environ | {name: str(folder / ".home" / name) for name in private} | (environment or {})
    )
    env["PATH"] = f"{Path(command[0]).parent}{os.pathsep}{env['PATH']}"
    log = folder / ".server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, f"--port={port}"], cwd=folder, env=env, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 90
        while True:
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/api", timeout=5).close()
                break
            except urllib.error.HTTPError:
                break
            except OSError:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(log.read_text()) from None
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}", server.pid
    finally:
        server.terminate()
        server.wait(30)


def kept_in(address, panel):
    """The settings of one panel, as the app's address holds them."""
    return lx.explore(state=address).state["panels"][panel]


class Lab:
    def __init__(self, browser, folder, address, token, pid):
        self.browser, self.folder, self.address = browser, folder, address
        self.token, self.pid = token, pid

    @contextmanager
    def notebook(self, *cells, name=None, run=True, route=None, **context):
        """A page with a notebook open: the file `name`, or a new one of these cells."""
        # In a workspace of its own, or it might open another page's notebook too.
        route = route or f"lab/workspaces/{secrets.token_hex(3)}/tree"
        if name is None:
            name = f"trial-{secrets.token_hex(3)}.ipynb"
            sources = ["import layout_explorer as lx\n" + cells[0], *cells[1:]]
            document = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
            document.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
            nbformat.write(document, self.folder / name)
        page = Page(self.browser, self.address, **context)
        try:
            page.page.goto(f"{self.address}/{route}/{name}?token={self.token}&reset")
            page.wait_for_kernel()
            if run:
                page.run_all()
            yield page
        except BaseException:
            page.page.screenshot(path=self.folder / "failure.png")
            raise
        finally:
            page.page.evaluate("window.jupyterapp?.shell.currentWidget?.sessionContext.shutdown()")
            page.page.context.close()


@contextmanager
def jupyter_lab(browser, folder, command=None):
    token = secrets.token_hex(8)
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        "--allow-root",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
    ]
    settings = folder / ".home" / "settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text(
        '{"fetchNews": "false", "checkForUpdates": false}'
    )
    environment = {"JUPYTERLAB_SETTINGS_DIR": str(settings.parents[1])}
    command = command or [sys.executable, "-m", "jupyterlab"]
    with serving([*command, *options], folder, environment) as (address, pid):
        yield Lab(browser, folder, address, token, pid)


class Page:
    """A browser page that records console errors, outside requests and messages to the kernel."""

    def __init__(self, browser, origin, **context):
        context.setdefault("viewport", {"width": 1366, "height": 768})
        is_profile = hasattr(browser, "new_cdp_session")  # one that is kept on disk
        self.page = (browser if is_profile else browser.new_context(**context)).new_page()
        self.errors, self.outside, self.sent, self.received = [], [], [], []
        local = (origin, "data:", "blob:")
        self.page.on("console", self._hear)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        everything = self.page.context  # it hears workers too
        everything.on("request", lambda r: r.url.startswith(local) or self.outside.append(r.url))
        self.page.on("websocket", self._listen)

    def _hear(self, message):
        """JupyterLab's debugger complains if a restart overtakes its request."""
        if message.type == "error" and "restore the debugger state" not in message.text:
            self.errors.append(message.text)

    def _listen(self, socket):
        if "/api/kernels/" in socket.url:
            socket.on("framesent", lambda frame: self.sent.append(frame))
            socket.on("framereceived", lambda frame: self.received.append(len(frame)))

    def wait_for_kernel(self):
        self.page.wait_for_function(
            """() => { const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
                       const k = context?.session?.kernel;
                       return k?.connectionStatus === "connected" && k.status === "idle"; }""",
            timeout=90_000,
        )

    def command(self, name, **arguments):
        """Playwright would wait for ever for one that does not end."""
        self.page.evaluate(
            """([name, args]) => new Promise((resolve, reject) => {
                 setTimeout(() => reject(new Error(`${name} did not end`)), 180000);
                 window.jupyterapp.commands.execute(name, args).then(() => resolve(), reject);
               })""",
            [name, arguments],
        )

    def start_over(self, *sources):
        """With these cells alone, and none of the kernel's names."""
        self.page.keyboard.press("Escape")
        self.page.mouse.move(0, 0)
        self.python("%reset -f")
        self.page.evaluate(
            """(sources) => {
              const {sharedModel} = jupyterapp.shell.currentWidget.model;
              const before = sharedModel.cells.length;
              const cells = sources.map((source) => ({cell_type: "code", source}));
              sharedModel.insertCells(before, cells);
              sharedModel.deleteCellRange(0, before);
            }""",
            sources,
        )
        for record in (self.errors, self.outside, self.sent, self.received):
            record.clear()

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 0")
        self.scroll_to(0)

    def scroll_to(self, cell):
        """JupyterLab does not draw the cells that are out of view."""
        self.page.evaluate(f"void jupyterapp.shell.currentWidget.content.scrollToItem({cell})")

    def python(self, code):
        """What `code` prints in the notebook's kernel."""
        return self.page.evaluate(
            """async (code) => {
              const {kernel} = jupyterapp.shell.currentWidget.sessionContext.session;
              const future = kernel.requestExecute({code});
              let printed = "";
              future.onIOPub = ({content}) => { printed += content.text ?? content.evalue ?? ""; };
              await future.done;
              return printed.trim();
            }""",
            code,
        )

    def cells(self):
        """Each cell of the open notebook, as it would be saved."""
        return self.page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")

    def set_cell(self, number, source):
        self.page.evaluate(
            """([number, source]) => { const {model} = jupyterapp.shell.currentWidget;
                                       model.cells.get(number).sharedModel.setSource(source); }""",
            [number, source],
        )

    def go_to_cell(self, number):
        self.page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {number}")
        self.scroll_to(number)
        return self.page.locator(".jp-Cell.jp-mod-active .jp-OutputArea")

    def run_cell(self, number):
        output = self.go_to_cell(number)
        self.command("notebook:run-cell")
        return output

    def explorer(self, number=0):
        return Explorer(self.page, self.page.locator(".lx-explorer").nth(number))


class Explorer:
    """One explorer on a page, or an exported picture."""

    def __init__(self, page, root):
        self.page, self.root = page, root
        self.scene = root.locator(".lx-scene:visible")
        self.wait()

    def wait(self, after=None):
        revision = f':not([data-revision="{after}"])' if after else ""
        expect(self.root.locator(f".lx-scene[data-revision]{revision}:visible")).to_have_count(
            1, timeout=60_000
        )

    @contextmanager
    def repainting(self):
        before = self.root.locator(".lx-scene").get_attribute("data-revision")
        yield
        self.wait(after=before)

    def part(self, name):
        return self.root.locator(f".lx-{name}:visible")

    def reach(self, target):
        """Open the fold or the menu that hides it, as a user would."""
        openers = self.root.locator(".lx-top [data-key^='fold.'], .lx-opens:enabled")
        for opener in () if self._appears(target) else openers.all():
            is_open = "true" in map(opener.get_attribute, ("aria-pressed", "aria-expanded"))
            if not is_open:
                opener.click()
                if self._appears(target):
                    break
                opener.click()
        return target

    def _appears(self, target):
        """Once Python has answered."""
        expect(self.root).not_to_have_attribute("data-python", re.compile("asked|busy"))
        return target.count() > 0

    def control(self, label):
        name = self.page.locator(f'label:text-is("{label}")')
        return self.reach(self.root.locator(".lx-field:visible", has=name))

    def type(self, label, text):
        editor = self.root.locator(f'.cm-content[aria-label="{label}"]')
        if self._appears(self.part("editor")) and label == "Kernel":
            editor.press("Control+a")
            self.page.keyboard.insert_text(text)
            return
        box = self.control(label).locator("input[type=text], textarea")
        box.fill(text)
        if self._appears(box) and box.evaluate("box => box.matches(':focus')"):
            box.press("Tab")

    def set(self, label, value):
        """Change a text box or a menu, and wait for the new picture."""
        with self.repainting():
            if label != "Kernel" and self.control(label).locator("select").count():
                self.control(label).locator("select").select_option(label=value)
            else:
                self.type(label, value)

    def slide(self, label, key="ArrowRight"):
        with self.repainting():
            self.control(label).locator("input[type=range]").press(key)

    def press(self, label):
        self.reach(self.root.get_by_role("button", name=label)).first.click()

    def tab(self, title):
        tab = self.root.get_by_role("tab", name=title)
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        self.settle()

    def settle(self):
        """Until the grids are drawn for the room that they have."""
        drawn = "(view) => !view.busy && !view.waiting && view.drawnIn === String(view.room())"
        self.page.wait_for_function(
            f"(root) => ({drawn})(root.querySelector('.lx-scene').sceneView)",
            arg=self.root.element_handle(),
        )

    def view(self, script, argument=None):
        return self.scene.evaluate(f"(root, arg) => ({script})(root.sceneView, arg)", argument)

    def hover(self, grid, row, column):
        self.settle()
        panes = "(root, grid) => root.sceneView.frames[grid].panes[0].element.parentElement"
        self.scene.evaluate_handle(panes, grid).as_element().scroll_into_view_if_needed()
        x, y = self.view(
            "(view, [g, r, c]) => view.frames[g].panes.find((p) => p.holds(r, c)).centreOf(r, c)",
            [grid, row, column],
        )
        self.page.mouse.move(x, y)

    def click(self, grid, row, column):
        self.hover(grid, row, column)
        self.page.mouse.down()
        self.page.mouse.up()

    def glyphs(self, grid, layer, *fields):
        """Rows of the data that Bokeh is drawing in one layer."""
        rows = self.view(
            """(view, [g, layer, fields]) => view.frames[g].panes.flatMap((pane) => {
                 const data = layer === "labels" ? pane.labels.data : pane.sources[layer].data;
                 return [...data[fields[0]]].map((_, n) => fields.map((field) => data[field][n]));
               })""",
            [grid, layer, fields],
        )
        return list(map(tuple, rows))

    def labels(self, grid):
        rows = self.glyphs(grid, "labels", "y", "x", "text")
        return {(int(y), int(x)): text.replace("\n", " ") for y, x, text in rows}

    def lit(self, grid, layer="strong"):
        return {(int(top), int(left)) for top, left in self.glyphs(grid, layer, "top", "left")}

"""What every verb shares: its output options, its printout and its exit status."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import wraps
from pathlib import Path
from typing import IO, Any, NamedTuple

import click

from layout_explorer.core import limits
from layout_explorer.core.finding import NOT_CHECKED, FaultError, LayoutError, errors
from layout_explorer.core.result import Result
from layout_explorer.output.files import write_whole
from layout_explorer.output.save import checked_format
from layout_explorer.render.files import file_bytes
from layout_explorer.render.text import as_summary, as_text
from layout_explorer.views.registry import scene_of

EXIT_STATUS = (
    "Exit status: 0 if all is well, 1 for a fault, 2 for input that is bad or was not read."
)
_SOURCES = "layout_explorer.sources"


@contextmanager
def refusals(as_json: bool, status: int = 2) -> Iterator[None]:
    """Turn a refusal into a message and an exit status."""
    try:
        yield
    except (LayoutError, OSError) as error:
        if as_json:
            click.echo(json.dumps({"ok": False, "error": str(error)}))
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(1 if isinstance(error, FaultError) else status) from None


class Report(NamedTuple):
    """`data` gives the JSON fields beyond the common ones. `grids` is how many are printed."""

    result: Result
    data: Callable[[], Mapping[str, Any]] = dict
    view: Mapping[str, Any] = {}
    grids: int | None = None
    failed: bool = False  # for a verb that fails on more than errors
    postscript: str = ""
    unread: str = ""  # what the verdict does not cover; it comes before the verdict
    is_partial: bool = False  # the result itself says what it does not cover

    @property
    def status(self) -> int:
        faults = [fault for fault in errors(self.result.findings) if fault.code not in NOT_CHECKED]
        if faults or self.failed:
            return 1
        return 0 if self.result.ok and not (self.unread or self.is_partial) else 2


def verb(build: Callable[..., Report]) -> click.Command:
    """Make a command of a function that returns a report."""

    @wraps(build)
    def run(output: tuple[Path, ...], as_json: bool, **arguments: Any) -> None:
        with refusals(as_json):
            formats = [checked_format(path) for path in output]
            report = build(**arguments)
            scene = scene_of(report.result, **report.view)
            if report.unread:
                scene = replace(scene, summary=f"{report.unread} {scene.summary}")
            for path in output:
                _check_not_a_source(path)
            for path, format in zip(output, formats, strict=True):
                write_whole(path, file_bytes(scene, format))
        ok = report.status == 0
        if as_json:
            findings = [asdict(finding) for finding in report.result.findings]
            common = {"ok": ok, "summary": scene.summary, "findings": findings}
            click.echo(json.dumps(common | dict(report.data()), default=lambda a: a.tolist()))
        else:
            short = report.grids == 0 or output
            click.echo(as_summary(scene) if short else as_text(scene, report.grids))
            click.echo(report.postscript, nl=bool(report.postscript))
        raise SystemExit(report.status)

    command = click.command(epilog=EXIT_STATUS)(run)
    click.option(
        "-o",
        "--output",
        multiple=True,
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write a .png, .svg, .pdf, .html, .txt or .csv file. May be repeated.",
    )(command)
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")(command)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several options as one decorator, listed by --help in this order."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _remember_source(file: IO[Any]) -> None:
    with suppress(OSError):  # a stream in memory is no file
        status = os.fstat(file.fileno())
        click.get_current_context().meta.setdefault(_SOURCES, []).append(status)


def _check_not_a_source(output: Path) -> None:
    path = os.path.expanduser(output)  # noqa: PTH111 - Path raises on an unknown ~user
    sources = click.get_current_context().meta.get(_SOURCES, [])
    with suppress(OSError):  # it does not exist yet
        status = Path(os.path.realpath(path)).stat()
        if any(os.path.samestat(status, source) for source in sources):
            raise LayoutError(f"{output} is this command's own input. Write to another file.")


def read_file(path: str) -> str:
    """A file's text; - is standard input."""
    if path == "-" and sys.stdin is None:
        raise LayoutError("Standard input is closed. Pipe the text in, or give a file.")
    try:
        with click.open_file(path, encoding="utf-8-sig") as file:
            _remember_source(file)
            text: str = file.read(limits.MAX_TEXT_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise LayoutError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > limits.MAX_TEXT_CHARACTERS:
        raise LayoutError(f"{path} is over {limits.MAX_TEXT_CHARACTERS:,} characters long.")
    return text

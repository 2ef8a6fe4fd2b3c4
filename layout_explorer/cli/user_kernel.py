"""The user's own Python, which the command runs: a script, or a kernel named as `file.py:name`."""

import ast
import re
import runpy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

from layout_explorer.cli.reporting import read_file
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing
from layout_explorer.kernels.capturing.launches import Launches
from layout_explorer.kernels.capturing.session import capture
from layout_explorer.kernels.front_ends.tilelang import handover

_NAMED = re.compile(r"(?P<file>[^\n]{1,4000}\.py)(?::(?P<name>\w*))?")
_BEFORE_A_NAME = re.compile(r",\s*(?=\w+\s*=)")


def names_a_kernel(source: str) -> bool:
    return bool(_NAMED.fullmatch(source))


@contextmanager
def user_kernel(source: str) -> Iterator[Any]:
    """Inside it, an error of the user's code or of TileLang is passed on as a refusal."""
    named = _NAMED.fullmatch(source)
    assert named is not None
    file, name = named["file"], named["name"]
    if not name:
        raise LayoutError(
            f"Name a TileLang kernel, as in {file}:matmul, which runs the file. "
            "To inspect the launches that a script makes, add --run."
        )
    handover.check_installed()
    with _running(file):
        yield _kernel_in(runpy.run_path(file, run_name=Path(file).stem), file, name)


def captured_script(file: str, arch: str | None, threshold: float | None) -> Launches:
    with (
        _running(file),
        patch.object(sys, "argv", [file]),
        capture(arch, threshold=threshold) as found,
    ):
        try:
            runpy.run_path(file, run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise
    return found


@contextmanager
def _running(file: str) -> Iterator[None]:
    read_file(file)  # so that it is known to be there, and -o cannot replace it
    folder = str(Path(file).resolve().parent)
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):  # standard output is the report's
            yield
    except LayoutError:
        raise
    except (Exception, SystemExit) as error:
        raise LayoutError(f"{type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)


def _kernel_in(names: dict[str, Any], file: str, name: str) -> Any:
    kernels = [key for key, value in names.items() if handover.is_tilelang(value)]
    if name not in kernels:
        others = f" It has {listing(kernels, most=20)}." if kernels else ""
        raise LayoutError(f"{file} has no TileLang kernel called {name}.{others}")
    return names[name]


def literals(args: Sequence[str]) -> dict[str, Any]:
    """A value that is not a Python literal, such as float16, is a string."""
    values = {}
    for assignment in (part for arg in args for part in _BEFORE_A_NAME.split(arg)):
        name, equals, text = map(str.strip, assignment.partition("="))
        if not (equals and name.isidentifier()):
            raise LayoutError(f"Write an argument as in n=1024, and not as {brief(assignment)}.")
        try:
            values[name] = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
        except (ValueError, SyntaxError):
            values[name] = text
    return values

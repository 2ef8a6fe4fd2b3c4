"""Run handed-in notebooks afresh, and see which exercises their code solves."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError

_MOST_BYTES = 50_000_000  # of one notebook
_LOAD_EXERCISES = """
import importlib, sys
sys.path.insert(0, {folder!r})
importlib.import_module({name!r})
"""
_ASK = """
from IPython.display import publish_display_data as _publish
from layout_explorer.course.progress import verdicts_as_json as _verdicts
_publish({"text/plain": _verdicts()})
"""
_GRACE_SECONDS = 30  # for our own cells


class HandedIn(NamedTuple):
    """`content` is empty if it could not be read."""

    student: str
    name: str
    content: bytes


@dataclass
class Marks:
    solved: set[str] = field(default_factory=set)
    unjudged: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def handed_in(folder: Path) -> Iterator[HandedIn]:
    """A student has one notebook, one zip file or one folder, which bears their name."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        student = entry.name if entry.is_dir() else entry.stem
        paths = sorted(entry.rglob("*")) if entry.is_dir() else [entry]
        shown = (path for path in paths if not _is_hidden(path.relative_to(folder)))
        found = [HandedIn(student, *each) for path in shown for each in _notebooks_in(path)]
        yield from found or [HandedIn(student, entry.name, b"")]


def _notebooks_in(path: Path) -> list[tuple[str, bytes]]:
    try:
        if path.suffix.lower() == ".ipynb":
            return [(path.name, path.read_bytes() if path.stat().st_size < _MOST_BYTES else b"")]
        if path.suffix.lower() != ".zip":
            return []
        with zipfile.ZipFile(path) as archive:
            members = [x for x in archive.infolist() if x.filename.endswith(".ipynb")]
            return [
                (each.filename, archive.read(each) if each.file_size < _MOST_BYTES else b"")
                for each in members
                if not _is_hidden(Path(each.filename))
            ]
    except (OSError, RuntimeError, zipfile.BadZipFile):
        return [(path.name, b"")]


def _code_in(content: bytes) -> list[str]:
    cells = json.loads(content)["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def mark(notebook: HandedIn, exercises: Path | None, seconds: int, marks: Marks) -> None:
    """Add to `marks`. Saved outputs count for nothing."""
    try:
        sources = _code_in(notebook.content)
    except (ValueError, LookupError, TypeError, RecursionError):
        marks.remarks.append(f"{notebook.name} has no notebook that can be read.")
        return
    # After a cell that ends its Python, or never ends, all the others are run again without it.
    left = dict(enumerate(sources, 1))
    while True:
        with tempfile.TemporaryDirectory() as folder:
            failures, fatal = _run(left, exercises, seconds, folder, marks)
        if fatal is None:
            break
        marks.remarks.append(f"{notebook.name}: code cell {fatal} {failures[fatal]}.")
        del left[fatal]
    marks.remarks += [f"{notebook.name}: code cell {n} {x}." for n, x in failures.items()]


def _run(
    sources: dict[int, str], exercises: Path | None, seconds: int, folder: str, marks: Marks
) -> tuple[dict[int, str], int | None]:
    """What went wrong, by the cell's number; and the cell that ended the run, if one did."""
    # With no folders of kernels, the only one is this very Python.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    if os.name == "posix":  # so that no port is opened
        manager.transport, manager.ip = "ipc", str(Path(folder, ".kernel"))
    document = nbformat.v4.new_notebook()
    client = NotebookClient(document, manager, allow_errors=True, shutdown_kernel="immediate")

    def run(source: str, timeout: int) -> Any:
        client.timeout = timeout
        document.cells = [nbformat.v4.new_code_cell(source)]
        return client.execute_cell(document.cells[0], 0).outputs

    failures: dict[int, str] = {}
    with client.setup_kernel(cwd=folder, cleanup_kc=True):
        if exercises:
            place = exercises.resolve()
            run(_LOAD_EXERCISES.format(folder=str(place.parent), name=place.stem), _GRACE_SECONDS)
        for number, source in sources.items():
            try:
                errors = [each.ename for each in run(source, seconds) if "ename" in each]
                solved, unjudged = json.loads(run(_ASK, _GRACE_SECONDS)[-1].data["text/plain"])
            except CellTimeoutError:
                return {number: f"ran for over {seconds} s"}, number
            except (DeadKernelError, AttributeError, LookupError, ValueError):
                return {number: "broke its Python"}, number
            if errors:
                failures[number] = f"raised {errors[0]}"
            marks.solved.update(solved)
            marks.unjudged.update(unjudged)
    return failures, None

"""What a report may pass on. People attach reports in public, and a folder's name is theirs."""

import re
from collections import Counter
from dataclasses import replace

from layout_explorer.analysis.kernel.capture import Capture
from layout_explorer.analysis.kernel.operation import base_name
from layout_explorer.notations.triton.ir.model import Module

# In quotes: any file of a source position, and any other absolute path.
_QUOTED_PATH = re.compile(
    r'(?<=")(?:[^"\n]{1,4000}(?=":\d+:\d)|(?:~?/|[A-Za-z]:[\\/]|\\\\)[^"\n]{1,4000}(?="))'
)
_FOLDERS = re.compile(r"(?<![\w.:/)\]])(?:~?/|[A-Za-z]:\\)(?:[\w.@+-]{1,255}[/\\]+){1,64}")


class ShortNames:
    """A path's last part. Files that share one are numbered, so that they stay apart."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._uses: Counter[str] = Counter()

    def of(self, path: str) -> str:
        if path not in self._names:
            name = base_name(path)
            self._uses[name] += 1
            self._names[path] = name if self._uses[name] == 1 else f"{name} ({self._uses[name]})"
        return self._names[path]

    def in_dump(self, text: str) -> str:
        return _QUOTED_PATH.sub(lambda found: self._in_string(found[0]), text)

    def _in_string(self, path: str) -> str:
        """MLIR doubles a backslash. A single one starts an escaped byte."""
        return self.of(path.replace("\\\\", "/").replace("\\", "\0")).replace("\0", "\\")


def own_lines(module: Module) -> dict[int, str]:
    """By their numbers in the paste, without the log around them."""
    names = ShortNames()
    return {number: names.in_dump(module.lines[number - 1]) for number in module.span}


def shared_dump(module: Module) -> str:
    """Blank lines keep its lines' numbers."""
    return "\n" * (module.span.start - 1) + "\n".join(own_lines(module).values()) + "\n"


def without_folders(message: str) -> str:
    """
    >>> without_folders("In /home/me/work/matmul.py:12, i // 4 is not affine")
    'In matmul.py:12, i // 4 is not affine'
    """
    return _FOLDERS.sub("", message)


def with_plain_messages(capture: Capture) -> Capture:
    """TileLang's messages quote the kernel's file, and the files of its own installation."""

    def plain(message: str) -> str:
        return without_folders(message.replace(capture.file, base_name(capture.file)))

    failure = capture.failure and replace(capture.failure, error=plain(capture.failure.error))
    return replace(capture, log=plain(capture.log), failure=failure)


def shared_capture(capture: Capture) -> Capture:
    names = ShortNames()
    capture = replace(with_plain_messages(capture), file=names.of(capture.file))
    runs = tuple(replace(run, file=names.of(run.file)) for run in capture.runs)
    if capture.failure is None:
        return replace(capture, runs=runs)
    parties = tuple(replace(each, file=names.of(each.file)) for each in capture.failure.parties)
    return replace(capture, runs=runs, failure=replace(capture.failure, parties=parties))

"""What a report may pass on. People attach reports in public, and a folder's name is theirs."""

import re
from collections import Counter

from layout_explorer.kernels.operation import base_name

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


def without_folders(message: str) -> str:
    """
    >>> without_folders("In /home/me/work/matmul.py:12, i // 4 is not affine")
    'In matmul.py:12, i // 4 is not affine'
    """
    return _FOLDERS.sub("", message)

"""Write a file whole, or leave the old one as it was."""

import errno
import os
import secrets
import shutil
from pathlib import Path

from layout_explorer.core.finding import LayoutError


def write_whole(path: Path, content: bytes) -> None:
    """An existing file keeps its mode, and one that is read-only is refused."""
    try:
        _replace(Path(os.path.realpath(path.expanduser())), content)
    except OSError as error:
        refusal = _refusal_that_is_also(type(error))(
            f"Cannot write {path}: {error.strerror or error}."
        )
        refusal.errno = error.errno
        raise refusal from None
    except (ValueError, RuntimeError) as error:  # a NUL in the name, or an unknown ~user
        raise LayoutError(f"Cannot write {str(path)!r}: {error}.") from None


def _replace(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device is not ours to replace
        path.write_bytes(content)
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.touch()
        if path.exists():
            shutil.copymode(path, draft)
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _refusal_that_is_also(kind: type[OSError]) -> type[OSError]:
    """So that callers may catch either LayoutError or the system's own, such as PermissionError."""
    return type("WriteError", (LayoutError, kind), {})

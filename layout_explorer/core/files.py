"""A text file that the user names."""

import os
from pathlib import Path

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError


def read_text(
    path: str | os.PathLike[str],
    most: int = limits.MAX_TEXT_CHARACTERS,
    argument: str | None = None,
) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(most + 1)
    except OSError as error:
        raise LayoutError(f"Cannot read {path}: {error.strerror}.", argument=argument) from None
    except UnicodeDecodeError:
        message = f"{path} is not UTF-8 text. Save it as UTF-8."
        raise LayoutError(message, argument=argument) from None
    limits.check_text(text, most)
    return text

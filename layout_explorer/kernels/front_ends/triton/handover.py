"""The dump and the Python of a Triton kernel, from text, from files or from its own objects."""

import linecache
import os
import re
from collections.abc import Mapping
from typing import Any

from layout_explorer.core.files import read_text
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief

_IR_FILE = re.compile(r"[^\n]{1,4000}\.(?:ttgir|mlir)")


def texts_of(source: Any, python: Any) -> tuple[str, str]:
    if not isinstance(python, str | os.PathLike | None):
        python = _python_of_function(python)
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _IR_FILE.fullmatch(source)):
        text = read_text(source)
    elif isinstance(source, str):
        text = source
    else:
        text = _ir_of(source)
        python = python or _python_of(source)
    if isinstance(python, os.PathLike) or (python and re.fullmatch(r"[^\n]*\.py", python)):
        python = read_text(python)
    return text, python or ""


def _ir_of(kernel: Any) -> str:
    stages = getattr(kernel, "asm", None)
    if isinstance(stages, Mapping) and "ttgir" in stages:
        return str(stages["ttgir"])
    raise LayoutError(
        "Expected the text of a .ttgir file, its path, a compiled Triton kernel or a TileLang "
        f"kernel, but got {brief(kernel)}. A Triton launch returns the compiled kernel, "
        "as in `compiled = kernel[grid](...)`, and so does `triton.compile`."
    )


def _python_of(kernel: Any) -> str:
    """From the function itself, and never from a path in the IR. A notebook's cells work too."""
    function = getattr(getattr(kernel, "src", None), "fn", None)
    return _python_of_function(function) if function else ""


def _python_of_function(function: Any) -> str:
    code = getattr(getattr(function, "fn", function), "__code__", None)
    if code is None:
        message = f"python must be the kernel's source, its path or itself, not {brief(function)}."
        raise LayoutError(message, argument="python")
    text = "".join(linecache.getlines(code.co_filename))
    compiled = str(getattr(function, "src", ""))  # Triton's own copy, from when it was defined
    return text if "".join(compiled.split()) in "".join(text.split()) else compiled

"""What compilers print, for lessons and examples to work on where no compiler is installed."""

from pathlib import Path

from layout_explorer.core.arguments import one_of

_FILES = {
    "attention error": "attention_error.txt",
    "CUDA transpose": "transpose.cu",
    "slow transpose": "slow_transpose.ttgir",
    "slow transpose source": "slow_transpose.txt",
}


def example(name: str) -> str:
    """A text to practise on.

    "attention error" is a layout conflict in TileLang's words. "slow transpose" is the IR that
    Triton made of a kernel, and "slow transpose source" is that kernel. "CUDA transpose" is C++
    with a bank conflict.

    >>> example("slow transpose").count("tt.load")
    1
    """
    file = _FILES[one_of(name, _FILES, "name")]
    return (Path(__file__).parent / "examples" / file).read_text(encoding="utf-8")

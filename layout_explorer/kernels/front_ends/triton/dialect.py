"""How a Triton user can act on an offered layout."""

from collections.abc import Mapping

from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.kernels.trace import Array, Dialect, Remedy
from layout_explorer.notations.writing import in_every_notation

_PROVE_MORE = (
    "Triton chooses the layout from what it can prove: let it see which stride is 1, and give "
    "hints with tl.multiple_of and tl.max_contiguous."
)


class TritonDialect(Dialect):
    may_pad = False
    undrawable = "These arguments break what the kernel was compiled for."

    def for_threads(self, spellings: Mapping[str, str]) -> Remedy:
        remedy = _in_gluon(spellings)
        return remedy._replace(words=f"{_PROVE_MORE} {remedy.words}".strip())

    def for_memory(
        self, array: Array, better: MemoryLayout, spellings: Mapping[str, str]
    ) -> Remedy:
        return _in_gluon(in_every_notation(better))


def _in_gluon(spellings: Mapping[str, str]) -> Remedy:
    expression = spellings["Gluon"].partition("  #")[0]
    if expression.startswith("gl."):
        return Remedy("In Gluon, write", expression, spellings)
    return Remedy("", "", spellings)

"""How a Triton user can act on an offered layout."""

import ast
import math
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

    def __init__(self, warps: int = 0) -> None:
        self._warps = warps

    def for_threads(self, spellings: Mapping[str, str]) -> Remedy:
        """A layout for other warps than the kernel's would not compile."""
        remedy = _in_gluon(spellings)
        if _warps_in(remedy.code) != self._warps:
            remedy = Remedy("", "", {})
        return remedy._replace(words=f"{_PROVE_MORE} {remedy.words}".strip())

    def for_memory(
        self, array: Array, better: MemoryLayout, spellings: Mapping[str, str]
    ) -> Remedy:
        return _in_gluon(in_every_notation(better))


def _warps_in(expression: str) -> int:
    call = ast.parse(expression or "None", mode="eval").body
    fields = {each.arg: each.value for each in getattr(call, "keywords", ())}
    if "warp_bases" in fields:
        return 1 << len(ast.literal_eval(fields["warp_bases"]))
    blocked = fields.get("warps_per_cta") or next(iter(getattr(call, "args", [])[2:]), None)
    return math.prod(ast.literal_eval(blocked)) if blocked else -1


def _in_gluon(spellings: Mapping[str, str]) -> Remedy:
    expression = spellings["Gluon"].partition("  #")[0]
    if expression.startswith("gl."):
        return Remedy("In Gluon, write", expression, spellings)
    return Remedy("", "", spellings)

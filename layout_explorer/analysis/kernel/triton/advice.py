"""How a Triton user can act on an offered layout."""

from collections.abc import Mapping

PROVE_MORE = (
    "Outside Gluon, Triton chooses the layout from what it can prove: let it see which stride is "
    "1, and give hints with tl.multiple_of and tl.max_contiguous."
)


def in_gluon(spellings: Mapping[str, str]) -> str:
    """A sentence to append, with its space. It is empty if the layout has no Gluon form."""
    expression = spellings["Gluon"].partition("  #")[0]
    return f" In Gluon, that is {expression}." if expression.startswith("gl.") else ""

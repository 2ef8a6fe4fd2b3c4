"""A shared layout as a line of TileLang."""

from layout_explorer.analysis.banks.suggest import Option
from layout_explorer.notations.writing import write


def annotation_of(buffer: str, option: Option) -> str:
    return f"T.annotate_layout({{{buffer}: {write(option.layout, 'tilelang')}}})"

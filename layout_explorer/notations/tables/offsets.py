"""A table of whole numbers, as people type, print or save one."""

import re
from decimal import Decimal

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief

_NUMBER = re.compile(
    r"[-+]?(?:0x[0-9a-f]{1,15}|[0-9]{1,18}(?:\.0*)?|[0-9]\.[0-9]{1,20}e\+?0?[0-9])"
)


def read_matrix(text: str) -> list[list[int]] | list[int]:
    """Rows are the innermost brackets, or else the lines. A single row or column comes flat."""
    limits.check_text(text)
    text = text.lower().replace("\N{MINUS SIGN}", "-").lstrip("\ufeff")
    if "..." in text or "…" in text:
        raise LayoutError("The printout was shortened with '...'. Print all of it, with .tolist().")
    parts = re.findall(r"\[([^\[\]]*)\]", text) if "[" in text else text.splitlines()
    rows = [words for part in parts if (words := re.findall(r"""[^\s,;|"`]+""", part))]
    while rows and _is_heading(rows[0], len(rows[-1])):
        del rows[0]
    if not rows:
        raise LayoutError("There are no numbers. Give a line for each row, such as 0, 32, 64.")
    for number, row in enumerate(rows, 1):
        if wrong := [word for word in row if _value(word) is None]:
            raise LayoutError(f"Row {number}: {brief(wrong[0])} is not a whole number.")
        if len(row) != len(rows[0]):
            raise LayoutError(f"Row {number} has {len(row)} numbers, but row 1 has {len(rows[0])}.")
    table = [[_value(word) or 0 for word in row] for row in rows]
    return table if min(len(table), len(table[0])) > 1 else [x for row in table for x in row]


def _value(word: str) -> int | None:
    if not _NUMBER.fullmatch(word):
        return None
    number = int(word, 16) if "x" in word else Decimal(word)
    return int(number) if number == int(number) else None


def _is_heading(row: list[str], width: int) -> bool:
    """A title or header. A full row with a number in it is data, even if its first cell is bad."""
    numbers = [_NUMBER.fullmatch(word) is not None for word in row]
    return not numbers[0] and (len(row) != width or not any(numbers))

"""The stated size limits, which are checked before allocating."""

import sys

from layout_explorer.core.finding import LayoutError

IN_BROWSER = sys.platform == "emscripten"
MAY_COMPILE = "LAYOUT_EXPLORER_COMPILES"  # in the environment of a served app: 1 or 0
MAX_PLACEMENTS = 2**22
MAX_TABLE_CELLS = 2**23  # threads x slots, holes included
MAX_ID = 2**31 - 1
MAX_RANK = 32
MAX_FORMULA_CHARACTERS = 20_000
MAX_FORMULA_NODES = 2_000
MAX_FORMULA_DEPTH = 120
MAX_DEPTH_IN_BROWSER = 200  # of any Python text, as `nesting.python_depth` counts
MAX_JSON_DEPTH = 40
MAX_INTEGER_BITS = 256
MAX_TEXT_CHARACTERS = 20_000_000


def check_placements(count: int, subject: str, argument: str | None = None) -> None:
    if count > MAX_PLACEMENTS:
        raise LayoutError(
            f"{subject} needs {count:,} placements; the limit is {MAX_PLACEMENTS:,}. "
            "Look at one tile of it: larger layouts usually repeat.",
            argument=argument,
        )


def check_table(threads: int, slots: int) -> None:
    if threads * slots > MAX_TABLE_CELLS:
        raise LayoutError(
            f"{threads:,} threads x {slots:,} slots make a table of {threads * slots:,} cells; "
            f"the limit is {MAX_TABLE_CELLS:,}. Check the formulas for a stride that is too large."
        )


def check_text(text: str, most: int = MAX_TEXT_CHARACTERS) -> None:
    if len(text) > most:
        raise LayoutError(f"The text has {len(text):,} characters; the limit is {most:,}.")

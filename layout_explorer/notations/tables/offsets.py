"""A table of whole numbers, as people type, print or save one."""

import csv
import itertools
import re
from decimal import Decimal

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.paste import without_log_prefix

_NUMBER = re.compile(
    r"([-+]?(?:0x[0-9a-f]{1,15}|[0-9]{1,18}(?:\.0*)?|[0-9]\.[0-9]{1,20}e\+?0?[0-9]))[ul]{0,3}"
)
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(?:[, '_][0-9]{3})+")
_NARROW_THOUSANDS = re.compile(r"(?<=[0-9])[\u2009\u202f](?=[0-9]{3}\b)")
_SPACED_THOUSANDS = re.compile(r"(?<![\w.])[1-9][0-9]{0,2}(?: [0-9]{3})+(?![\w.])")
_PADDED_WITH_ZEROS = re.compile(r"(?<![\w.])(?<![0-9] )0[0-9]")
_BARE_HEX = re.compile(r"(?<![\w.])[0-9a-f]{1,15}(?=h?(?![\w.]))h?")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,0{1,2}")
_OPENING = "[({"
_CLOSING = "])}"
_INDEX_HEADINGS = ("", "row", "index", "idx", "i", "#", "unnamed: 0")
_MISSING = ("nan", "none", "null", "inf")
_ASIDES = re.compile(
    r"""(?://|(?<!\S)\#[ ]).* | /\*[^*\n]{0,200}\*/ | ```\w*
    | ^[a-z][^\n:=\[{]{0,200}:[ ]*$                       # a title
    | ^\[\d+[ ]rows[ ]x[ ]\d+[ ]columns\]                 # pandas
    | ^[ ]{0,80}(?:row[ ]?\d+|\w{0,40}offsets?)[ ]?[:=](?=[ ]*-?\d)
    | \.(?:astype|to|cuda|cpu|numpy|tolist|contiguous|int|long)\([^()\n]{0,80}\)
    | \bnp\.u?(?:int|float)\d+\((-?[\d.]+)\)""",
    re.VERBOSE | re.MULTILINE,
)
_RESHAPE = re.compile(r"\.(?:reshape|view)\(\(?(-?\d{1,7}), ?(-?\d{1,7})\)?\)\s*\Z")
_WRAPPERS = re.compile(r"(?:as|nd)?array|(?:as_|int|long)?tensor|matrix|dataframe|list|tuple|print")
_COMPUTES = re.compile(
    r"""[\])}][ ]*(?:\.[a-z]\w*|[-+*/%@&^<>]+[ ]*[\w(\[.-]+)
    | (?:[\w)][ ]?[+*/%@&^<-]{1,2}[ ]?|[-~])(?:[a-z][\w.]{0,40})?[\[({]""",
    re.VERBOSE,
)
Cells = list[list[str]]
Matrix = list[list[int]] | list[int]


def read_matrix(text: str, multiple: int) -> Matrix:
    """Rows are the innermost brackets, or else the lines. A single row or column comes flat.

    The numbers should be multiples of `multiple`, which tells them from row and column numbers.
    """
    limits.check_text(text)
    _check_count(text)
    text = "\n".join(map(without_log_prefix, text.lstrip("\ufeff").splitlines()))
    text = _NARROW_THOUSANDS.sub("", text.lower().replace("\N{MINUS SIGN}", "-"))
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    if "..." in text or "…" in text:
        raise LayoutError("The printout was shortened with '...'. Print all of it, with .tolist().")
    text = _ASIDES.sub(r"\1", text)
    text = _without_spaced_thousands(_with_hex_marks(text, multiple), multiple)
    if reshape := _RESHAPE.search(text):
        flat = _numbers(text[: reshape.start()], multiple)
        return _reshaped(flat, int(reshape[1]), int(reshape[2]))
    return _numbers(text, multiple)


def _with_hex_marks(text: str, multiple: int) -> str:
    """`printf("%x")` writes no 0x. Then some number has a letter, or all are padded with zeros.

    Only a table that makes sense in that base, and in no other, is taken for one.
    """
    words = [word.removesuffix("h") for word in re.findall(r"\w+", text)]
    if not words or "." in text or not all(map(_BARE_HEX.fullmatch, words)):
        return text
    has_letters = not all(map(str.isdecimal, words))
    is_padded = len({*map(len, words)}) == 1 and any(word[0] == "0" for word in words)
    is_no_decimal = has_letters or (is_padded and any(int(word) % multiple for word in words))
    is_no_decimal |= bool(re.search(r"[0-9]h\b", text))
    has_header = all(
        word[0].isalpha() for word in re.findall(r"\w+", text.strip().partition("\n")[0])
    )
    if has_header or not is_no_decimal or any(int(word, 16) % multiple for word in words):
        return text
    return _BARE_HEX.sub(lambda word: "0x" + word[0].removesuffix("h"), text)


def _without_spaced_thousands(text: str, multiple: int) -> str:
    """`1 024` is one number, since nobody writes 024. But `32 256` may well be two."""
    spaced = _SPACED_THOUSANDS.findall(text)
    joined = _SPACED_THOUSANDS.sub(lambda number: number[0].replace(" ", ""), text)

    def is_one(number: str) -> bool:
        return any(part[0] == "0" or int(part) % multiple for part in number.split())

    has_marks = re.search(r"[0-9] *[,;|\t] *-?[0-9]", text)
    if spaced and has_marks and not re.search("[0-9] +-?[0-9]", joined):
        if any(map(is_one, spaced)):
            return joined
        if not re.search("[,|\t]", text):  # as MATLAB parts its rows
            return text
    elif not any(" 0" in number for number in spaced) or _PADDED_WITH_ZEROS.search(text):
        return text
    elif all(is_one(number) and number.count(" ") == 1 for number in spaced):
        return joined
    raise LayoutError(
        f"In {brief(spaced[0])}, a space may part two numbers or mark thousands. "
        "Put commas between the numbers, or leave the thousands unmarked."
    )


def _reshaped(numbers: Matrix, rows: int, columns: int) -> Matrix:
    try:
        matrix: Matrix = np.reshape(numbers, (rows, columns)).tolist()
    except ValueError:
        message = f"{np.size(numbers)} numbers cannot be reshaped to ({rows}, {columns})."
        raise LayoutError(message) from None
    return matrix


def _numbers(text: str, multiple: int) -> Matrix:
    bracketed = re.search(r"[\[({]\s*[-+]?[0-9][^\])}]*[,\s]|[\[({]\s*[\[({]|^\s*[\[({]", text)
    rows = _in_brackets(text) if bracketed else _without_labels(_in_lines(text), multiple)
    if not rows:
        raise LayoutError("There are no numbers. Give a line for each row, such as 0, 32, 64.")
    table = [[_value(cell, number) for cell in row] for number, row in enumerate(rows, 1)]
    for number, row in enumerate(table, 1):
        if len(row) != len(table[0]):
            raise LayoutError(
                f"Row {number} has {len(row)} numbers, but row 1 has {len(table[0])}."
            )
    return table if min(len(table), len(table[0])) > 1 else [x for row in table for x in row]


def _check_count(text: str) -> None:
    if len(text) > 2 * limits.MAX_PLACEMENTS:
        spaced = text.translate(dict.fromkeys(map(ord, ",;|[](){}"), " "))
        if len(spaced.split(maxsplit=limits.MAX_PLACEMENTS)) > limits.MAX_PLACEMENTS:
            raise LayoutError(f"There are over {limits.MAX_PLACEMENTS:,} numbers, the limit.")


def _value(cell: str, row: int) -> int:
    if _THOUSANDS.fullmatch(cell):
        cell = re.sub("[, '_]", "", cell)
    elif _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    if found := _NUMBER.fullmatch(cell):
        number = int(found[1], 16) if "x" in cell else Decimal(found[1])
        if number == int(number):
            return int(number)
    raise LayoutError(
        f"Row {row}: {brief(cell) if cell else 'an empty cell'} is not a whole number."
    )


def _in_brackets(text: str) -> Cells:
    """The rows of one bracketed list, or of several that stand on lines of their own."""
    text = re.sub(
        r"\b(?:out|in) ?\[\d+\]:|(?<=\w)(?:\[\d*\])+(?= *=)|\b(?:shape|size)=\([\d, ]*\)", "", text
    )
    _check_nothing_is_computed(text)
    rows: Cells = []
    opened: list[str] = []
    position = 0
    innermost = False
    for bracket in re.finditer(r"[\[\](){}]", text):
        between = text[position : bracket.start()]
        position = bracket.end()
        if bracket[0] in _OPENING:
            _check_no_numbers(between)
            opened.append(bracket[0])
            innermost = True
            continue
        if not opened or _CLOSING[_OPENING.index(opened.pop())] != bracket[0]:
            raise LayoutError(f"A {bracket[0]} closes nothing, so the start looks cut off.")
        if not innermost:
            _check_no_numbers(between)
        elif re.search("[0-9]", between) or (between.strip() and opened[-1:] == ["["]):
            rows.append(_split(" ".join(between.split()).removesuffix(","), ","))
        innermost = False
    if opened:
        raise LayoutError(f"A {opened[-1]} is never closed, so the printout looks cut short.")
    _check_no_numbers(text[position:])
    return rows


def _check_nothing_is_computed(text: str) -> None:
    calls = re.findall(r"\b([a-z_]\w*)\((?= *(?:[-\d\[(]|[\w.]{1,40}\())", text)
    unknown = next((name for name in calls if not _WRAPPERS.fullmatch(name)), None)
    arithmetic = _COMPUTES.search(text)
    if piece := unknown or (arithmetic and arithmetic[0]):
        raise LayoutError(
            f"{brief(piece)} changes the numbers, and code is not run. Paste the printed result."
        )


def _check_no_numbers(text: str) -> None:
    """Between the rows, only words such as `dtype=int32` may stand."""
    if stray := re.search(r"(?:^|[,\n])[ \t]*(-?[0-9]\w*|none|nan|null)[ \t]*(?:[,\n]|\Z)", text):
        raise LayoutError(f"{brief(stray[1])} stands outside the brackets of every row.")


def _in_lines(text: str) -> Cells:
    lines = [line for line in text.splitlines() if re.search(r"\w", line)]
    lines = [line for line in lines if not re.match(r"(?:name: .*)?dtype: ", line)]  # pandas
    separator = next((mark for mark in "\t;|," if lines and mark in lines[-1].strip(" ;")), " ")
    return [_split(line, separator) for line in lines]


def _split(line: str, separator: str) -> list[str]:
    """The cells of a line. Spaces part numbers too, unless they are in quotes."""
    line = (
        line.strip(" `").strip("|")
        if separator == "|"
        else line.strip(" `").removesuffix(";" if separator != ";" else "")
    )
    if (
        separator == ","
        and re.search(r"(?:^|\s)[1-9][0-9]{0,2},[0-9]{3}\b", line)
        and re.search(r"[0-9],? +[0-9]", line)
    ):
        raise LayoutError(
            f"In {brief(line)}, a comma may part two numbers or mark thousands. "
            "Leave thousands commas out."
        )
    try:
        (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise LayoutError(f"Cannot read {brief(line)}: {error}.") from None
    cells = [cell.strip() for cell in cells]
    if cut := [cell for cell in cells[1:] if separator == "," and re.fullmatch("0[0-9]{2}", cell)]:
        raise LayoutError(
            f"{brief(cut[0])} looks like the end of a number with a thousands comma. "
            "Leave those commas out, or put such numbers in quotes."
        )
    while cells and not cells[-1]:
        cells.pop()
    if '"' in line or not any(map(_is_number, cells + line.split()[:1])):
        return cells
    return [word for cell in cells for word in (cell.split() or [""])]


def _is_number(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in (_NUMBER, _THOUSANDS, _DECIMAL_COMMA))


def _without_labels(rows: Cells, multiple: int) -> Cells:
    """Without titles, a header, and the index column that pandas and spreadsheets add."""
    start = next(
        (n for n, row in enumerate(rows) if not _is_heading(row, len(rows[-1]))), len(rows)
    )
    header = rows[start - 1] if start else None
    rows = rows[start:]
    if len(rows) > 1 and rows[0][0] == "" and _counts_up(rows[0][1:]):  # to_csv
        header = rows[0]
        rows = rows[1:]
    elif len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1 and _counts_up(rows[0]):  # print
        header = ["", *rows[0]]
        rows = rows[1:]
    if not rows:
        return rows
    first_column = [row[0] for row in rows]
    indexed = len(rows[0]) > 1 and (_counts_up(first_column) or _counts_up(first_column, 1))
    is_slice = first_column[0].isdecimal() and _counts_up(first_column, int(first_column[0][:9]))
    indexed = indexed or (is_slice and len(rows) > 1 and len(rows[0]) > 1)
    if indexed and header and (header[0] in _INDEX_HEADINGS or len(header) == len(rows[0]) - 1):
        return [row[1:] for row in rows]
    if indexed and len(rows) > 1 and _all_multiples([row[1:] for row in rows], multiple):
        raise LayoutError(
            "The first column counts up by one, so it looks like row numbers. Remove it, or head "
            "it `row`."
        )
    if (
        len(rows) > 1
        and len(rows[0]) > 1
        and _counts_up(rows[0])
        and _all_multiples(rows[1:], multiple)
    ):
        raise LayoutError("The first row counts up by one, so it looks like a header. Remove it.")
    return rows


def _counts_up(cells: list[str], start: int = 0) -> bool:
    return bool(cells) and all(cell == str(n) for n, cell in zip(itertools.count(start), cells))


def _all_multiples(rows: Cells, multiple: int) -> bool:
    return all(
        cell.isdecimal() and len(cell) < 19 and int(cell) % multiple == 0
        for row in rows
        for cell in row
    )


def _is_heading(row: list[str], width: int) -> bool:
    """A title or header. A row that starts with a digit, or is full and has a number, is data."""
    words = [cell for cell in row if cell]
    if not words or re.match(r"[-+]?[0-9]\S*$", words[0]):
        return not words
    if all(word in _MISSING for word in words):
        return False
    numbers = [word for word in " ".join(words).split() if _is_number(word)]
    if len(numbers) >= max(width, 2) and " ".join(words).endswith(" ".join(numbers)):
        return False  # a whole row, behind a label that we do not know
    return len(row) != width or not any(map(_is_number, row))

"""Make Python of a paste that is not: blank its prose, join its wraps and rebuild its indents."""

import ast
import re
from dataclasses import dataclass

from layout_explorer.analysis.loops.trees import is_half_a_line
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import python_tree
from layout_explorer.core.wording import brief

_MOST_LINES_OF_A_STATEMENT = 60
_MOST_WRAPS = 6
_HEADER = re.compile(r"\bfor\b\s*\(?[\w\s,]{1,200}?\)?\s*\bin\s+[\w.]{1,40}\.[Pp]arallel\s*\(")
_FOLLOWS_A_BLOCK = re.compile(r"(?:else|elif\b.*|try|except\b.*|finally)\s*:\s*(?:#.*)?", re.DOTALL)
_STRINGS_AND_COMMENTS = re.compile(r""""[^"]*"|'[^']*'|#.*""")
_STARTS_LIKE_CODE = re.compile(
    r"""[\w.]+(?:\s*[,:][^=]*)?\s*[-+*/]?=|[\w.]+\s*[(\[]|[@"']|[a-z]+\b"""
)


def outside_the_loop(number: int, line: str) -> LayoutError:
    return LayoutError(
        f"Line {number}, {brief(line.strip())}, looks like part of the loop before it, but is not "
        "indented under it. Indent it, or join it to the line that it continues."
    )


@dataclass
class _Statement:
    """One or more lines of the text. If it is not `code`, it is prose or it is broken."""

    row: int
    indent: int
    text: str
    code: bool
    rows: int = 1

    @property
    def opens_block(self) -> bool:
        return self.code and not _parses(self.text) and not self.text.startswith("@")


@dataclass
class _Block:
    header: _Statement
    in_loop: bool
    indent: int | None = None  # of its body, once that has begun

    def holds(self, statement: _Statement) -> bool:
        if self.indent is None:
            return statement.indent > self.header.indent
        return statement.indent >= self.indent


def repaired(lines: list[str], is_error: bool) -> str:
    """Python with the same statements on the same rows."""
    rows = [""] * (len(lines) + 1)
    blocks: list[_Block] = []
    last_loop = None
    for statement in [*_statements(lines), _Statement(len(lines), -1, "pass", code=True)]:
        while blocks and not blocks[-1].holds(statement):
            closed = blocks.pop()
            if closed.indent is None and not closed.in_loop:
                rows[closed.header.row] = "    " * len(blocks) + "pass"
        in_loop = bool(blocks) and blocks[-1].in_loop
        if last_loop and not in_loop:
            _check_not_cut_off(statement, last_loop)
            last_loop = None
            if is_error:  # what follows may quote the same loop from the user's file
                break
        if in_loop:
            _check_in_loop(statement, blocks[-1])
        elif not statement.code and _HEADER.match(lines[statement.row].lstrip()):
            python_tree(_completed(statement.text), "exec")  # raises, and points at the place
        elif not statement.code or statement.text.startswith("@"):
            continue
        elif _FOLLOWS_A_BLOCK.fullmatch(statement.text):
            statement.text = "if ...:"  # its own `if` may not have been copied
        if blocks and blocks[-1].indent is None:
            blocks[-1].indent = statement.indent
        for offset, line in enumerate(("    " * len(blocks) + statement.text).split("\n")):
            rows[statement.row + offset] = line
        if not in_loop and _HEADER.match(statement.text):
            last_loop = statement
        if statement.opens_block:
            blocks.append(_Block(statement, in_loop or last_loop is statement))
    return "\n".join(rows)


def _check_in_loop(statement: _Statement, block: _Block) -> None:
    if not statement.code:
        python_tree(_completed(statement.text), "exec")  # raises, and points at the place
    if block.indent not in (None, statement.indent):
        raise LayoutError(
            f"Line {statement.row + 1}, {brief(statement.text)}, is indented unlike the line "
            "before it, so its place in the loop is not clear."
        )


def _check_not_cut_off(following: _Statement, loop: _Statement) -> None:
    """Prose may follow a loop, but not broken code that is indexed by its variables."""
    variables = set(re.findall(r"\w+", loop.text.partition(" in ")[0])) - {"for"}
    indices = " ".join(re.findall(r"\w\[([^\]]*)", following.text))
    is_code = re.match(r"[-+*/%),\]]|\w+\[|.*\s=\s", following.text)
    if not following.code and is_code and variables & set(re.findall(r"\w+", indices)):
        raise outside_the_loop(following.row + 1, following.text)


def _statements(lines: list[str]) -> list[_Statement]:
    statements: list[_Statement] = []
    row = 0
    while row < len(lines):
        text = lines[row].strip()
        if not text or text.startswith("#"):
            row += 1
            continue
        statement = _statement_at(lines, row)
        previous = statements[-1] if statements else None
        adjacent = previous and previous.code and previous.row + previous.rows == row
        if previous and adjacent and (whole := _continued(previous, statement)):
            previous.text = whole
            previous.rows += statement.rows
        else:
            statements.append(statement)
        row += statement.rows
    return statements


def _statement_at(lines: list[str], row: int) -> _Statement:
    """The fewest lines from `row` on that are a statement, or else that one line as prose."""
    text = lines[row].lstrip()
    indent = len(lines[row]) - len(text)
    if header := _HEADER.search(text):
        text = text[header.start() :]
    elif not _STARTS_LIKE_CODE.match(text):
        return _Statement(row, indent, text, code=False)
    following = lines[row + 1 : row + _MOST_LINES_OF_A_STATEMENT]
    whole = text
    for extra, line in enumerate([*following, None]):
        if not _is_open(whole):
            if _is_statement(whole):
                return _Statement(row, indent, whole, code=True, rows=extra + 1)
            break
        if line is None or _HEADER.search(line):
            break
        whole += "\n" + line
    if "[" in text or "(" in text or text.startswith("for "):
        for extra in range(1, min(_MOST_WRAPS, len(following)) + 1):
            for glue in (" ", ""):
                whole = glue.join([text, *map(str.strip, following[:extra])])
                if "#" not in whole and _is_statement(whole):
                    return _Statement(row, indent, whole, code=True, rows=extra + 1)
    return _Statement(row, indent, text, code=False)


def _continued(previous: _Statement, statement: _Statement) -> str:
    """The two as one, if the second is the rest of a wrapped line; else nothing."""
    if (
        previous.opens_block
        or "#" in previous.text
        or not re.search(r"\[|^[-+*/%\d]", statement.text)
    ):
        return ""
    if statement.code:
        (parsed, *_) = ast.parse(_completed(statement.text)).body
        if not is_half_a_line(parsed):
            return ""
    candidates = (previous.text + glue + statement.text for glue in (" ", ""))
    return next(filter(_parses, candidates), "")


def _is_open(text: str) -> bool:
    if text.endswith("\\") or text.count('"""') % 2:
        return True
    code = _STRINGS_AND_COMMENTS.sub("", text)
    return sum(map(code.count, "([{")) > sum(map(code.count, ")]}"))


def _completed(text: str) -> str:
    """A header or a decorator, with enough around it to be parsed alone."""
    if text.startswith("@"):
        return f"{text}\ndef _(): pass"
    if re.match(r"else\b|elif\b", text):
        text = f"if _: pass\n{text}"
    if _STRINGS_AND_COMMENTS.sub("", text).rstrip().endswith(":"):
        text += "\n pass"
    return text


def _is_statement(text: str) -> bool:
    return _parses(_completed(text)) or _FOLLOWS_A_BLOCK.fullmatch(text) is not None


def _parses(text: str) -> bool:
    try:
        python_tree(text, "exec")
    except LayoutError:
        return False
    return True

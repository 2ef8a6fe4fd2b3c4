"""The text that costs are marked on: the kernel's Python if we were given it, and else its IR."""

import re
from collections.abc import Sequence

from layout_explorer.analysis.kernel.operation import Operation
from layout_explorer.analysis.kernel.report import Listing
from layout_explorer.core import limits
from layout_explorer.core.finding import Finding
from layout_explorer.notations.triton.ir.model import Module

_AROUND = 2  # lines of a helper function that are shown on each side of an operation


def of(
    module: Module, python: str, operations: Sequence[Operation]
) -> tuple[Listing, tuple[Finding, ...]]:
    """Only the kernel's own lines are kept, so that a report does not give away the whole file."""
    if not python.strip():
        return _of_ir(module), ()
    limits.check_text(python)
    lines = re.split(r"\r\n|\r|\n", python)
    heading = re.compile(rf"\s*def\s+{re.escape(module.name)}\s*\(")
    headings = [number for number, line in enumerate(lines, 1) if heading.match(line)]
    if not module.kernel.frames:
        return _of_ir(module), (_mismatch("The IR has no source positions"),)
    if not headings:
        return _of_ir(module), (_mismatch(f"The source has no `def {module.name}`"),)
    file, start, _ = module.kernel.frames[0]
    shift = min(headings, key=lambda number: abs(number - start)) - start
    body = _body(lines, start + shift)
    used = {each.line + shift for each in operations if each.file == file}
    if shift:  # the kernel alone was pasted, or the file has changed, so no other line is sure
        return Listing(file, {number - shift: lines[number - 1] for number in body}), ()
    near = {n for line in used - set(body) for n in range(line - _AROUND, line + _AROUND + 1)}
    shown = sorted(near.union(body) & set(range(1, len(lines) + 1)))
    return Listing(file, {number: lines[number - 1] for number in shown}), ()


def _body(lines: list[str], heading: int) -> range:
    """The line numbers of the function whose `def` is in that line."""
    indent = _indent(lines[heading - 1])
    last = heading
    for number, line in enumerate(lines[heading:], heading + 1):
        if line.strip() and not line.lstrip().startswith(("#", ")")) and _indent(line) <= indent:
            break
        if line.strip():
            last = number
    return range(heading, last + 1)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _of_ir(module: Module) -> Listing:
    lines = {number: module.lines[number - 1] for number in module.span}
    return Listing("", {n: x for n, x in lines.items() if x and not x.lstrip().startswith("#loc")})


def _mismatch(how: str) -> Finding:
    return Finding("other_source", "warning", f"{how}, so the IR is shown instead.")


def as_text(shown: Listing) -> str:
    """A source that gives this listing again."""
    last = min(max(shown.lines), limits.MAX_TEXT_CHARACTERS // 2)
    return "\n".join(shown.lines.get(number, "") for number in range(1, last + 1))

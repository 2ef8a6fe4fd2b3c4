"""Find the TTGIR module in a file, a paste or a log, and read it."""

import re
from collections import ChainMap
from collections.abc import Iterator

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.wording import brief, count, listing
from layout_explorer.notations.paste import plain_lines, without_prefixes
from layout_explorer.notations.triton.ir import completeness
from layout_explorer.notations.triton.ir.model import Module, symbol_of
from layout_explorer.notations.triton.ir.resolving import Resolver
from layout_explorer.notations.triton.ir.syntax import Definition, Statement, statements

MAX_MODULE_CHARACTERS = 2_000_000
_HEADER = re.compile(r" *module\b.*\{$")
_WARPS = re.compile(r'\.num-warps\\?"? *=')
_KERNEL = re.compile(r" *tt\.func (?:public )?@([\w.$]+)")
_DEFINITION = re.compile(r" *(?:#[\w.$]+ *=|$)")
_COMMENT = re.compile(r" *(?://|$)")


def is_dump(text: str) -> bool:
    """Whether `text` looks like a whole kernel, and not like some of its lines."""
    return "tt.func" in text and "tt.return" in text and bool(_WARPS.search(text))


def read_module(text: str) -> Module:
    for lines in _readings(text):
        if found := list(_modules(lines)):
            break
    else:
        raise _no_module(text)
    body, _ = found[-1]
    span = _with_definitions(lines, body)
    own = lines[span.start : span.stop]
    if (size := sum(map(len, own))) > MAX_MODULE_CHARACTERS:
        raise LayoutError(
            f"The module has {size:,} characters; the limit is {MAX_MODULE_CHARACTERS:,}. "
            "Inspect a version of the kernel that unrolls less."
        )
    parts = statements(own, span.start + 1)
    resolver = Resolver([part for part in parts if isinstance(part, Definition)])
    module = resolver.op(next(part for part in parts if isinstance(part, Statement)), ChainMap())
    defined = [op for op in module.walk() if op.name == "tt.func" and op.regions]
    functions = {symbol_of(op): op for op in defined}
    kernels = [op for op in defined if "private" not in op.words]
    if len(kernels) != 1:
        raise LayoutError(f"The module has {len(kernels)} public functions, but a kernel has one.")
    completeness.check(functions)
    attributes = {name.partition(".")[2]: value for name, value in module.attributes.items()}
    remarks = tuple(_left_out(lines, span, [name for _, name in found]))
    numbers = range(span.start + 1, span.stop + 1)
    return Module(functions, kernels[0], attributes, lines, numbers, remarks)


def _readings(text: str) -> Iterator[list[str]]:
    """As it stands; then without a log's prefixes; then as a string's repr or JSON."""
    lines = plain_lines(text, unescape=False)
    yield lines
    if is_dump(text):
        yield without_prefixes(lines)
        yield plain_lines(text.strip().strip("'\"").replace('\\"', '"'))


def _modules(lines: list[str]) -> Iterator[tuple[range, str]]:
    """The lines of each module that has layouts and a kernel, and that kernel's name."""
    starts = [row for row, line in enumerate(lines) if "module" in line and _HEADER.match(line)]
    for start, limit in zip(starts, [*starts[1:], len(lines)], strict=False):
        stop = _end_of(lines, start, limit)
        kernel = next(filter(None, map(_KERNEL.match, lines[start:stop])), None)
        if kernel and _WARPS.search(lines[start]):
            yield range(start, stop), kernel[1]


def _end_of(lines: list[str], start: int, limit: int) -> int:
    depth = 0
    for row in range(start, limit):
        line = lines[row].partition(" //")[0].strip()
        depth += line.endswith("{") - line.startswith("}")
        if depth == 0:
            return row + 1
    return limit


def _with_definitions(lines: list[str], body: range) -> range:
    start, stop = body.start, body.stop
    while start and _DEFINITION.match(lines[start - 1]):
        start -= 1
    while stop < len(lines) and _DEFINITION.match(lines[stop]):
        stop += 1
    return range(start, stop)


def _left_out(lines: list[str], span: range, kernels: list[str]) -> Iterator[Finding]:
    where = f"lines {span.start + 1:,} to {span.stop:,}"
    if others := sorted(set(kernels) - {kernels[-1]}):
        yield Finding(
            "other_kernels",
            "warning",
            f"Only {kernels[-1]}, in {where}, was inspected. The text also has {listing(others)}.",
            "Give each kernel's IR by itself.",
        )
    elif len(kernels) > 1:
        message = f"The text has {len(kernels):,} modules. The last, in {where}, was inspected."
        yield Finding("other_modules", "note", message)
    elif outside := sum(not _COMMENT.match(x) for x in lines[: span.start] + lines[span.stop :]):
        message = f"The module is in {where}; {count(outside, 'line')} outside it went unread."
        yield Finding("other_text", "note", message)


def _no_module(text: str) -> LayoutError:
    way_out = "Give all of a .ttgir file, or of kernel.asm['ttgir']."
    if "tt.func" not in text:
        return LayoutError(f"There is no Triton kernel in {brief(text[:200].strip())}. {way_out}")
    if not re.search(r"#(?:ttg|triton_gpu|blocked)", text):
        return LayoutError(f"This is TTIR, which has no layouts yet. {way_out}")
    return LayoutError(f"The IR lacks its `module attributes {{...}} {{` line. {way_out}")

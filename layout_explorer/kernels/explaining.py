"""PTX knows what really runs. A compiler's IR knows why: which buffer, conversion or reduction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.operation import Detail, Operation, base_name
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.trace import Position, Site, Trace

_PURPOSES = {"convert": "a conversion", "reduc": "a reduction", "scan": "a scan"}
_PURPOSES |= {"gather": "a gather", "histogram": "a histogram", "atomic": "an atomic's result"}
_OF_THE_COMPILER = "The compiler lays this buffer out itself. Other block sizes or warps may help."


def explained(
    operations: Iterable[Operation], reader: Trace, run: Callable[[Trace], KernelReport]
) -> Iterator[Operation]:
    """With a row more for each conversion. The `reader` is run only if a picture is asked for."""
    by_line = defaultdict(list)
    for site in reader.sites:
        by_line[_line_of(site.positions)].append(site)
    report = cache(partial(run, reader))
    for each in operations:
        sites = by_line.get(_line_of(each.positions)) or _of_its_loop(each, by_line)
        twin = each.unit == "wavefront" and _twin(each, sites)
        if not twin:
            yield replace(each, buffer="") if each.unit == "wavefront" else each
            continue
        is_own = twin.kind == each.kind
        purposes = (words for key, words in _PURPOSES.items() if key in twin.name)
        yield replace(
            each,
            name=twin.name,
            buffer=twin.array.name if is_own and twin.array else "",
            purpose="" if is_own else next(purposes, ""),
            detail=cache(partial(_detail, each, twin, report)),
        )
    for site in reader.sites:
        if site.kind == "convert" and site.positions:
            yield _conversion(site, reader)


def _line_of(positions: tuple[Position, ...]) -> tuple[str, int]:
    """The outermost, since one side may not see into a header."""
    return (base_name(positions[-1].file), positions[-1].line) if positions else ("", 0)


def _of_its_loop(operation: Operation, by_line: Mapping[tuple[str, int], list[Site]]) -> list[Site]:
    """A TileLang loop has all its accesses on its first line."""
    own = _line_of(operation.positions)
    above = max((key for key in by_line if key[0] == own[0] and key < own), default=own)
    return [site for site in by_line.get(above, ()) if site.name == "T.Parallel"]


def _twin(operation: Operation, sites: list[Site]) -> Site | None:
    def likeness(site: Site) -> tuple[bool, bool]:
        is_there = [x[1:] for x in site.positions] == [x[1:] for x in operation.positions]
        is_there = is_there or site.positions[0][1:] == operation.positions[0][1:]
        return is_there, site.kind == operation.kind

    possible = [x for x in sites if x.kind in (operation.kind, "convert", "other")]
    best = max(possible, key=likeness, default=None)
    rivals = [each for each in possible if best and likeness(each) == likeness(best)]
    buffers = {each.array.name for each in rivals if each.array}
    # The PTX does not say which of several buffers it is.
    return replace(best, array=None) if best and len(buffers) > 1 else best


def _detail(operation: Operation, twin: Site, report: Callable[[], KernelReport]) -> Detail:
    if twin.exhibit:
        result, account = twin.exhibit()
        return Detail(result, account=account, advice=_OF_THE_COMPILER)
    with suppress(LayoutError):
        for each in report().operations if twin.kind == operation.kind and twin.array else ():
            if (each.kind, each.positions) == (twin.kind, twin.positions) and each.result:
                return each.detail()
    own = operation.detail()
    return Detail(own.result, account=own.account, advice=_OF_THE_COMPILER)


def _conversion(site: Site, reader: Trace) -> Operation:
    def detail() -> Detail:
        return (
            Detail(site.exhibit().result, account=site.exhibit().account)
            if site.exhibit
            else Detail()
        )

    place = next((x for x in site.positions if x.file == reader.file), site.positions[0])
    return Operation(
        site.kind,
        site.name,
        *place,
        ir_lines=(),
        executions=None,
        positions=site.positions,
        verdict=site.verdict,
        detail=detail,
    )

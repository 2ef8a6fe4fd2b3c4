"""Find every layout in a text, and everything that looks like one but cannot be read.

One pass goes from left to right, and the scanner whose notation starts first claims a span. Then
what touches each span is examined, and what lies between the spans is searched for pieces of
layouts. So nothing is dropped: each piece ends in a layout, or in a refusal with its reason.
"""

import bisect
import re
from collections.abc import Iterator, Mapping

from layout_explorer.core.arch import SOME_AMD, checked_arch
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations import bindings, surroundings
from layout_explorer.notations.brackets import BLOCK_COMMENT
from layout_explorer.notations.cute import scan as cute
from layout_explorer.notations.entries import Entry, Reading
from layout_explorer.notations.found import (
    Build,
    Found,
    Hints,
    Scanner,
    Span,
    refusing,
)
from layout_explorer.notations.paste import Paste, plain_lines, repairs
from layout_explorer.notations.surroundings import COMMENT, STATEMENT
from layout_explorer.notations.tilelang import scan as tilelang
from layout_explorer.notations.triton import gluon, linear
from layout_explorer.notations.triton import scan as triton

Claim = tuple[Span, Scanner | None]
# Of two that start at the same place, the earlier here is asked first.
SCANNERS = (triton.SCANNER, gluon.SCANNER, linear.SCANNER, tilelang.SCANNER, cute.SCANNER)
_DIVIDES = r"(?<=[\w)] //) *[\w.]+ *[;)\]]"
_COMMENT_START = re.compile(
    rf"//(?<![^\s;,)}}]//)(?!{_DIVIDES})|{BLOCK_COMMENT}|#(?:(?<![^\n]#)|(?<=\s#)(?=\s))"
)
_STATED = re.compile(
    r" *(?:#|//) *read with(?: shape=([0-9x]{1,80}))?(?:,? warp_size=([0-9]{1,4}))?"
    r"(?:,? element_bytes=([1248]))?(?:,? arch=(\w{1,20}))?(?:,? start=([0-9]{1,3}))?\s*"
)


def read_text(text: str, hints: Hints) -> Reading:
    """The text as it stands. If part of that fails, a repair is kept if it explains more."""
    lines = plain_lines(text)
    best = _read(Paste(lines), hints)
    if best.entries and not best.failures:
        return best
    for paste in repairs(lines):
        repaired = _read(paste, hints)
        mends = repaired.failures < best.failures and repaired.understood > best.understood
        if mends or not best.entries:
            best = repaired
        if best.entries and not best.failures:
            return best
    return best if best.entries else _read(Paste(lines), hints, skip_comments=False)


def _read(paste: Paste, hints: Hints, skip_comments: bool = True) -> Reading:
    claims = _claims(paste, skip_comments)
    foreign = [span for span, owner in claims if owner not in (None, cute.SCANNER)]
    statements, found = cute.source_in(paste, foreign, hints) if skip_comments else ([], [])
    claims = _outside(claims, statements)
    spans = sorted([*statements, *(span for span, _ in claims)])
    for scanner in SCANNERS:
        found += scanner.read(paste, [span for span, owner in claims if owner is scanner])
    doubts = surroundings.objections(paste, spans) | dict(_leftovers(paste, spans))
    found.sort(key=lambda layout: layout.span.start)
    scanned = [layout for layout in found if layout.span.form != STATEMENT]
    doubts = dict(bindings.unfollowed(paste, scanned, spans)) | doubts
    found = sorted(_with_doubts(paste, found, doubts), key=lambda layout: layout.span.start)
    outcomes: dict[object, Build | LayoutError] = {}
    entries = []
    for layout in found:
        own = _with_stated(_STATED.fullmatch(paste.after(layout.span.stop)), hints)
        if (layout.key, own) not in outcomes:
            outcomes[layout.key, own] = _prepared(layout, own)
        entries.append(Entry(layout, own, outcomes[layout.key, own]))
    commented = sum(_holds_layout(paste, span) for span in spans if span.form == COMMENT)
    return Reading(paste, entries, commented)


def _outside(claims: list[Claim], statements: list[Span]) -> list[Claim]:
    starts = [span.start for span in statements]

    def is_taken(span: Span) -> bool:
        last = bisect.bisect_left(starts, span.stop) - 1
        return last >= 0 and span.start < statements[last].stop

    return [claim for claim in claims if not is_taken(claim[0])]


def _prepared(found: Found, hints: Hints) -> Build | LayoutError:
    try:
        return found.prepare(hints)
    except LayoutError as error:
        return error


def _claims(paste: Paste, skip_comments: bool) -> list[Claim]:
    """Each span with its scanner, in order. A comment has none."""
    patterns = [scanner.start for scanner in SCANNERS]
    if skip_comments:
        patterns.append(_COMMENT_START)
    upcoming = {number: pattern.search(paste.text) for number, pattern in enumerate(patterns)}
    claims: list[Claim] = []
    position = floor = 0
    while starts := [(start.start(), number, start) for number, start in upcoming.items() if start]:
        _, number, start = min(starts)
        scanner = SCANNERS[number] if number < len(SCANNERS) else None
        resume = start.end()
        if start.start() < position:
            resume = position
        elif span := scanner.claim(paste, start, floor) if scanner else _comment(paste, start):
            while claims and claims[-1][0].start >= span.start:
                claims.pop()  # a comment inside a span that was found from its middle
            claims.append((span, scanner))
            position = resume = max(span.stop, start.start() + 1)
            floor = position if scanner else floor
        upcoming[number] = patterns[number].search(paste.text, resume)
    return claims


def _comment(paste: Paste, start: re.Match[str]) -> Span | None:
    stop = start.end() if start[0].startswith("/*") else paste.line_end(start.start())
    # In MLIR, `#` starts a name and never a comment.
    if start[0] == "#" and triton.ENCODING_PIECE.search(paste.text, start.start(), stop):
        return None
    return Span(start.start(), stop, COMMENT)


def _holds_layout(paste: Paste, comment: Span) -> bool:
    text = paste.text[comment.start + 1 : comment.stop]
    if text.startswith("loc"):  # a dump has thousands
        return False
    return bool(_claims(Paste([text]), skip_comments=False))


def _leftovers(paste: Paste, spans: list[Span]) -> Iterator[tuple[Span, LayoutError]]:
    """Pieces of layouts outside every span, one to a line."""
    starts = [span.start for span in spans]
    lines = set()
    for scanner in SCANNERS:
        for trace in scanner.traces.finditer(paste.text):
            nearest = bisect.bisect_right(starts, trace.end() - 1) - 1
            claimed = nearest >= 0 and trace.start() < spans[nearest].stop
            if claimed or (line := paste.line_number(trace.start())) in lines:
                continue
            lines.add(line)
            yield Span(*trace.span()), _leftover_error(paste, trace)


def _leftover_error(paste: Paste, trace: re.Match[str]) -> LayoutError:
    if function := trace.groupdict().get("algebra"):
        return surroundings.algebra_error(function)
    inside = trace.start() + 1
    excerpt = paste.before(inside)[-20:] + paste.after(inside)
    return LayoutError(
        f"Cannot read {brief(excerpt[:68].strip())}. It looks like part of a layout, or like code "
        "that makes one. Paste the whole layout, as it is printed."
    )


def _with_doubts(
    paste: Paste, found: list[Found], doubts: Mapping[Span, LayoutError]
) -> Iterator[Found]:
    """A doubt refuses the layouts that it overlaps, or else stands as an unread layout itself."""
    doubted = sorted(doubts)
    stops = [span.stop for span in doubted]
    unattached = set(doubted)
    for layout in found:
        first = bisect.bisect_right(stops, layout.span.start)
        last = bisect.bisect_left(doubted, (layout.span.stop,))
        if first < last:
            unattached.difference_update(doubted[first:last])
            error = doubts[doubted[first]]
            key = (layout.key, str(error))
            layout = layout._replace(key=key, prepare=refusing(error), spare=False)
        yield layout
    for span in unattached:
        name = f"line {paste.line_number(span.start)}"
        yield Found(name, "", span, str(doubts[span]), refusing(doubts[span]))


def _with_stated(stated: re.Match[str] | None, hints: Hints) -> Hints:
    """`// read with shape=16x8, warp_size=64` supplies what the caller did not."""
    if stated is None:
        return hints
    shape, lanes, size, arch, start = stated.groups()
    return hints._replace(
        shape=hints.shape or (checked_shape(shape) if shape else None),
        warp_size=hints.warp_size or (int(lanes) if lanes else None),
        element_bytes=hints.element_bytes or (int(size) if size else None),
        arch=arch if arch == SOME_AMD else checked_arch(arch),
        start=int(start or 0),
    )

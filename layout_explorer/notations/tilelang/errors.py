"""What TileLang's layout errors say, as of 0.1.16 (src/op, src/layout and layout_inference.cc)."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from layout_explorer.core.finding import FaultError, Finding
from layout_explorer.notations.entries import Entry, Reading
from layout_explorer.notations.paste import plain_lines

_PAIRS = {("loop", "fragment"), ("current", "previous"), ("annotated", "induced")}
_HEADING = re.compile(
    r"Layout\s*infer\s*conflict\s*between\s*(?P<read>\w+)\s+and\s+(?P<source>\w+)"
    r"|(?:Get\s*different\s*layout\s*for|conflict\s*for\s*reducer)(?:\s*alias\s*buffer)?"
    r"\s*`?(?P<buffer>\w+)"
    r"|Conflicting\s*fragment\s*layouts\s*for\s*aliases\s*(?P<alias>\w+)"
)
_REDUCTION = re.compile(r"ReduceOp\s*for\s*buffer\s*(\w+)\s*vs\.\s*(\w+)")
_ATOMIC = re.compile(r"src\s*buffer:\s*(\w+),\s*dst\s*buffer:\s*(\w+)")
NOT_INJECTIVE = re.compile(r"Loop\s*layout\s*is\s*not\s*injective")
_ONE_PLACE_EACH = (
    "Give each element a place of its own: add a slot, or a term, for what the map leaves out."
)
# For each error that prints one layout: the words just before or after it, the cause, the way out.
_OF_ONE_LAYOUT = (
    (
        NOT_INJECTIVE,
        "two iterations of a parallel loop would have the same thread and slot",
        "A loop takes its layout from `loop_layout=`, or from a fragment that it uses. Mend that "
        "one. If the loop indexes a fragment in an odd way, go through shared memory.",
    ),
    (
        re.compile(r"Invalid\s*layout\s*for\s*(?:shared\s*buffer|reducer)"),
        "the layout in T.annotate_layout puts two elements in one place",
        _ONE_PLACE_EACH,
    ),
    (
        re.compile(r"has\s*(?:errors:|a\s*non-round-tripping\s*inverse)"),
        "it cannot invert the formula, so it cannot tell which element a thread and slot hold",
        "Use each digit of an index once, as in i * 4 + j // 2 with the slot j % 2.",
    ),
    (
        re.compile(r"cannot\s*reinterpret\s*(?:layout|fragment)"),
        "a view with wider elements would join parts that lie apart",
        "Keep the parts of one wide element side by side, on one thread.",
    ),
    (
        re.compile(r"is\s*not\s*decodable\s*by\s*the\s*CuTe\s*analyzer"),
        "a layout in tensor memory must be a sum of strides",
        "Leave that buffer's layout to T.gemm.",
    ),
    (
        re.compile(r"carries\s*a\s*non-partial\s*layout"),
        "a reducer's layout must say which copies are partial sums",
        "Annotate it with a PartialFragment, or not at all.",
    ),
)
_READS = re.compile(r"Loop\s*threads\s*read")
_TWO_INDICES = re.compile(
    r"second\.indices, ?indices\)\)(?: is false)?: ?(\w+): ?[(\[](.{1,400}?),?[)\]] and "
    r"[(\[](.{1,400}?),?[)\]](?= |$)"
)
QUOTED_LOOP = re.compile(r"(?:Problematic\s*)?loop\s*AST\s*:")
_DIAGONAL = re.compile(r"\b\w{1,80}\[([a-z_]\w{0,40}), \1\]")
_HEADING_REACH = 1000


class Conflict(NamedTuple):
    """Two layouts that TileLang needed to be one.

    In a loop's conflict, `first` is the loop's layout and `second` that of `buffer`. The loop took
    its layout from `source`. Only newer releases say that it `reads` the buffer.
    """

    first: Entry
    second: Entry
    in_loop: bool
    buffer: str
    source: str
    reads: bool
    operation: str = (
        ""  # "reduction" or "atomic", which moves `source`'s data, `first`, to `second`
    )


class ComplaintError(FaultError):
    """The explanation of a compiler's error that prints no layout."""


def conflicts_in(reading: Reading) -> Iterator[Conflict]:
    text = reading.paste.text
    entries = reading.entries
    edges = [0, *(entry.found.span.stop for entry in entries)]
    for number, (first, second) in enumerate(itertools.pairwise(entries)):
        if moving := _between_buffers(text, first, second):
            yield moving
            continue
        start = first.found.span.start
        heading = _HEADING.search(text, max(edges[number], start - _HEADING_REACH), start)
        roles = (first.found.label, second.found.label)
        if heading is None and roles not in _PAIRS:
            continue
        names = heading.groupdict("") if heading else {}
        stop = second.found.span.stop
        yield Conflict(
            first,
            second,
            in_loop=roles[0] == "loop" or bool(names.get("read")),
            buffer=names.get("read") or names.get("buffer") or names.get("alias", ""),
            source=names.get("source", ""),
            reads=_READS.search(text, stop, stop + 200) is not None,
        )


def _between_buffers(text: str, first: Entry, second: Entry) -> Conflict | None:
    start, stop = first.found.span.start, second.found.span.stop
    between = "".join(text[first.found.span.stop : second.found.span.start].split())
    if between.startswith(("orig_dst_layout", "red_layout")):
        headings = _REDUCTION.findall(text, max(start - 4 * _HEADING_REACH, 0), start)
        buffer, source = headings[-1] if headings else ("", "")
        made, wanted = (first, second) if between.startswith("orig") else (second, first)
        return Conflict(made, wanted, False, buffer, source, reads=False, operation="reduction")
    if between.startswith(",dstlayout") and (names := _ATOMIC.search(text, stop, stop + 200)):
        return Conflict(first, second, False, names[2], names[1], False, "atomic")
    return None


def rejection_of(reading: Reading) -> Finding | None:
    """Why TileLang refused the one layout that the text has."""
    for words, cause, hint in _OF_ONE_LAYOUT if len(reading.entries) == 1 else ():
        if words.search(reading.paste.text):
            return Finding(
                "rejected", "error", f"TileLang rejects this layout, since {cause}.", hint
            )
    return None


def explain_if_no_loop(text: object) -> None:
    """Raise the explanation of an error that was given as a loop, but quotes none."""
    if (
        not isinstance(text, str)
        or QUOTED_LOOP.search(text)
        or re.search(r"\bfor\b.{1,200}Parallel\(", text)
    ):
        return
    if complaint := complaint_in(text):
        raise complaint from None
    if _HEADING.search(text):
        raise ComplaintError(
            "This error prints two layouts, and not its loop. Compare them: the Compare panel, "
            "`layout-explorer compare` or compare(error). Or paste the loop from your kernel.",
            argument="source",
        ) from None


def complaint_in(text: str) -> ComplaintError | None:
    """The explanation of an error that holds no layouts, if it is one that we know."""
    if ("indices" not in text and "AST" not in text) or NOT_INJECTIVE.search(text):
        return None
    words = " ".join(" ".join(plain_lines(text)).split())
    if indexed := _TWO_INDICES.search(words):
        name, one, other = indexed.groups()
        return ComplaintError(
            f"One T.Parallel loop uses {name} with two different indices, {name}[{other}] and "
            f"{name}[{one}]. TileLang allows one index expression for each fragment in a loop, "
            "whatever the layouts, since the two elements may lie on different threads. "
            f"Copy {name} to shared memory (T.alloc_shared, then T.copy) and read it there."
        )
    if quoted := QUOTED_LOOP.search(words):
        cause = "This error is about the T.Parallel loop that it quotes."
        if diagonal := _DIAGONAL.search(words, quoted.end()):
            cause = (
                f"{diagonal[0]} walks a diagonal, and TileLang cannot work out the threads of such "
                "a loop. A loop over the whole tile, behind a mask, does the same work."
            )
        return ComplaintError(
            f"{cause} Give the error to the loop check, for the details and a way out: the Loops "
            "panel, `layout-explorer loop` or check_loop."
        )
    return None

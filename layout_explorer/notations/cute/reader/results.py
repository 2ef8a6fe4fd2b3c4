"""What a program's statements give, as the layouts that `parse` and `parse_all` list."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.spaces import RUN_TIME_UNIT, UNKNOWN_ATOM
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.cute import build, coordinates
from layout_explorer.notations.cute.algebra.calls import FUNCTIONS
from layout_explorer.notations.cute.algebra.queries import GIVE_A_NUMBER
from layout_explorer.notations.cute.algebra.steps import Step
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.algebra.tiled import Slice, TiledCopy, TiledMma
from layout_explorer.notations.cute.algebra.tiled_calls import TILED, thread_value_of
from layout_explorer.notations.cute.algebra.tracing import findings_of
from layout_explorer.notations.cute.algebra.values import RejectedError, Unknown
from layout_explorer.notations.cute.reader.grammar import parts_of, path_of, word_of
from layout_explorer.notations.cute.reader.names import Outcome
from layout_explorer.notations.cute.reader.program import Program
from layout_explorer.notations.found import Build, Found, Hints, Span, UnderstoodError, refusing
from layout_explorer.notations.surroundings import STATEMENT

_MAKERS = "|".join(sorted({*FUNCTIONS, *TILED} - {"copy", "slice"}))
_MAKES_A_LAYOUT = re.compile(
    rf"\b(?:{_MAKERS}|(?:Composed)?Layout(?:_\w+_Atom)?|make_(?:\w+_)?(?:layout|tensor)|Copy_Atom)"
    r"\s*[<(]"
)
_IS_AN_OPERATION = re.compile(rf"(?:cute(?:\.|::))?(?:{_MAKERS})\((?!.*\):? +[(_\d])")
_PRINTS_A_LAYOUT = re.compile(r"[\d)]\s*:\s*[(_\d]")
_SLICES = re.compile(r"\([^()]*(?:_|None) *[,)]")
_CALLS = re.compile(r"\b(?!(?:raw_ptr|counting_iter)\b)[a-z_]\w*(?:<[\d, ]*>)?\(")
_COPIES = re.compile(r"(?:cute(?:\.|::))?copy\(")
_ASSERTS = re.compile(r"(?:cute_)?(?:static_)?assert", re.I)
_LAYOUTS = Term | TiledCopy | TiledMma | Slice


def of_cute(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The statements that make or use a layout. One that is only printed counts if it is used."""
    chosen: dict[Outcome, None] = {}
    names: set[str] = set()  # of layouts, which a later statement may give another value
    for outcome, following in itertools.zip_longest(outcomes, outcomes[1:]):
        statement = outcome.statement
        is_answered = following and _is_only_printed(following) and not following.statement.names
        if is_answered and isinstance(outcome.value, Unknown) and not statement.names:
            continue  # a transcript has its printed result, and need not give the operands
        uses_one = any(isinstance(x.value, _LAYOUTS) or x in chosen for x in outcome.uses)
        is_code = outcome.tree or statement.declares or _IS_AN_OPERATION.match(statement.source)
        is_code = is_code or (_MAKES_A_LAYOUT.search(statement.source) and _is_about(outcome))
        is_made = isinstance(outcome.value, _LAYOUTS) and not _is_only_printed(outcome)
        uses_one |= not names.isdisjoint(re.findall(r"\w+", statement.source))
        uses_one |= not (statement.declares or names.isdisjoint(statement.names))
        if is_code and (is_made or uses_one or _MAKES_A_LAYOUT.search(statement.source)):
            chosen |= dict.fromkeys(
                [*(x for x in outcome.uses if isinstance(x.value, Term)), outcome]
            )
            names.update(statement.names if is_made else ())
    swizzles = (
        x for x in outcomes if x.statement.names and "wizzle" in x.statement.source and x.tree
    )
    chosen |= dict.fromkeys(swizzles if chosen else ())
    return [outcome for outcome in outcomes if outcome in chosen]


def _is_about(outcome: Outcome) -> bool:
    """Whether a line that was not parsed gives a name its layout, and is no label in a log."""
    return bool(outcome.statement.names) and bool(
        re.match(r"[\w.:]+[(<]", outcome.statement.source)
    )


def _is_only_printed(outcome: Outcome) -> bool:
    source = outcome.statement.source
    printed = _PRINTS_A_LAYOUT.findall(source)
    return len(printed) == 1 and not (
        outcome.uses or _SLICES.search(source) or _CALLS.search(source)
    )


def layouts_in(
    program: Program, outcomes: Sequence[Outcome], form: str = STATEMENT
) -> Iterator[Found]:
    """A layout that a later one is made from is spare."""
    listed = [each for each in outcomes if _is_listed(each, each is program.outcomes[-1])]
    used = {earlier for each in listed for earlier in _ancestors(each, set(listed))}
    for outcome in listed:
        statement = outcome.statement
        label = statement.names[-1] if statement.names else ""
        name = label or brief(" ".join(statement.source.split())).strip("'")
        span = Span(statement.start, statement.stop, form)
        if isinstance(outcome.value, Unknown):
            error = outcome.value.error
            key = (name, str(error))
            yield Found(name, "cute", span, key, refusing(error), spare=outcome in used)
            continue
        value = outcome.value
        kind = "TiledMMA" if isinstance(value, TiledMma) else "TiledCopy"
        for part, side, is_spare in _parts(value):
            title = f"{label or kind} {part}" if part else name
            own = side if isinstance(value, TiledMma) else label
            prepare = partial(prepared, program, outcome, side)
            is_spare |= outcome in used
            same = value._replace(is_tensor=False) if isinstance(value, Term) else value
            yield Found(title, "cute", span, (same, side), prepare, own, is_spare)


def _ancestors(outcome: Outcome, listed: set[Outcome]) -> set[Outcome]:
    """Through thread slices and the like, which are not listed themselves."""
    reached = list(dict.fromkeys(outcome.uses))
    for each in reached:
        is_between = each not in listed and not isinstance(each.value, int)
        reached += [x for x in each.uses if is_between and x not in reached]
    return set(reached)


def _is_listed(outcome: Outcome, is_last: bool) -> bool:
    """Whether it gives a layout, or was meant to."""
    statement, value = outcome.statement, outcome.value
    source = statement.source
    if not isinstance(value, Unknown):
        is_action = statement.is_ended and not (statement.names or is_last)
        return has_layout(value) and not (is_action or _COPIES.match(source))
    if statement.is_other or (outcome.tree and _gives_a_number(outcome)):
        return False
    if statement.names or isinstance(value.error, RejectedError):
        return True
    has_one = _MAKES_A_LAYOUT.search(source) or _PRINTS_A_LAYOUT.search(source)
    return (is_last and not statement.is_ended) or bool(has_one and not _ASSERTS.match(source))


def _gives_a_number(outcome: Outcome) -> bool:
    assert outcome.tree is not None
    layouts = {
        name
        for each in outcome.uses
        if not isinstance(each.value, int)
        for name in each.statement.names
    }
    operands = [outcome.tree]
    for tree in operands:
        operands += parts_of(tree) if tree.data in ("binary", "unary") else []
    for tree in (each for each in operands if each.data not in ("binary", "unary", "number")):
        callee = tree
        while callee.data in ("call", "template"):
            callee = parts_of(callee)[0]
        is_query = path_of(callee) and word_of(callee) in GIVE_A_NUMBER
        is_scalar = tree is not outcome.tree and path_of(tree) and path_of(tree) not in layouts
        if not (is_query or is_scalar):
            return False
    return True


def _parts(value: Any) -> list[tuple[str, str, bool]]:
    """For each of its layouts: the end of its name, its side, and whether it is spare."""
    if isinstance(value, TiledMma):
        return [("A", "A", False), ("B (N x K)", "B", False), ("C", "C", False)]
    if isinstance(value, TiledCopy) and value.atom and value.atom.has_matrices:
        return [("", "", False), ("source", "S", True), ("destination", "D", True)]
    return [("", "", False)]


def term_in(value: Any, side: str = "") -> Term:
    """Of a tiled MMA, it is C's unless a side is named."""
    if isinstance(value, TiledMma) or side:
        return thread_value_of(value, side or "C")
    return value.term if isinstance(value, TiledCopy) else value


def has_layout(value: Any) -> bool:
    return isinstance(value, Term | TiledCopy | TiledMma)


def by_name(program: Program) -> dict[str, Outcome]:
    """Of several with one name, the last."""
    listed = (each for each in of_cute(program.outcomes) if _is_listed(each, is_last=False))
    printed = (each for each in program.outcomes if has_layout(each.value))
    ordered = sorted({*listed, *printed}, key=lambda each: each.statement.start)
    return {each.statement.names[-1]: each for each in ordered if each.statement.names}


def last_of(program: Program) -> Outcome:
    """In a block of source, the statements after the last layout may be about other things."""
    if not program.outcomes:
        example = "zipped_divide((8,8):(8,1), (2,4))"
        raise LayoutError(f"The last line must give a layout, but there is none. Try {example}.")
    last = program.outcomes[-1]
    listed = [each for each in of_cute(program.outcomes) if _is_listed(each, each is last)]
    is_a_script = re.match(r"(?![\w.]*(?:layout|cute))[\w.]+\(", last.statement.source)
    if isinstance(last.value, Unknown) and is_a_script and last not in listed and listed:
        return listed[-1]
    if not last.statement.is_ended and (
        isinstance(last.value, Unknown) or not last.statement.names
    ):
        return last
    is_a_size = not isinstance(last.value, Unknown) and last in of_cute(program.outcomes)
    is_a_size &= isinstance(last.value, int | tuple)
    return last if is_a_size or has_layout(last.value) or not listed else listed[-1]


def values_behind(outcome: Outcome) -> list[Any]:
    """A size is explained by the layouts that it was taken from."""
    return [] if has_layout(outcome.value) else [*outcome.made, *(x.value for x in outcome.uses)]


def unread(program: Program) -> Iterator[Finding]:
    for outcome in of_cute(program.outcomes):
        if isinstance(outcome.value, Unknown) and _is_listed(outcome, is_last=False):
            what = "".join(outcome.statement.names[-1:]) or brief(outcome.statement.source)
            if isinstance(outcome.value.error, RejectedError):
                yield Finding("copy_rejected", "error", f"{what}: {outcome.value.error}")
            else:
                yield Finding("not_read", "warning", f"Not read: {what}. {outcome.value.error}")


def remarks_on(
    program: Program, outcome: Outcome, steps: Sequence[Step] | None = None
) -> Iterator[Finding]:
    for step in program.evaluator.steps.leading_to(outcome.value) if steps is None else steps:
        yield from findings_of(step, program.evaluator.in_cpp)
    if outcome.assumed:
        values = listing([f"{name} = {value}" for name, value in outcome.assumed.items()], 12)
        message = f"The text does not fix these, so it is read with {values}."
        yield Finding("assumed", "note", message, "Give others as dynamic.")
    if isinstance(outcome.value, TiledCopy) and outcome.value.atom is None:
        yield UNKNOWN_ATOM


def prepared(program: Program, outcome: Outcome, side: str, hints: Hints) -> Build:
    table = prepared_term(term_in(outcome.value, side), hints)
    atom = outcome.value.atom if isinstance(outcome.value, TiledCopy) else None

    def finished() -> Layout:
        layout = table().with_remarks(*remarks_on(program, outcome))
        if not (atom and isinstance(layout, Fragment)) or side not in ("", atom.register_side):
            return layout
        return layout.with_table(
            replace(layout.table, copy=atom.instruction, element_bits=atom.element.bits)
        )

    return finished


def prepared_term(term: Term, hints: Hints) -> Build:
    if term.tile and hints.shape not in (None, term.tile):
        raise UnderstoodError(f"Its own tile is {text_of(term.tile)}.", argument="shape")
    if term.axes:
        return coordinates.prepare(term, hints)
    table = build.prepare(term.printed, hints._replace(shape=term.tile or hints.shape))
    return (lambda: table().with_remarks(RUN_TIME_UNIT)) if term.has_run_time_unit else table

"""What a report asks of the user, where a verdict rests on a guess or on the choice of program."""

from collections.abc import Iterator, Sequence

from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import count, listing
from layout_explorer.kernels.findings import cost_sentence, lines_of
from layout_explorer.kernels.operation import Operation, Sample, Trial, places_of, program_text
from layout_explorer.kernels.trace import PROGRAM_AXES


def questions(rows: Sequence[Operation]) -> Iterator[Finding]:
    yield from (question_about(row) for row in rows if row.standing == "open")
    idle = [row for row in rows if row.is_idle and row.moves_data and row.standing != "open"]
    if guessed := [row for row in idle if row.guesses]:
        names = list(dict.fromkeys(name for row in guessed for name in row.guesses))
        message = (
            f"Not reached, or wholly masked off, with the assumed arguments: {places_of(guessed)}."
        )
        yield Finding("assumed_away", "warning", message, _give(names), lines=lines_of(guessed))
    yield from _on_unreached([row for row in idle if not row.guesses], rows)


def _on_unreached(idle: Sequence[Operation], rows: Sequence[Operation]) -> Iterator[Finding]:
    by_program = [row for row in idle if not row.inputs.reach.isdisjoint(PROGRAM_AXES)]
    followed = [row for row in by_program if any(trial.sample.ideal for trial in row.trials)]
    if unseen := [row for row in by_program if row not in followed]:
        message = f"Not counted, since no program that was tried gets there: {places_of(unseen)}."
        hint = "Give a program that does."
        yield Finding("other_program", "warning", message, hint, lines=lines_of(unseen))
    if followed:
        message = (
            f"This program skips {places_of(followed)}. Another was followed there, and was not "
            "costly."
        )
        yield Finding("not_reached", "note", message, lines=lines_of(followed))
    never = [row for row in idle if row not in by_program]
    if never and all(row.is_idle for row in rows if row.moves_data):
        message = f"Nothing was counted, since no access is reached: {places_of(never)}."
        hint = "Try other arguments."
        yield Finding("none_reached", "warning", message, hint, lines=lines_of(never))
    elif never:
        message = f"With these arguments, no program reaches {places_of(never)}."
        yield Finding("not_reached", "note", message, lines=lines_of(never))


def question_about(row: Operation) -> Finding:
    names, trial = row.depends_on, row.telling
    cause = listing(names, most=12) if names else "the program"
    if trial is None:
        message = (
            f"{cost_sentence(row)} Whether that is worth mending depends on {cause}, and so on "
            "how much else the kernel moves."
        )
        return Finding("depends_on_guess", "warning", message, _give(names), lines=row.lines)
    counted = f"With {row.assumed}, as assumed" if names and row.assumed else "As it was counted"
    message = (
        f"{row.place}: the cost of the {row.label} depends on {cause}. {counted}, it "
        f"{_outcome(row.sample, row.unit)}. {_setting(trial)}, it "
        f"{_outcome(trial.sample, row.unit)}."
    )
    if names:
        return Finding("depends_on_guess", "warning", message, _give(names), lines=row.lines)
    hint = f"Give program={program_text(trial.program)} to see it."
    return Finding("other_program", "warning", message, hint, lines=row.lines)


def _setting(trial: Trial) -> str:
    place = f"program {program_text(trial.program)}"
    if not trial.changes:
        return f"In {place}"
    texts = (f"{name} = {max(x) if isinstance(x, tuple) else x}" for name, x in trial.changes)
    return f"With {listing(list(texts), most=12)}{f' in {place}' * trial.is_elsewhere}"


def _outcome(sample: Sample, unit: str) -> str:
    if not sample.ideal:
        return "is not reached"
    if sample.cost == sample.ideal:
        return "takes its ideal"
    return f"takes {count(sample.cost, unit)} for every {sample.ideal:,} that it needs"


def _give(names: Sequence[str]) -> str:
    return f"Give {listing(names, most=12)} among the arguments."

"""The verb `mark`."""

import csv
import runpy
import sys
from collections import defaultdict
from pathlib import Path
from typing import TextIO

import click

from layout_explorer.render.files import inert


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o", "--output", type=click.File("w", "utf-8"), default="-", help="The CSV file to write."
)
@click.option(
    "--lesson", "lessons", multiple=True, metavar="N", help="Count only this lesson. Repeatable."
)
@click.option(
    "--exercises",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python file of your own exercises. A lesson then counts only if you name it.",
)
@click.option("--seconds", type=click.IntRange(1), default=120, help="The most for one cell.")
def mark(
    folder: Path, output: TextIO, lessons: tuple[str, ...], exercises: Path | None, seconds: int
) -> None:
    """Mark a folder of handed-in notebooks into a CSV, with a row for each student.

    This RUNS THE STUDENTS' CODE, with your rights. Use a container or a throwaway account.

    Each student has one notebook, zip file or folder in FOLDER. A mark is 1 or 0; or ? if a
    compiler was lacking, and the exit status is then 2.
    """
    from layout_explorer.cli import marking

    names = _counted(lessons, exercises)
    notebooks = list(marking.handed_in(folder))
    if not notebooks:
        raise click.UsageError(f"{folder} is empty.")
    marks: defaultdict[str, marking.Marks] = defaultdict(marking.Marks)
    with click.progressbar(notebooks, label="Running students' code", file=sys.stderr) as running:
        for notebook in running:
            marking.mark(notebook, exercises, seconds, marks[notebook.student])
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["student", "solved", *names, "remarks"])
    for student, own in marks.items():
        row = ["1" if x in own.solved else "?" if x in own.unjudged else "0" for x in names]
        writer.writerow([inert(student), row.count("1"), *row, inert(" ".join(own.remarks))])
    if any((own.unjudged - own.solved) & set(names) for own in marks.values()):
        click.echo('Some kernels were not judged: pip install "layout-explorer[course]".', err=True)
        sys.exit(2)


def _counted(lessons: tuple[str, ...], exercises: Path | None) -> list[str]:
    from layout_explorer.course import own
    from layout_explorer.course.contents import LESSONS

    if unknown := set(lessons) - {each.number for each in LESSONS}:
        raise click.UsageError(f"There is no lesson {min(unknown)!r}.")
    if exercises:
        own.added.clear()
        try:
            runpy.run_path(str(exercises))
        except Exception as error:
            raise click.UsageError(f"{exercises} fails: {error!r}") from None
        if not own.added:
            raise click.UsageError(f"{exercises} never calls add_exercise.")
    chosen = [each for each in LESSONS if each.number in lessons or not (lessons or exercises)]
    return [
        *(name for each in chosen for name in each.exercises),
        *(own.added if exercises else ()),
    ]

"""An outcome that says what is wrong, and leaves the cure to the student."""

from dataclasses import replace

from layout_explorer.analysis.loops.advice import SHOULD_ACCEPT
from layout_explorer.panels.controls import Row
from layout_explorer.panels.outcome import Outcome
from layout_explorer.scene.model import Note, Scene


def without_fixes(outcome: Outcome, form: tuple[Row, ...]) -> Outcome:
    cures = {each.key for row in form if row.place in ("fix", "card") for each in row.controls}
    scene = outcome.scene and _without_advice(outcome.scene)
    return replace(outcome, scene=scene, hidden=outcome.hidden | cures)


def _diagnosis(note: Note) -> Note:
    return note._replace(message=note.message.partition(SHOULD_ACCEPT)[0], hint="", snippet="")


def _without_advice(scene: Scene) -> Scene:
    """A grid that advises comes last, so the others keep their numbers."""
    grids = tuple(grid for grid in scene.grids if not grid.advises)
    chooser = scene.chooser
    if chooser:
        scene_for = chooser.scene_for
        chooser = chooser._replace(gap="", scene_for=lambda row: _without_advice(scene_for(row)))
    return replace(
        scene,
        grids=grids,
        arrangement=tuple(row for row in scene.arrangement if max(row) < len(grids)),
        notes=tuple(_diagnosis(note) for note in scene.notes if not note.advises),
        tables=tuple(table for table in scene.tables if not table.advises),
        chooser=chooser,
    )

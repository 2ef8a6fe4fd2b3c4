"""The report on a capture. It needs no TileLang."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from layout_explorer.analysis.kernel import remarks
from layout_explorer.analysis.kernel.capture import Capture
from layout_explorer.analysis.kernel.privacy import shared_capture, with_plain_messages
from layout_explorer.analysis.kernel.report import KernelReport, Listing, Question
from layout_explorer.analysis.kernel.tilelang.conflict import Conflict
from layout_explorer.analysis.kernel.tilelang.handover import TESTED
from layout_explorer.analysis.kernel.tilelang.inspection import Inspection
from layout_explorer.analysis.kernel.tilelang.layouts import layouts_of, lines_of, menu_of
from layout_explorer.analysis.kernel.triton.launch import three_axes
from layout_explorer.analysis.kernel.verdicts import checked_threshold, worst_first
from layout_explorer.core.finding import Finding


def report_on_capture(
    capture: Capture, args: Mapping[str, Any], program: int | Sequence[int], threshold: float
) -> KernelReport:
    threshold = checked_threshold(threshold)
    place = three_axes(program, "program", 0)
    capture = with_plain_messages(capture)
    layouts = layouts_of(capture, capture.layouts)
    inspection = Inspection(capture, layouts, args, place)
    operations = remarks.with_assumptions(inspection.operations(), inspection.arguments)
    told = [*remarks.on_assumptions(inspection.arguments), *inspection.remarks()]
    if capture.failure:
        conflict = Conflict(capture, capture.failure, layouts)
        operations += conflict.operations()
        told += conflict.findings()
    return KernelReport(
        name=capture.name,
        arch=capture.arch,
        program=place,
        arguments=inspection.arguments,
        operations=worst_first(operations, threshold),
        layouts=layouts,
        distinct_layouts=menu_of(capture, layouts),
        threshold=threshold,
        remarks=(*told, *_on_capture(capture)),
        listing=Listing(capture.file, {line.number: line.text for line in capture.source}),
        question=Question(capture=shared_capture(capture)),
        layout_lines={name: line for name, line in lines_of(capture).items() if name in layouts},
        fixes=capture.failure.fixes if capture.failure else (),
    )


def _on_capture(capture: Capture) -> Iterator[Finding]:
    if capture.arch_is_assumed:
        message = f"The kernel names no target, so it was lowered for {capture.arch}."
        yield Finding("assumed_arch", "note", message, "Give arch for another.")
    if capture.version.partition("+")[0] != TESTED:
        message = f"This is TileLang {capture.version}, and we have tested only {TESTED}."
        yield Finding("untested_version", "note", message)
    if capture.log:
        yield Finding("compiler_log", "note", f"TileLang logged: {capture.log}")
    if not capture.source:
        message = "The kernel's source could not be read, so its lines are not shown."
        yield Finding("other_source", "warning", message)

"""The verb `kernel`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from layout_explorer.cli.reporting import Report, read_file, verb
from layout_explorer.cli.sources import text_of
from layout_explorer.cli.user_kernel import captured_script, literals, names_a_kernel, user_kernel
from layout_explorer.kernels.front_ends.cuda.compiling import source_at
from layout_explorer.kernels.front_ends.ptx import recipes
from layout_explorer.kernels.front_ends.triton.tracing import trace_of
from layout_explorer.kernels.inspection import inspect_kernel, is_launch
from layout_explorer.kernels.mending import SECONDS
from layout_explorer.kernels.operation import Operation, base_name
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.reporting import report_of
from layout_explorer.notations.assignments import assignments, numbers
from layout_explorer.notations.triton.ir.reading import read_module

_FIELDS = (
    *("kind", "name", "file", "line", "column", "ir_lines", "instruction", "width", "executions"),
    *("requests", "sectors", "wavefronts", "ideal", "ratio", "verdict", "reason", "buffer"),
    *("unused", "repeated", "share"),
)


@verb
@click.argument("source")
@click.option(
    "--arg",
    "args",
    multiple=True,
    metavar="NAME=VALUE",
    help="An argument, such as n=64 or 'x=f32[64,64]'. May be repeated.",
)
@click.option("--grid", help="The blocks of a launch, such as 4 or 2,2.")
@click.option("--block", help="The threads in each block, such as 256 or 32,8.")
@click.option("--shared-bytes", default=0, help="A launch's dynamic shared memory.")
@click.option("--kernel", "name", help="Which kernel of several, such as 'copy<float, 4>'.")
@click.option("--program", help="Which program alone, such as 3, or 3,1 in a 2-D grid.")
@click.option("--arch", help="Whose rules, such as sm90. Default: the kernel's own target.")
@click.option("--python", metavar="FILE", help="The kernel's source, for an HTML report to show.")
@click.option(
    "--threshold",
    type=float,
    help="An access is a fault above this many times its ideal. Default: if it costs time.",
)
@click.option("--seconds", default=float(SECONDS), help="The time to search for fixes.")
@click.option(
    "--run", is_flag=True, help="RUN the script SOURCE, and inspect each of its launches."
)
@click.option("--allow-unknown", is_flag=True, help="Exit 0 even if the count is partial.")
def kernel(
    source: str,
    args: tuple[str, ...],
    grid: str | None,
    block: str | None,
    shared_bytes: int,
    name: str | None,
    program: str | None,
    arch: str | None,
    python: str | None,
    threshold: float | None,
    seconds: float,
    run: bool,
    allow_unknown: bool,
) -> Report:
    """List what each line of a kernel asks of global and shared memory, the worst first.

    SOURCE is a file, its text, or - for standard input. CUDA C++ and PTX are run, with no GPU, and
    checked for races and faulty addresses. An array is a recipe, such as f32[64,64],
    i32[100] 0..9 or data.npy.

    Of Triton's .ttgir, one program is followed. A verdict that depends on an argument that was not
    given is left open, and exits 2.

    SOURCE may also be a TileLang kernel, as file.py:name. That RUNS file.py, so give only a file
    that you trust. If the kernel's layouts conflict, the report names the lines and tries fixes.

    \b
    layout-explorer kernel copy.cu --grid 4 --block 256 --arg 'f32[1024], f32[1024], 1024'
    layout-explorer kernel --run train_step.py
    layout-explorer kernel matmul.ttgir --arg K=4096 --python matmul.py -o report.html
    layout-explorer kernel matmul.ttgir --threshold 2 --json
    layout-explorer kernel attention.py:flash --arg block_M=64 --arch sm_80
    """
    if run:
        launches = captured_script(source, arch, threshold)
        is_partial = not (launches.complete or (allow_unknown and launches))
        return Report(
            launches,
            lambda: {"launches": list(map(_facts, launches))},
            grids=0,
            is_partial=is_partial,
        )
    sizes = {"grid": grid, "block": block, "program": program}
    given: dict[str, Any] = {key: numbers(x, f"--{key}", key) for key, x in sizes.items() if x}
    given |= {"arch": arch, "threshold": threshold, "seconds": seconds}
    given |= {"shared_bytes": shared_bytes, "kernel": name}
    if names_a_kernel(source):
        with user_kernel(source) as live:
            report = inspect_kernel(live, literals(args), **given)
    elif is_launch(text := text_of(source)):
        values = recipes.arguments_in(recipes.with_files_read(", ".join(args)))
        own = source_at(Path(source), text) if text != source and source != "-" else text
        report = inspect_kernel(own, values, **given)
    else:
        shown = read_file(python) if python else ""
        scalars = assignments(", ".join(args), "args")
        trace = trace_of(read_module(text), scalars, given.get("program", 0), arch, shown)
        report = report_of(trace, threshold)
    return Report(
        report,
        lambda: _facts(report),
        grids=0,
        postscript=report.printed.rstrip("\n"),
        is_partial=not (report.complete or allow_unknown),
    )


def _facts(report: KernelReport) -> dict[str, Any]:
    return {
        "kernel": report.name,
        "arch": report.arch,
        "program": report.program,
        "threshold": report.threshold,
        "complete": report.complete,
        "arguments": [argument._asdict() for argument in report.arguments],
        "operations": [_fields(row) for row in report.rows],
        "conflict_lines": report.conflict_lines,
        "fixes": [asdict(fix.as_stored()) for fix in report.fixes],
        "grid": report.grid,
        "block": report.block,
        "printed": report.printed,
        "resources": report.resources and report.resources._asdict(),
    }


def _fields(row: Operation) -> dict[str, Any]:
    """The file is named from the working folder, since the output may be published."""
    path = Path(row.file)
    is_below = path.is_relative_to(Path.cwd())
    file = path.relative_to(Path.cwd()).as_posix() if is_below else base_name(row.file)
    return {name: getattr(row, name) for name in _FIELDS} | {"file": file}

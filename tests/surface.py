"""The public surface, as one fact to a line. `python -m tests.surface` adds the new facts."""

import inspect
import json
import re
from contextlib import suppress
from pathlib import Path

import click
from click.testing import CliRunner

import layout_explorer as lx
from layout_explorer.cli.main import main
from tests import examples
from tests.kernels import ir

PINNED = Path(__file__).with_name("surface.txt")
DOCS = Path(__file__).parents[1] / "docs"
BUILT_BY_USERS = ("Finding", "Fragment", "MemoryLayout")
_NOT_A_PROMISE = ("architecture.md", "api.md", "json.md", "findings.md", "glossary.md", "site.md")
_MMA = "((4,8),(2,2)):((32,1),(16,8))"
# A run of each verb, for each form that its JSON takes.
_RUNS = {
    "show": ["--shape=4x4", "--threads=4"],
    "show, of memory": ["(4,4):(4,1)"],
    "check": [_MMA, "--shape=16x8"],
    "check, with a fault": ["--shape=4", "--thread=0", "--slot=0"],
    "check, refused": ["nothing"],
    "compare": ["(4,4):(4,1)", "(4,4):(1,4)"],
    "convert": [_MMA, "--shape=16x8"],
    "algebra": ["coalesce((2,4):(1,2))"],
    "banks": ["(32,32):(32,1)", "--element-bytes=4", "--load=columns"],
    "coalescing": ["--shape=32x32", "--element-bytes=4", "--order=column"],
    "tma": ["64x64", "8x64", "--element-bytes=2"],
    "descriptor": ["0x4000004000010000"],
    "kernel": [ir.STRIDED_COPY],
    "instruction": ["m16n8k8.row.col.f32.f16"],
    "elect": ["--block=192", "--extent=48"],
    "elect, with a table": ["--block=2", "--kind=lane_idx", "--table=-"],
    "loop": ["for i in T.Parallel(4): A[i] = 0", "-f", "A=Fragment(4, 'i')", "--threads=4"],
    "gather": ["32 0", "--source=1x16", "--destination=1x16"],
    "reshard": ["--shape=8", "--mesh=0,1", "--from=S(0)", "--to=R"],
}


# The manual has these words, but for members of other types.
_BETWEEN_LAYERS = {
    "Algebra.operations",
    "BankConflicts.groups",
    "Comparison.error",
    "Election.arch",
    "Fragment.table",
    "LoopCheck.faulty",
    "LoopCheck.loop",
    "MemoryLayout.table",
}


def facts(is_wanted=lambda member: True):
    for name in lx.__all__:
        yield f"lx.{name}"
        thing = getattr(lx, name)
        is_record = name not in BUILT_BY_USERS and inspect.isclass(thing)
        if not is_record:  # a result is returned, and never built by the user
            yield from _parameters(f"lx.{name}", thing)
    for thing in examples.returned_objects():
        yield from _members(thing, is_wanted)
    for verb, command in main.commands.items():
        yield from _flags(verb, command)
    for title, output in json_outputs():
        for path in _json_paths(output):
            yield f"layout-explorer {title}: JSON {path}"


def json_outputs():
    for title, arguments in _RUNS.items():
        verb = title.partition(",")[0]
        run = CliRunner().invoke(main, [verb, *arguments, "--json"], input="0 1")
        yield title, json.loads(run.stdout)


def _manual():
    pages = [page for page in DOCS.glob("*.md") if page.name not in _NOT_A_PROMISE]
    return "\n".join(page.read_text() for page in pages)


def _parameters(title, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{title}: argument {position} is {parameter.name}"
        if parameter.default is parameter.empty:
            continue
        if inspect.isfunction(parameter.default):
            yield f"{title}: {parameter.name} has a default"
        else:
            yield f"{title}: {parameter.name} defaults to {parameter.default!r}"


def _members(thing, is_wanted):
    for name in dir(thing):
        title = f"{type(thing).__name__}.{name}"
        if is_wanted(name) and not name.startswith("_") and title not in _BETWEEN_LAYERS:
            yield title
            with suppress(lx.LayoutError):  # such as the layout of an illegal box
                if inspect.ismethod(member := getattr(thing, name)):
                    yield from _parameters(title, member)


def _flags(verb, command):
    title = f"layout-explorer {verb}"
    yield title
    arguments = [p.name for p in command.params if isinstance(p, click.Argument)]
    for position, name in enumerate(arguments):
        yield f"{title}: argument {position} is {name}"
    for option in command.params:
        for flag in option.opts if isinstance(option, click.Option) else ():
            yield f"{title} {flag}"
            for choice in getattr(option.type, "choices", ()):
                yield f"{title} {flag} {choice}"


def _json_paths(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _json_paths(item, f"{path}.{key}")
    elif isinstance(value, list) and value:
        yield from _json_paths(value[0], f"{path}[]")


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    documented = set(re.findall(r"[.`](\w+)", _manual()))
    PINNED.write_text("\n".join(sorted(pinned() | set(facts(documented.__contains__)))) + "\n")

"""Write the API, JSON and findings pages from the code. `tests/surface.txt` says what is public."""

import ast
import dataclasses
import inspect
import itertools
import json
import re
import typing
from pathlib import Path

import layout_explorer as lx
from layout_explorer.core.finding_codes import MEANINGS
from layout_explorer.panels import states
from tests import examples, surface

DOCS = Path(__file__).parent
_WRITTEN = "<!-- `make reference` writes this page from the code. -->"
_COMMON_MEMBERS = ("findings", "ok", "assert_ok")
_COMMON_FIELDS = ("ok", "summary", "findings")
_KINDS = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    list: "list",
    dict: "object",
}
_LONGEST_EXAMPLE = 48
# The page that explains a type, by the start of its module's name.
_PAGE_OF_MODULE = {
    "analysis.algebra": "algebra",
    "analysis.banks": "banks",
    "analysis.coalescing": "coalescing",
    "analysis.compare": "notations",
    "analysis.gather": "gather",
    "kernels": "kernels",
    "analysis.loops": "loops",
    "analysis.meshes": "meshes",
    "analysis.tma": "tma",
    "analysis.warps": "warps",
    "catalog": "instructions",
    "core.layouts.memory": "notations",
    "core": "fragments",
    "course": "course",
    "notations": "notations",
    "widgets": "explorer",
}
# The type whose members each verb prints, and what it prints besides.
_VERBS = {
    "show": ("Fragment", "`thread_range` is the first thread, and one past the last."),
    "show, of memory": ("MemoryLayout", ""),
    "check": ("Fragment", "[The command line](command-line.md) explains the last fields."),
    "check, with a fault": None,
    "check, refused": None,
    "compare": ("Comparison", "`from` and `to` name the two sides."),
    "convert": ("Fragment", "Each notation's name has the layout in that notation."),
    "algebra": ("Algebra", ""),
    "banks": ("BankConflicts", "`narrowed` says which accesses had to use narrower vectors."),
    "coalescing": ("Coalescing", ""),
    "tma": ("TmaBox", "`offsets` are those of its layout."),
    "descriptor": ("Descriptor", ""),
    "kernel": ("KernelReport", "`kernel` is its name."),
    "instruction": ("Instruction", "Each operand is given as its `tv` table."),
    "elect": ("Election", ""),
    "elect, with a table": ("Validation", ""),
    "loop": ("LoopCheck", ""),
    "gather": ("Gather", "`source_elements` numbers the source of each element, or has -1."),
    "reshard": ("Resharding", ""),
}


def _signature(function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<function .*?>(?=[,)])|Ellipsis", "...", str(inspect.Signature(parameters)))


def _description(thing):
    """Its own docstring, less the examples. A record with none is given its fields as one."""
    text = inspect.cleandoc(thing.__doc__ or "").partition(">>>")[0].strip()
    return "" if text.startswith(f"{getattr(thing, '__name__', '')}(") else text


def _member(kind, name):
    member = inspect.getattr_static(kind, name, None)
    function = getattr(member, "fget", None) or getattr(member, "func", None)
    if callable(member) or isinstance(member, classmethod):
        function = getattr(kind, name)
        name += _signature(function)
    words = _description(function) if function else _of_field(kind, name)
    return f"`.{name}`", " ".join(words.split())


def _of_field(kind, name):
    """The text that follows its annotation."""
    for owner in kind.__mro__:
        if name in vars(owner).get("__annotations__", ()):
            body = ast.parse(inspect.getsource(owner)).body[0].body
            for field, text in itertools.pairwise(body):
                is_named = isinstance(field, ast.AnnAssign) and field.target.id == name
                if is_named and isinstance(text, ast.Expr):
                    return text.value.value
    return ""


def _members(kind):
    pattern = re.compile(rf"{kind.__name__}\.(\w+)")
    names = sorted(found[1] for found in map(pattern.fullmatch, surface.pinned()) if found)
    members = [_member(kind, name) for name in names if name not in _COMMON_MEMBERS]
    described = [f"- {title}: {words}" for title, words in members]
    module = kind.__module__.removeprefix("layout_explorer.")
    page = next(page for start, page in _PAGE_OF_MODULE.items() if module.startswith(start))
    return [f"See [{_title_of(page)}]({page}.md).", "\n".join(described)]


def _title_of(page):
    return (DOCS / f"{page}.md").read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def api_page():
    things = {name: getattr(lx, name) for name in sorted(lx.__all__, key=str.lower)}
    parts = [
        "# API reference",
        _WRITTEN,
        "These are all the public names of `import layout_explorer as lx`. A layout or a result "
        "also has `.findings`, `.ok` and `.assert_ok()`. The other pages have examples.",
        "## Functions",
    ]
    for name, thing in things.items():
        if not inspect.isclass(thing):
            parts += [f"### {name}", f"`lx.{name}{_signature(thing)}`", _description(thing)]
    parts.append("## Types")
    returned = {type(thing).__name__: type(thing) for thing in examples.returned_objects()}
    kinds = returned | {name: thing for name, thing in things.items() if inspect.isclass(thing)}
    for name, kind in sorted(kinds.items()):
        is_built = name in surface.BUILT_BY_USERS
        call = f"`lx.{name}{_signature(kind)}`" if is_built else ""
        parts += [f"### class {name}", call, _description(kind), *_members(kind)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _example(value):
    text = json.dumps(value, ensure_ascii=False).replace("|", "\\|").replace("`", "'")
    return f"`{text[:_LONGEST_EXAMPLE]}{'…' if len(text) > _LONGEST_EXAMPLE else ''}`"


def _fields(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, f"{path}.{key}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _fields(value[0], f"{path}[]")
    else:
        yield [f"`{path[1:]}`", _KINDS.get(type(value), "may be null"), _example(value)]


def _state_fields(kind):
    hints = typing.get_type_hints(kind)
    for name, default in dataclasses.asdict(kind()).items():
        hint = hints[name]
        if typing.get_origin(hint) is typing.Literal:
            takes = ", ".join(map(_example, typing.get_args(hint)))
        else:
            inner = next(iter(typing.get_args(hint)), hint)
            takes = _KINDS.get(inner, inner.__name__)
            takes = f"list of {takes}" if typing.get_origin(hint) is tuple else takes
        yield [f"`{name}`", takes, _example(default)]


def json_page():
    outputs = dict(surface.json_outputs())
    faulty = outputs["check, with a fault"]
    header = ["Field", "Kind", "Example"]
    parts = [
        "# JSON reference",
        _WRITTEN,
        "## What `--json` prints",
        "Each table is from one run of [the command](command-line.md). `[]` stands for each item "
        "of a list. A verb whose input is refused gives only `ok`, and the reason as `error`. "
        "Otherwise it gives these fields:",
        _table(header, _fields({name: faulty[name] for name in _COMMON_FIELDS})),
    ]
    for title, output in outputs.items():
        own = {name: value for name, value in output.items() if name not in _COMMON_FIELDS}
        if _VERBS[title]:
            kind, besides = _VERBS[title]
            link = f"[{kind}](api.md#class-{kind.lower()})"
            meaning = f"The fields mean what they do in {link}. {besides}"
            parts += [f"### {title}", meaning.strip(), _table(header, _fields(own))]
    parts += [
        "## The explorer's state",
        "These are the boxes of each panel, under `panels` in [a saved view](state.md).",
    ]
    records = typing.get_type_hints(states.Panels)
    records |= {kind.__name__: kind for kind in (states.Source, states.PackedLayout, states.Remark)}
    for name, kind in records.items():
        parts += [f"### {name}", _table(["Field", "Takes", "Default"], _state_fields(kind))]
    return "\n\n".join(parts) + "\n"


def findings_page():
    parts = [
        "# Findings",
        _WRITTEN,
        "Each finding has one of these as its `.code`. Its severity and its words depend on the "
        "case, and only an error makes a result fail.",
    ]
    for topic, meanings in MEANINGS.items():
        rows = [[f"`{code}`", meanings[code]] for code in sorted(meanings)]
        parts += [f"## {topic}", _table(["Code", "Meaning"], rows)]
    return "\n\n".join(parts) + "\n"


PAGES = {"api.md": api_page, "json.md": json_page, "findings.md": findings_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page(), encoding="utf-8")

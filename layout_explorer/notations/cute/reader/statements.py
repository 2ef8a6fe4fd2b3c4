"""What one statement names, and the expression that it gives them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from layout_explorer.notations.cute.reader.grammar import PLAIN, marked
from layout_explorer.notations.cute.reader.outline import Item, split

_NAME = r"(?:self\.)?[^\W\d]\w*"
_TYPE = r"(?:[^\W\d][\w:]*(?:⟨[^=]*⟩)?(?:::\w+)*[\s&*]+){0,8}?"
_ASSIGNMENT = re.compile(
    rf"(?P<type>{_TYPE})[(\[]?(?P<names>{_NAME}(?:\s*,\s*{_NAME}){{0,9}})[)\]]?\s*"
    r"(?:(?::\s*[\w.\[\], ]+)?(?P<sign>[-+*/%|&^]|//|<<|>>)?=(?!=)|:(?=\s))\s*(?P<source>.*)",
    re.S,
)
_DEFINE = re.compile(r"#\s*define\s+(\w+)\s+(.*)", re.S)
_DECLARATION = re.compile(
    r"(?:(?:typedef|static|constexpr|const)\s+)*(.*[\w⟩)])\s+(\w+)\s*(?:\{(.*)\})?", re.S
)
_SET_UP = re.compile(
    r"(?:import|from|using\s+namespace)\s|using\s+[\w:]+\Z|@|\"|(?:public|private):\Z"
)
_PRINTS = re.compile(r"(?:cute(?:\.|::))?print\w*\s*\((.*)\)", re.S)
_CHANGES = re.compile(r"(\w+)\s*(?:[-+*/%|&^]?=(?!=)|\+\+|--)|(?:\+\+|--)(\w+)")
_OTHER_TYPE = re.compile(
    r"(?:\b(?:u?int\w*|bool|size_t|unsigned|long|float|double|index_t|dim3|\w*(?:Status|Params))\s+"
    r"|\*\s*|Storage\s*&\s*)\Z"
)
_LAUNCH = re.compile(
    r"(?P<kernel>\w+)\s*(?:<(?P<template>[^<].*)>)?\s*<<<.*>>>\s*\((?P<arguments>.*)\)", re.S
)
_POINTER = re.compile(r"(?:reinterpret_cast<[^>]*>\(\s*)?&?(\w+)<(.*)>\)?", re.S)
_CLUSTER_LAUNCH = re.compile(
    r".*\blaunch_kernel_on_cluster\(\w+,[^,]*?(?P<kernel>\w+),(?P<template>)(?P<arguments>.*)\)",
    re.S,
)


class Statement(NamedTuple):
    """`start` and `stop` are its place in the text. If it `declares`, its names are new."""

    names: tuple[str, ...]
    source: str
    start: int
    stop: int
    declares: bool = False
    is_other: bool = False  # by its declared type, it is no layout
    is_ended: bool = False


class Launch(NamedTuple):
    kernel: str
    template: list[str]
    arguments: list[str]


def launch_in(text: str) -> Launch | None:
    plain = text.translate(PLAIN)
    if found := _LAUNCH.fullmatch(plain) or _CLUSTER_LAUNCH.fullmatch(plain):
        lists = (split(marked(found[part] or "")) for part in ("template", "arguments"))
        return Launch(found["kernel"], *lists)
    return None


def kernel_pointed_to(source: str) -> Launch | None:
    """As in `&kernel<float, 128>`, which a later line launches."""
    found = _POINTER.fullmatch(source)
    return Launch(found[1], split(marked(found[2])), []) if found else None


def statements_in(item: Item, text: str) -> Iterator[Statement]:
    """One for each name that it declares, or for each value that it prints."""
    whole = Statement((), "", item.start, item.stop, is_ended=item.is_ended)
    text = re.sub(r"^(?:\[\[\w+\]\]|(?:public|private|default|case [\w:]+):(?!:))\s*", "", text)
    for each in _parts(whole, text) if text and not _SET_UP.match(text) else ():
        yield each._replace(source=each.source.translate(PLAIN))


def _parts(whole: Statement, text: str) -> Iterator[Statement]:
    if defined := _DEFINE.fullmatch(text):
        yield whole._replace(names=(defined[1],), source=defined[2], is_other=True)
    elif printing := _PRINTS.fullmatch(text):
        for piece in split(re.sub(r'(f?)"([^"]*)"', _fields_alone, printing[1])):
            yield whole._replace(source=piece, is_ended=False)
    elif returned := re.match(r"return\b(.*)", text, re.S):
        yield whole._replace(source=returned[1], is_ended=False)
    elif assigned := _ASSIGNMENT.fullmatch(text):
        yield from _assignments(whole, assigned)
    elif whole.is_ended and "=" not in text and (declared := _DECLARATION.fullmatch(text)):
        source = declared[3] or declared[1]
        yield whole._replace(names=(declared[2],), source=source, declares=True)
    else:
        outside = re.sub(r"\([^()]*\)", "", text) if text.startswith(("if", "else", "for")) else ""
        outside = text if re.search(r"\+\+|--", text) else outside
        names = tuple(first or second for first, second in _CHANGES.findall(outside))
        yield whole._replace(names=names, source=text)


def _assignments(whole: Statement, found: re.Match[str]) -> Iterator[Statement]:
    names = tuple(re.findall(_NAME, found["names"]))
    source = found["source"]
    if re.search(r"\bbool\s+\Z", found["type"]) and len(split(source)) == 1:
        source = f"!!({source})"
    whole = whole._replace(
        declares=bool(found["type"]), is_other=bool(_OTHER_TYPE.search(found["type"]))
    )
    first, *others = split(source) or [""]
    later = [_ASSIGNMENT.fullmatch(piece) for piece in others]
    if found["sign"]:
        yield whole._replace(names=names, source=f"{names[0]} {found['sign']} ({source})")
    elif whole.declares and all(later):  # as in `int m = 8, n = 16`
        yield whole._replace(names=names, source=first)
        for each in filter(None, later):
            yield whole._replace(names=(each["names"],), source=each["source"])
    else:
        yield whole._replace(names=names, source=f"({source})" if others else source)


def _fields_alone(quoted: re.Match[str]) -> str:
    """What an f-string prints becomes arguments, and its words go."""
    return ",".join(re.findall(r"\{([^{}]+?)=?\}", quoted[2])) if quoted[1] else ""

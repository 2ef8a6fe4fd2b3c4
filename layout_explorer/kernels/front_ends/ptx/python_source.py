"""PTX that a compiler made of Python, with the lines of the functions that it came from."""

import ast
import linecache
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from layout_explorer.kernels.front_ends.ptx.program import called_from, file_of
from layout_explorer.kernels.front_ends.ptx.records import Compiled, Line, Signature
from layout_explorer.kernels.privacy import ShortNames
from layout_explorer.notations.ptx.model import Function, Module
from layout_explorer.notations.ptx.reading import read_module


def lines_used(module: Module, entry: Function) -> set[int]:
    """In the kernel's own file."""
    file = file_of(module, entry)
    places = {x for function in called_from(entry, module) for i in function.body for x in i.places}
    return {line for number, line, _ in places if module.files.get(number) == file}


def functions_in(file: str) -> list[ast.FunctionDef]:
    """A notebook's cells have file names too."""
    with suppress(SyntaxError, ValueError):
        tree = ast.parse("".join(linecache.getlines(file)))
        return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    return []


def functions_around(file: str, used: Iterable[int]) -> tuple[Line, ...]:
    """The innermost one for each line, so that nothing else of the file is given away."""
    spans = [range(each.lineno, (each.end_lineno or 0) + 1) for each in functions_in(file)]
    own = {min((x for x in spans if line in x), key=len, default=range(0)) for line in used}
    numbers = sorted({number for span in own for number in span})
    return tuple(Line(number, linecache.getline(file, number).rstrip()) for number in numbers)


def compiled_from_python(
    text: str, name: str, parameters: Iterable[Signature], entry: str = ""
) -> Compiled:
    return replace(_listed(text, entry), name=name, parameters=tuple(parameters))


@lru_cache(maxsize=16)
def _listed(text: str, entry: str) -> Compiled:
    module = read_module(text)
    own = module.functions[entry] if entry else module.entries[0]
    lines = functions_around(file_of(module, own), lines_used(module, own))
    return Compiled(ShortNames().in_dump(text), own.name, lines=lines)

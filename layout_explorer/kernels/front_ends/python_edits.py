"""Edit a kernel's Python, and have its compiler read the edited text. None of that text is run."""

import ast
import hashlib
import linecache
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

from layout_explorer.kernels.operation import base_name
from layout_explorer.kernels.trace import Draft


class Function:
    """One function of a draft: that of its name which starts nearest to `line`."""

    language = ""  # its name for the compiler's module

    def __init__(self, draft: Draft, name: str, line: int) -> None:
        self.draft = draft
        nodes = ast.walk(ast.parse(draft.source))
        namesakes = (x for x in nodes if isinstance(x, ast.FunctionDef) and x.name == name)
        self.node = min(namesakes, key=lambda node: abs(node.lineno - line))
        self._lines = draft.source.split("\n")

    def text(self, node: ast.AST) -> str:
        return ast.get_source_segment(self.draft.source, node) or ""

    def indent(self, statement: ast.stmt) -> str:
        return self._lines[statement.lineno - 1][: statement.col_offset]

    def blocks(self) -> Iterator[list[ast.stmt]]:
        for node in ast.walk(self.node):
            for name in ("body", "orelse"):
                if isinstance(block := getattr(node, name, None), list):
                    yield block

    def calls(self, name: str) -> Iterator[ast.Call]:
        return (node for node in ast.walk(self.node) if is_call(node, name))  # type: ignore[misc]

    def replaced(self, changes: Iterable[tuple[Any, Any, str]]) -> Draft:
        """Each puts its text in place of all from one node to another."""
        lines = [line.encode() for line in self._lines]  # a column counts bytes
        for first, last, text in sorted(changes, key=lambda x: (-x[0].lineno, -x[0].col_offset)):
            before = lines[first.lineno - 1][: first.col_offset]
            after = lines[last.end_lineno - 1][last.end_col_offset :]
            lines[first.lineno - 1 : last.end_lineno] = [before + text.encode() + after]
        return self.draft._replace(source=b"\n".join(lines).decode())


def is_call(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == name


def source_of(function: Any) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename))


def with_source(function: Any, source: str) -> FunctionType:
    """A twin for which `inspect` gives this text. Triton and TileLang compile what that gives."""
    digest = hashlib.sha256(source.encode()).hexdigest()[:12]
    file = f"/edit-{digest}/{base_name(function.__code__.co_filename)}"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)

    def moved(code: CodeType) -> CodeType:
        inner = tuple(moved(x) if isinstance(x, CodeType) else x for x in code.co_consts)
        return code.replace(co_filename=file, co_consts=inner)

    twin = FunctionType(
        moved(function.__code__),
        function.__globals__,
        None,
        function.__defaults__,
        function.__closure__,
    )
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    twin.__annotations__ = dict(function.__annotations__)
    return twin

"""The Python that a kernel was written in: where its statements are, and edits to them."""

import ast
import linecache
from collections.abc import Iterable, Iterator
from contextlib import suppress

from layout_explorer.kernels.fixes import Edit
from layout_explorer.kernels.front_ends.tilelang.capture import Line

_POLICY_POSITION = 5  # among the arguments of T.gemm
_Statement = ast.Expr | ast.For | ast.With


def name_of(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


class Source:
    """A file or a notebook's cell. If it cannot be read, it has no lines and gives no edits."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.lines = [line.rstrip("\r\n") for line in linecache.getlines(file)]
        self._nodes: list[ast.AST] = []
        with suppress(SyntaxError):
            self._nodes = list(ast.walk(ast.parse("\n".join(self.lines))))
        self.names = {node.id for node in self._nodes if isinstance(node, ast.Name)}
        self._functions = [_span(node) for node in self._nodes if isinstance(node, ast.FunctionDef)]
        self._statements = {
            node.lineno: node for node in self._nodes if isinstance(node, _Statement)
        }

    def functions_around(self, numbers: Iterable[int]) -> tuple[Line, ...]:
        """Only these are kept, so that a report does not give away the whole file."""
        shown = {line for number in set(numbers) for line in self._function_around(number)}
        return tuple(Line(number, self.lines[number - 1]) for number in sorted(shown))

    def _function_around(self, number: int) -> range:
        around = (span for span in self._functions if number in span)
        return min(around, key=len, default=range(0))

    def start_of(self, number: int) -> int:
        """The first line of a call that runs over several."""
        spans = (_span(node) for node in self._statements.values() if isinstance(node, ast.Expr))
        return next((span.start for span in spans if number in span), number)

    def call_at(self, number: int) -> ast.Call | None:
        match self._statements.get(number):
            case ast.Expr(ast.Call() as call) | ast.For(iter=ast.Call() as call):
                return call
            case ast.With([ast.withitem(ast.Call() as call), *_]):
                return call
        return None

    def calls_near(self, numbers: Iterable[int]) -> dict[int, ast.Call]:
        """By line: the calls and loops in the functions around these lines."""
        lines = (line.number for line in self.functions_around(numbers))
        calls = {number: self.call_at(number) for number in lines if not self.opens_block(number)}
        return {number: call for number, call in calls.items() if call}

    def opens_block(self, number: int) -> bool:
        return isinstance(self._statements.get(number), ast.With)

    def names_at(self, number: int) -> set[str]:
        found = ast.walk(self._statements[number])
        return {node.id for node in found if isinstance(node, ast.Name)}

    def annotation_of(self, buffer: str, after: int) -> int:
        """The line of the T.annotate_layout that names a buffer; or else of the next one."""
        calls = {n: self.call_at(n) for n in sorted(self._statements) if n >= after}
        found = [n for n, call in calls.items() if call and name_of(call) == "annotate_layout"]
        naming = [n for n in found if any(self._uses(n, buffer))]
        return next(iter(naming or found), after)

    def with_keyword(self, number: int, keyword: str, value: str) -> Edit | None:
        """`value` may speak of the language's module as `{T}`."""
        if (call := self.call_at(number)) is None:
            return None
        value = value.format(T=self._language(number))
        given = [each.value for each in call.keywords if each.arg == keyword]
        if keyword == "policy":
            given += call.args[_POLICY_POSITION : _POLICY_POSITION + 1]
        if given:
            return self._edit(_span(call), [(given[0], value)])
        arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        if not arguments:
            return None
        last = max(arguments, key=_end)
        text = ast.get_source_segment("\n".join(self.lines), last)
        return self._edit(_span(call), [(last, f"{text}, {keyword}={value}")])

    def without_entry(self, number: int, buffer: str) -> Edit | None:
        """T.annotate_layout, less one buffer."""
        call = self.call_at(number)
        if not (call and call.args and isinstance(entries := call.args[0], ast.Dict)):
            return None
        pairs = zip(entries.keys, entries.values, strict=True)
        kept = {key: value for key, value in pairs if getattr(key, "id", "") != buffer}
        if len(kept) == len(entries.keys):
            return None
        fewer = ast.unparse(ast.Dict(list(kept), list(kept.values())))
        span = _span(call)
        return self._edit(span, [(entries, fewer)]) if kept else Edit(span[0], span[-1], "")

    def wrapped(
        self, number: int, names: dict[str, str], before: list[str], after: list[str]
    ) -> Edit | None:
        """The statement with other buffers in it, between new lines that may speak of `{T}`."""
        uses = {old: list(self._uses(number, old)) for old in names}
        if not all(uses.values()):
            return None
        changes = [(node, names[old]) for old, nodes in uses.items() for node in nodes]
        edit = self._edit(_span(self._statements[number]), changes)
        indent = edit.text.removesuffix(edit.text.lstrip())
        language = self._language(number)
        before, after = ([indent + x.format(T=language) for x in side] for side in (before, after))
        return Edit(edit.first, edit.last, "\n".join([*before, edit.text, *after]))

    def _uses(self, number: int, name: str) -> Iterator[ast.Name]:
        if number in self._statements:
            nodes = ast.walk(self._statements[number])
            yield from (node for node in nodes if isinstance(node, ast.Name) and node.id == name)

    def _language(self, number: int) -> str:
        call = self.call_at(number)
        return (
            ast.unparse(call.func.value) if call and isinstance(call.func, ast.Attribute) else "T"
        )

    def _edit(self, span: range, changes: Iterable[tuple[ast.expr | ast.keyword, str]]) -> Edit:
        lines = [line.encode() for line in self.lines[span[0] - 1 : span[-1]]]  # ast counts bytes
        for node, text in sorted(changes, key=lambda change: _end(change[0]), reverse=True):
            first, last = node.lineno - span[0], _end(node)[0] - span[0]
            whole = lines[first][: node.col_offset] + text.encode() + lines[last][_end(node)[1] :]
            lines[first : last + 1] = [whole]
        return Edit(span[0], span[-1], b"\n".join(lines).decode())


def _span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _end(node: ast.expr | ast.keyword) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0

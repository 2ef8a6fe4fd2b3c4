"""The functions in a text of Python, which may be a whole file, a cell or a paste of some lines."""

import ast
import inspect
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from layout_explorer.core import limits

_HEADING = re.compile(r"\s*def\s+(\w+)\s*\(")
_JIT = re.compile(r"\s*@[\w.]*\bjit\b")
_MOST_FOLLOWED = 200


class Function:
    """`span` numbers its lines, from its `def` to its last statement."""

    def __init__(self, lines: list[str], heading: int) -> None:
        self._lines = lines
        self.heading = heading

    @cached_property
    def tokens(self) -> list[tokenize.TokenInfo]:
        """Their rows count from the heading, which is row 1. A broken function has none."""
        with suppress(tokenize.TokenError, SyntaxError):
            block = inspect.getblock(self._lines[self.heading - 1 :])
            return list(tokenize.generate_tokens(iter(block).__next__))
        return []

    @cached_property
    def span(self) -> range:
        ends = (token.start[0] for token in self.tokens if token.type == tokenize.NEWLINE)
        return range(self.heading, self.heading + max(ends, default=0))

    @property
    def is_jit(self) -> bool:
        return self.heading > 1 and bool(_JIT.match(self._lines[self.heading - 2]))

    @property
    def names(self) -> set[str]:
        return {token.string for token in self.tokens if token.type == tokenize.NAME}

    def run_time_parameters(self) -> list[str]:
        """Those that are not marked as constexpr."""
        text = "".join(self._lines[number - 1] for number in self.span)
        with suppress(SyntaxError, IndexError, RecursionError, MemoryError):
            definition = ast.parse(text.lstrip()).body[0]
            assert isinstance(definition, ast.FunctionDef)
            return [each.arg for each in definition.args.args if not _is_constexpr(each)]
        return []


def _is_constexpr(parameter: ast.arg) -> bool:
    return parameter.annotation is not None and "constexpr" in ast.unparse(parameter.annotation)


class Functions:
    def __init__(self, python: str) -> None:
        limits.check_text(python)
        self._lines = [line + "\n" for line in re.split(r"\r\n|\r|\n", python.lstrip("\ufeff"))]
        self._by_name: dict[str, list[Function]] = defaultdict(list)
        for number, line in enumerate(self._lines, 1):
            if heading := _HEADING.match(line):
                self._by_name[heading[1]].append(Function(self._lines, number))

    def line(self, number: int) -> str:
        return self._lines[number - 1].removesuffix("\n")

    def nearest(self, name: str, line: int) -> Function | None:
        namesakes = self._by_name.get(name, [])
        return min(namesakes, key=lambda each: abs(each.heading - line), default=None)

    def called_from(self, function: Function) -> list[Function]:
        """Directly or not, as far as names show."""
        reached = [function]
        seen: set[str] = set()
        for caller in reached:
            fresh = sorted(caller.names - seen)
            seen.update(fresh)
            called = (each for name in fresh for each in self._by_name.get(name, []))
            reached += [each for each in called if each is not function]
            del reached[_MOST_FOLLOWED:]
        return reached[1:]

    def jit_functions(self) -> Iterator[Function]:
        for namesakes in self._by_name.values():
            yield from (each for each in namesakes if each.is_jit)

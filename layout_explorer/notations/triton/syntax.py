"""Triton's layout attributes, such as `#ttg.blocked<{...}>`, as checked fields."""

from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import lark

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import is_power_of_two
from layout_explorer.core.wording import brief
from layout_explorer.notations.grammar import integer, parsed

_GRAMMAR = r"""
encoding: KIND "<" [padding] (dictionary ("," field)* | field ("," field)*)? ">"
padding: "[" pair ("," pair)* "]"
pair: number ":" "+" number
dictionary: "{" (field ("," field)*)? "}"
field: NAME "=" value
?value: number | truth | items | dictionary | encoding
      | ALIAS -> alias | NAME -> word | VERSION -> version
items: "[" (value ("," value)*)? "]"
number: NUMBER
truth: TRUTH
KIND.2: /#\w+\.\w+/
ALIAS: /#\w+/
TRUTH.2: /(true|false)\b/
VERSION.2: /[0-9]\.[0-9]\b/
NAME: /[A-Za-z_]\w*/
NUMBER: /-?[0-9]+/
%ignore " "
"""
_TERMINALS = {
    "KIND": "an encoding such as #ttg.blocked",
    "ALIAS": "an alias",
    "TRUTH": "true or false",
    "NAME": "a name",
    "VERSION": "a number",
    "NUMBER": "a number",
}
_LARGEST = 2**22


class Encoding(NamedTuple):
    kind: str
    fields: dict[str, Any]

    def _get(self, name: str, default: Any, fits: Any, expected: str) -> Any:
        if name not in self.fields and default is None:
            raise LayoutError(f"The {self.kind} encoding lacks its `{name}` field.")
        if not fits(value := self.fields.get(name, default)):
            raise LayoutError(f"In {self.kind}, {name} must be {expected}, not {brief(value)}.")
        return value

    def number(
        self, name: str, allowed: range | tuple[int, ...], default: int | None = None
    ) -> int:
        expected = (
            f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else f"in {allowed}"
        )
        return int(self._get(name, default, lambda v: type(v) is int and v in allowed, expected))

    def power(self, name: str, default: int | None = None) -> int:
        return int(self._get(name, default, _is_size, "a power of two"))

    def flag(self, name: str) -> bool:
        return bool(self._get(name, False, lambda v: type(v) is bool, "true or false"))

    def powers(
        self, name: str, lengths: range | int, default: list[int] | None = None
    ) -> list[int]:
        counts = range(lengths, lengths + 1) if isinstance(lengths, int) else lengths

        def fits(value: Any) -> bool:
            return type(value) is list and len(value) in counts and all(map(_is_size, value))

        many = counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        return list(self._get(name, default, fits, f"a list of {many} powers of two"))

    def order(self, rank: int, name: str = "order") -> list[int]:
        def fits(value: Any) -> bool:
            return _is_vector(value, rank) and sorted(value) == list(range(rank))

        return list(self._get(name, None, fits, f"an ordering of the tensor's {rank} dimensions"))

    def bases(self, name: str, rank: int) -> list[list[int]]:
        def fits(value: Any) -> bool:
            return type(value) is list and all(_is_vector(basis, rank) for basis in value)

        return [*map(list, self._get(name, [], fits, f"a list of vectors of {rank} coordinates"))]

    def parent(self) -> "Encoding":
        found: Encoding = self._get("parent", None, lambda v: type(v) is Encoding, "an encoding")
        return found

    def part(self, name: str) -> "Encoding":
        return Encoding(self.kind, self._get(name, None, lambda v: type(v) is dict, "{...}"))


def _is_size(value: Any) -> bool:
    return type(value) is int and is_power_of_two(value) and value <= _LARGEST


def _is_vector(value: Any, rank: int) -> bool:
    if type(value) is not list or len(value) != rank:
        return False
    return all(type(x) is int and 0 <= x <= _LARGEST for x in value)


class _Fields(lark.Transformer[lark.Token, Any]):
    items = padding = list
    pair = field = tuple

    def dictionary(self, fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return _distinct(fields)

    def word(self, tokens: list[str]) -> str:
        return str(tokens[0])

    def version(self, tokens: list[str]) -> int:
        return int(tokens[0][0])

    def number(self, tokens: list[str]) -> int:
        return integer(tokens[0])

    def truth(self, tokens: list[str]) -> bool:
        return bool(tokens[0] == "true")

    def alias(self, tokens: list[str]) -> Any:
        raise undefined_alias(tokens[0])

    def encoding(self, parts: list[Any]) -> Encoding:
        kind, padding, *rest = parts
        fields = [("padding", padding)] if padding else []
        for part in rest:
            fields += part.items() if isinstance(part, dict) else [part]
        return Encoding(kind.partition(".")[2], _distinct(fields))


def _distinct(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, uses in Counter(str(name) for name, _ in fields).items():
        if uses > 1:
            raise LayoutError(f"The encoding gives `{name}` twice.")
    return {str(name): value for name, value in fields}


def undefined_alias(name: str) -> LayoutError:
    return LayoutError(f"The alias {name} is not defined. Paste its `{name} = ...` line too.")


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="encoding", parser="lalr", transformer=_Fields())


def read_encoding(text: str) -> Encoding:
    encoding: Encoding = parsed(_parser, text, "Triton", _TERMINALS)
    return encoding

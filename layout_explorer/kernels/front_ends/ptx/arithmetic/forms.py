"""An opcode taken apart, and the rule that carries it out."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

Values = np.ndarray[Any, Any]  # by block and thread. An axis of 1 stands for all
_AS_BITS = {
    8: ("e4m3", "e5m2"),
    16: ("f16", "bf16", "e4m3x2", "e5m2x2"),
    32: ("f16x2", "bf16x2", "tf32", "s16x2", "u16x2"),
}
DTYPES: dict[str, np.dtype[Any]] = {
    **{f"{kind}{8 * size}": np.dtype(f"u{size}") for kind in "bu" for size in (1, 2, 4, 8)},
    **{f"s{8 * size}": np.dtype(f"i{size}") for size in (1, 2, 4, 8)},
    **{name: np.dtype(f"u{bits // 8}") for bits, names in _AS_BITS.items() for name in names},
    "f32": np.dtype("f4"),
    "f64": np.dtype("f8"),
    "pred": np.dtype(bool),
}


class NotModelledError(Exception):
    """An instruction, or a form of one, that we do not know."""


class Form:
    """`add.rn.f32` has the `stem` "add", the word "rn" and the type "f32"."""

    def __init__(self, opcode: str, operands: int = 0) -> None:
        self.stem, *self.words = opcode.split(".")
        self.types = [word for word in self.words if word in DTYPES]
        self.operands = operands
        self._asked = set(self.types)

    @property
    def type(self) -> str:
        if not self.types:
            raise NotModelledError
        return self.types[-1]

    @property
    def bits(self) -> int:
        return 8 * DTYPES[self.type].itemsize

    @property
    def is_real(self) -> bool:
        return "f" in self.type or self.type.startswith("e")

    def has(self, word: str) -> bool:
        self._asked.add(word)
        return word in self.words

    def pick(self, words: Iterable[str], otherwise: str = "") -> str:
        return next(iter([word for word in words if self.has(word)]), otherwise)

    def check_all_read(self) -> None:
        """A word that no rule asked about may change the result."""
        if not self._asked.issuperset(self.words):
            raise NotModelledError


class Rule(NamedTuple):
    """With several `results`, its function gives a tuple. A type of "carry" is the carry flag."""

    function: Callable[..., Any]
    results: tuple[str, ...]
    sources: tuple[str, ...]


Maker = Callable[[Form], Rule]


def alike(form: Form, function: Callable[..., Values], sources: int) -> Rule:
    """Its result and its sources all have the form's type."""
    if form.type.endswith("x2"):
        function = by_halves(function, np.int16 if form.type == "s16x2" else np.uint16)
    return Rule(function, (form.type,), (form.type,) * sources)


def by_halves(function: Callable[..., Values], dtype: type) -> Callable[..., Values]:
    def on_both(*sources: Values) -> Values:
        halves: list[Values] = [np.ascontiguousarray(x)[..., None].view(dtype) for x in sources]
        return np.ascontiguousarray(function(*halves)).view(np.uint32)[..., 0]

    return on_both


def unsigned(values: Values) -> Values:
    return values.view(f"u{values.itemsize}")

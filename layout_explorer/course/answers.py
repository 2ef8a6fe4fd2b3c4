"""Read an answer for what it means, however it was spelt."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import read_formulas
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief
from layout_explorer.notations.reading import parse

_SWIZZLE_ALONE = re.compile(
    r"\s*(?:cute(?:\.|::))?(?:s|sw|swizzle|make_swizzle)?\s*[<(]?"
    r"\s*(\d+)\s*,\s*(\d+)\s*,\s*(-?\d+)\s*[>)]?(?:\{\})?\s*",
    re.IGNORECASE,
)
_BETWEEN_NUMBERS = re.compile(r"(?<=\d) ?x ?(?=\d)|(?<![ ,])[ ,]*\b[TV](?=\d)")  # 8x4, or T1 V3
_THOUSANDS = re.compile(r"(?<=^\d),(?=\d{3}$)")
_FRAGMENT_FORM = 'a thread formula and a slot formula in one pair of quotes, such as "i, j"'
_MEMORY_FORM = 'a formula for the offset in quotes, such as "i * 8 + j"'


def numbers(answer: Any, rank: int | None, form: str) -> Any:
    """Plain nested lists of whole numbers, `rank` deep. 64.0, "1, 9" and "8x4" will do."""
    array = np.array(None)
    with suppress(ValueError, TypeError):
        array = np.array(_listed(answer))
    if rank == 0 and array.size == 1:
        array = array.reshape(())
    is_whole = (
        array.dtype.kind in "iuf" and (abs(array) <= limits.MAX_ID).all() and not (array % 1).any()
    )
    if not is_whole or rank not in (None, array.ndim):
        raise LayoutError(f"The answer should be {form}, but it is {described(answer)}.")
    return array.astype(np.int64).tolist()


def _listed(answer: Any) -> Any:
    if isinstance(answer, set | frozenset):
        return sorted(answer)
    if isinstance(answer, str):
        text = _BETWEEN_NUMBERS.sub(",", _THOUSANDS.sub("", answer)).strip(" ,")
        return [formula and int(formula({})) for formula in read_formulas(text, ())]
    return answer


def described(answer: Any) -> str:
    """A layout's own repr is a whole grid."""
    return f"a {type(answer).__name__}" if isinstance(answer, Result) else brief(answer)


def is_formula(answer: Any) -> bool:
    if isinstance(answer, str):
        return not re.search(r"[:#<]|Fragment|Layout", answer.replace("<<", ""))
    return callable(answer) and not hasattr(answer, "shape")


def like(model: Layout, answer: Any) -> Layout:
    """A layout. What the answer leaves out, such as the shape, is the model's."""
    is_memory = isinstance(model, MemoryLayout)
    if not _may_be_a_layout(answer, is_memory):
        form = _MEMORY_FORM if is_memory else _FRAGMENT_FORM
        raise LayoutError(f"The answer should be {form}, but it is {described(answer)}.")
    if isinstance(model, MemoryLayout):
        return _memory(model.shape, answer)
    if is_formula(answer):
        return Fragment(model.shape, answer, replicate=model.replicate_size)
    return parse(answer, model.shape if isinstance(answer, str) else None)


def _may_be_a_layout(answer: Any, is_memory: bool) -> bool:
    """Of plain data, only a memory layout's pitch or a swizzle's three numbers may be one."""
    if isinstance(answer, tuple | list):
        return is_memory and len(answer) == 3
    if isinstance(answer, int | float | np.number):
        return is_memory
    return not isinstance(answer, dict | set | np.ndarray)


def _memory(shape: tuple[int, ...], answer: Any) -> Layout:
    """A swizzle alone acts on the row-major tile. A number alone is a pitch, or a padding."""
    rows, columns = shape
    if isinstance(answer, int | float | np.number):
        number = numbers(answer, 0, "a layout, or a whole number of elements")
        pitch = number if number >= columns else columns + number
        return MemoryLayout(shape, f"i * {pitch} + j")
    text = ",".join(map(str, answer)) if isinstance(answer, tuple | list) else answer
    if isinstance(text, str) and (swizzle := _SWIZZLE_ALONE.fullmatch(" ".join(text.split()))):
        answer = f"Sw<{','.join(swizzle.groups())}> o ({rows},{columns}):({columns},1)"
    return MemoryLayout(shape, answer) if is_formula(answer) else parse(answer)

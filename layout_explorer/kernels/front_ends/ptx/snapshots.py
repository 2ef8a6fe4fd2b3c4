"""A launch's tensors as they were before it, so that it can be run again later."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from layout_explorer.kernels.front_ends.ptx.memory import MOST_WRITTEN_BYTES
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor, tensor_of
from layout_explorer.kernels.front_ends.ptx.varying import varied

Taker = Callable[[Any], Tensor]


class Snapshot:
    """`live` pairs each copy with the tensor that still shares the user's memory."""

    def __init__(self, prepare: Callable[[Tensor], None] = lambda _: None) -> None:
        self.live: dict[Tensor, Tensor] = {}
        self._prepare = prepare
        # The value is kept, so that its id stays its own.
        self._taken: dict[int, tuple[Any, Tensor]] = {}

    def take(self, value: Any) -> Tensor:
        if id(value) not in self._taken:
            live = tensor_of(value)
            assert live is not None
            is_on_a_card = getattr(value, "is_cuda", False)  # and so it has been copied already
            is_lent = live.raw is not None and len(live.raw) > MOST_WRITTEN_BYTES
            copy = live if is_on_a_card else replace(live) if is_lent else live.copied()
            self._prepare(copy)
            self._taken[id(value)] = value, copy
            self.live |= {} if is_on_a_card else {copy: live}
        return self._taken[id(value)][1]

    def end_loans(self, keeps: bool) -> None:
        """A large tensor is only lent to a run, since a sample of blocks reads little of it."""
        for copy, live in self.live.items():
            if copy.raw is not None and copy.raw is live.raw:
                is_kept = keeps or (copy.dtype.kind in "iu" and not copy.short_float)
                kept = copy.copied() if is_kept else replace(copy, raw=None, contents=None)
                copy.raw, copy.contents = kept.raw, kept.contents

    def for_a_trial(self) -> Taker:
        made: dict[int, Tensor] = {}
        return lambda value: made.setdefault(id(value), varied(self.take(value)))

    @property
    def size(self) -> int:
        return sum(
            len(copy.extent) for _, copy in self._taken.values() if copy.contents is not None
        )

    def forget(self) -> None:
        for _, copy in self._taken.values():
            copy.forget()

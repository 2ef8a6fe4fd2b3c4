"""`kernel_judge`: one launch, the results that it must give, and what it may cost."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import listing, times
from layout_explorer.course.judges import Objection
from layout_explorer.course.puzzles import objections, running
from layout_explorer.kernels.findings import GAPS
from layout_explorer.kernels.front_ends.ptx import recipes
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor
from layout_explorer.kernels.report import KernelReport

_MOST_PRINTED = 12  # lines
Sizes = int | Sequence[int]


@dataclass(frozen=True)
class KernelJudge:
    expected: Callable[..., Mapping[str, Any]]
    args: str | Mapping[str, Any]
    grid: Sizes
    block: Sizes | None
    sectors: int | None
    wavefronts: int | None
    uses: Sequence[str]
    check: Callable[[KernelReport], str | None]

    def values(self) -> dict[str, Any]:
        given = recipes.arguments_in(self.args) if isinstance(self.args, str) else self.args
        if not isinstance(given, Mapping):
            raise LayoutError("Give each of a judge's args a name.", argument="args")
        return {name: _as_array(value) for name, value in given.items()}

    def wanted(self) -> Mapping[str, Any]:
        values = self.values()
        names = inspect.signature(self.expected).parameters
        return self.expected(**{name: values[name] for name in names})

    def run(self, answer: Any) -> running.Run:
        if self.block is None:
            return running.of_triton(answer, self.values(), self.grid)
        return running.of_cuda(answer, self.values(), self.grid, self.block)

    def __call__(self, answer: Any) -> Objection | None:
        with running.impatiently():
            run = self.run(answer)
        if (objection := self._objection_to(run)) is None:
            return None
        words = [objection.words, f"The launch had {self._launch()}."]
        if printed := run.report.printed.splitlines():
            words += ["It printed:", *(f"  {line}" for line in printed[:_MOST_PRINTED])]
            words += ["  ..."] * (len(printed) > _MOST_PRINTED)
        return objection._replace(words="\n".join(words))

    def _objection_to(self, run: running.Run) -> Objection | None:
        report = run.report
        if objection := objections.to_a_hazard(report):
            return objection
        gap = next((finding for finding in report.findings if finding.code in GAPS), None)
        if gap and gap.code != "not_counted":
            return Objection(gap.message, None)
        for name, wanted in self.wanted().items():
            if objection := objections.to_the_values(
                name, run.outputs[name], wanted, self.values()
            ):
                return objection
        if gap:  # so a budget could not be checked
            return Objection(gap.message, None)
        if unused := [name for name in self.uses if not _has(run.ptx, name)]:
            return Objection(f"The results are right, but it must use {listing(unused)}.", None)
        if complaint := self.check(report):
            return Objection(f"The results are right, but {complaint}", None)
        over_sectors = objections.to_the_cost(report, "sector", self.sectors)
        return over_sectors or objections.to_the_cost(report, "wavefront", self.wavefronts)

    def _launch(self) -> str:
        sizes = {"grid": self.grid, "block": self.block}
        parts = [f"a {name} of {times(np.atleast_1d(x))}" for name, x in sizes.items() if x]
        parts += [f"{name} = {x}" for name, x in self.values().items() if isinstance(x, int)]
        return listing(parts)


def _has(ptx: str, instruction: str) -> bool:
    return bool(re.search(rf"(?:^|[\s{{;]){re.escape(instruction)}[.\s]", re.sub("//.*", "", ptx)))


def _as_array(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    if value.contents is None:
        return np.ma.array(np.zeros(value.shape, value.dtype), mask=True)
    return value.contents


def kernel_judge(
    expected: Callable[..., Mapping[str, Any]],
    args: str | Mapping[str, Any],
    grid: Sizes,
    block: Sizes | None = None,
    *,
    sectors: int | None = None,
    wavefronts: int | None = None,
    uses: Sequence[str] = (),
    check: Callable[[KernelReport], str | None] = lambda _: None,
) -> Callable[[Any], Any]:
    """A judge for `add_exercise`, which runs a kernel on one launch.

    `args` are the kernel's, in order, as a dict or as recipes. `expected` takes those that it
    names, and gives the right arrays by name. The kernel must give those, to one part in 10,000 of
    the largest; have no hazard; keep within any budget of `sectors` and `wavefronts`; and have each
    instruction of `uses` in its PTX. `check` gets its report, and may give a further objection,
    to follow "but". With a `block` it is CUDA C++, and with none it is Triton.

    >>> args = "x=f32[64], out=f32[64] ?"
    >>> judge = kernel_judge(lambda x: {"out": 2 * x}, args, grid=2, block=32, sectors=16)
    >>> lx.add_exercise("double", judge)
    """
    judge = KernelJudge(expected, args, grid, block, sectors, wavefronts, tuple(uses), check)
    values = judge.values()
    if lacking := [name for name in inspect.signature(expected).parameters if name not in values]:
        raise LayoutError(f"expected takes {listing(lacking)}, which args lacks.")
    if not isinstance(arrays := judge.wanted(), Mapping):
        raise LayoutError('expected must give a dict of arrays by name, such as {"out": 2 * x}.')
    for name, wanted in arrays.items():
        if not isinstance(values.get(name), np.ndarray) or np.size(wanted) != values[name].size:
            raise LayoutError(
                f"expected gives {name}, but args has no array of that name and size."
            )
    return judge

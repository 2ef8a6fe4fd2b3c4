"""Run each caught launch, and leave its results where the card would have."""

import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.wording import listing
from layout_explorer.kernels.capturing.launches import Launches
from layout_explorer.kernels.front_ends.ptx.arguments import Afterwards
from layout_explorer.kernels.front_ends.ptx.endings import Outputs
from layout_explorer.kernels.front_ends.ptx.snapshots import Snapshot
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.reporting import report_of
from layout_explorer.kernels.trace import Trace

MOST_KEPT_BYTES = 2**29  # of the tensors of earlier launches
_SPOILING = ("estimated", "unfinished", "assertion_failed")
_CAUSES = (*_SPOILING, "deadlock", "barrier_skipped", "unknown_outputs")
# What stands for an unknown element, by its size. Any float reads it as NaN.
_UNKNOWN_BITS = {1: 0x7F, 2: 0x7FE5, 4: 0x7FE5A5A5, 8: 0x7FFDA5A5A5A5A5A5}


class Recorder:
    """`arch` is empty if the user named none."""

    def __init__(self, arch: str, threshold: float | None) -> None:
        self.arch = arch
        self.launches = Launches()
        self._listeners = [self.launches]
        self.threshold = threshold
        self._has_left_unknowns = False
        self._kept: deque[tuple[Snapshot, KernelReport]] = deque()

    @contextmanager
    def also_into(self, inner: "Recorder") -> Iterator[None]:
        """For a capture inside this one, whose settings hold while it lasts."""
        settings = (self.arch, self.threshold)
        self.arch = inner.arch or self.arch
        self.threshold = inner.threshold or self.threshold
        self._listeners.append(inner.launches)
        try:
            yield
        finally:
            self._listeners.pop()
            self.arch, self.threshold = settings

    def snapshot(self) -> Snapshot:
        return Snapshot(self._mark_unknowns)

    def _mark_unknowns(self, tensor: Tensor) -> None:
        """PyTorch's arithmetic changes the bits of a NaN, so any NaN may stem from ours."""
        size = tensor.element_bytes
        if self._has_left_unknowns and tensor.contents is not None and size in _UNKNOWN_BITS:
            unknown = tensor.contents.view(f"u{size}") == _mark_for(tensor)
            if tensor.dtype.kind == "f" or tensor.short_float:
                unknown |= np.isnan(tensor.as_numbers(tensor.contents))
            tensor.unknown = unknown if unknown.any() else None

    def record(self, trace: Trace, snapshot: Snapshot, listed: Trace | None = None) -> None:
        """If another trace is to be `listed`, this one only gives the results."""
        report = report_of(trace, self.threshold)
        self.add(report_of(listed, self.threshold) if listed else report)
        outputs = report.outputs
        assert isinstance(outputs, Outputs)
        print(report.printed if snapshot.live else "", end="")
        arrays = [each for each in outputs.arrays.values() if each.tensor in snapshot.live]
        snapshot.end_loans(keeps=outputs.is_whole)
        for key, each in list(outputs.arrays.items()):
            live = snapshot.live.get(each.tensor)
            if live and np.may_share_memory(each.storage.data, live.raw):
                del outputs.arrays[key]  # it was only lent, and its owner may change it
        is_whole = outputs.is_whole and all(x.code not in _SPOILING for x in report.remarks)
        for each in arrays if is_whole else ():
            _write_back(each, snapshot.live[each.tensor])
        spoilt = [x for x in arrays if _marked(x, snapshot.live[x.tensor], is_whole)]
        if spoilt or (arrays and not is_whole):
            causes = (x.message for x in report.findings if x.code in _CAUSES)
            self._warn(trace.name, [each.region.name for each in spoilt], next(causes, ""))
        self._keep(snapshot, report)

    def add(self, report: KernelReport) -> None:
        for launches in self._listeners:
            launches.reports.append(report)

    def add_read(self, trace: Trace) -> None:
        self.add(report_of(trace, self.threshold))

    def give_up(self, name: str, error: LayoutError) -> None:
        """For a launch that the card has made, so that the program can go on."""
        message = f"A launch of {name} could not be followed. {error}"
        for launches in self._listeners:
            launches.remarks.append(Finding("not_run", "warning", message))

    def _warn(self, kernel: str, names: list[str], cause: str) -> None:
        self._has_left_unknowns = True
        left = f" So {listing(names)} now has NaN, a huge number or True for each unknown."
        message = f"Not all results of {kernel} could be computed. {cause}{left * bool(names)}"
        warnings.warn(message, UnknownResultsWarning, stacklevel=2)

    def _keep(self, snapshot: Snapshot, report: KernelReport) -> None:
        self._kept.append((snapshot, report))
        while len(self._kept) > 1 and sum(each.size for each, _ in self._kept) > MOST_KEPT_BYTES:
            oldest, its_report = self._kept.popleft()
            oldest.forget()
            assert isinstance(its_report.outputs, Outputs)
            its_report.outputs.arrays.clear()


class UnknownResultsWarning(UserWarning):
    pass


def _mark_for(tensor: Tensor) -> int:
    return 1 if tensor.dtype.kind == "b" else _UNKNOWN_BITS[tensor.element_bytes]


def _write_back(array: Afterwards, live: Tensor) -> None:
    """Behind PyTorch's back, as a card does, so that autograd sees no change in place."""
    if array.storage.was_written and live.raw is not None:
        live.raw[:] = array.storage.data[live.extent.start - array.start :][: len(live.raw)]
    elif array.storage.was_written and live.contents is not None:
        live.contents[...] = live.within(array.storage.data, array.start)


def _marked(array: Afterwards, live: Tensor, is_whole: bool) -> bool:
    """Whether it has unknown values, which it now shows."""
    doubts = array.doubts() if array.region.is_writable else None
    is_all = array.storage.was_written and not is_whole
    if live.contents is None or not (is_all or (doubts is not None and doubts.any())):
        return False
    bits = live.contents.view(f"u{live.element_bytes}")
    bits[... if is_all else doubts != 0] = _mark_for(live)
    return True

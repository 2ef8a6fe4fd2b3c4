"""A capture without the names of folders, which its owner may not want to pass on."""

from dataclasses import replace

from layout_explorer.kernels.front_ends.tilelang.capture import Capture
from layout_explorer.kernels.operation import base_name
from layout_explorer.kernels.privacy import ShortNames, without_folders


def with_plain_messages(capture: Capture) -> Capture:
    """TileLang's messages quote the kernel's file, and the files of its own installation."""

    def plain(message: str) -> str:
        return without_folders(message.replace(capture.file, base_name(capture.file)))

    failure = capture.failure and replace(capture.failure, error=plain(capture.failure.error))
    return replace(capture, log=plain(capture.log), failure=failure)


def shared_capture(capture: Capture) -> Capture:
    names = ShortNames()
    capture = replace(with_plain_messages(capture), file=names.of(capture.file))
    runs = tuple(replace(run, file=names.of(run.file)) for run in capture.runs)
    if capture.failure is None:
        return replace(capture, runs=runs)
    parties = tuple(replace(each, file=names.of(each.file)) for each in capture.failure.parties)
    return replace(capture, runs=runs, failure=replace(capture.failure, parties=parties))

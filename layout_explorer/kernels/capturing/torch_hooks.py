"""Answer what a library asks PyTorch about the card, where with no card it would get an error."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch

from layout_explorer.core.arch import compute_capability, warp_size_of
from layout_explorer.kernels.capturing.recorder import Recorder
from layout_explorer.kernels.front_ends.ptx.resources import SMS, most_shared_bytes


@contextmanager
def hooked(recorder: Recorder) -> Iterator[None]:
    """`is_available` stays false, so that the program keeps its tensors on the CPU."""
    arch = recorder.arch or "sm90"
    major, minor = divmod(compute_capability(arch), 10)
    card = SimpleNamespace(
        name=f"a simulated {arch}",
        major=major,
        minor=minor,
        multi_processor_count=SMS,
        warp_size=warp_size_of(arch),
        shared_memory_per_block=48 * 1024,
        shared_memory_per_block_optin=most_shared_bytes(arch),
    )
    answers: dict[str, Any] = {
        "get_device_properties": lambda device=None: card,
        "get_device_name": lambda device=None: card.name,
        "get_device_capability": lambda device=None: (major, minor),
        "synchronize": lambda device=None: None,
        "device": nullcontext,
    }
    with nullcontext() if torch.cuda.is_available() else patch.multiple(torch.cuda, **answers):
        yield

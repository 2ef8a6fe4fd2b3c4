"""Catch the launches of `torch.compile`, which has a launcher of its own. They need a card."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from torch._inductor.runtime.runtime_utils import triton_cache_dir
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.capturing.recorder import Recorder
from layout_explorer.kernels.front_ends.ptx.snapshots import Snapshot
from layout_explorer.kernels.trace import Trace


@contextmanager
def hooked(recorder: Recorder) -> Iterator[None]:
    original = CachingAutotuner.run

    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        snapshot = recorder.snapshot()
        for tensor in (each for each in args if hasattr(each, "untyped_storage")):
            snapshot.take(tensor)
        result = original(tuner, *args, **kwargs)
        try:
            recorder.record(_trace_of(tuner, args, snapshot), snapshot)
        except LayoutError as error:
            recorder.give_up(tuner.inductor_meta.get("kernel_name", "torch.compile"), error)
        return result

    with patch.object(CachingAutotuner, "run", run):
        yield


def _trace_of(tuner: Any, args: tuple[Any, ...], snapshot: Snapshot) -> Trace:
    """Its launcher may keep only the machine code, so the rest comes from Triton's cache."""
    from layout_explorer.kernels.front_ends.triton.live import calls, tracing

    (launcher,) = tuner.launchers
    folder = Path(triton_cache_dir(tuner.triton_meta.get("device", 0)), launcher.cache_hash)
    files = {path.suffix[1:]: path for path in folder.glob("[!_]*")}
    if not {"ptx", "ttgir", "cubin", "json"} <= files.keys():
        raise LayoutError("Its PTX is not in torch.compile's cache. Clear that, and run it again.")
    asm = {"ptx": files["ptx"].read_text(), "ttgir": files["ttgir"].read_text()}
    metadata = SimpleNamespace(**json.loads(files["json"].read_text()))
    args, grid = tuner._interpret_args_grid(args, launcher.config)  # noqa: SLF001
    signature = dict(tuner.triton_meta["signature"])
    passed = (name for place, name in enumerate(signature) if place not in tuner.fn.constexprs)
    values = dict(zip(passed, args, strict=False))
    signature |= dict.fromkeys(tuner.triton_meta.get("constants", ()), "constexpr")
    binary = calls.Binary(asm | {"cubin": files["cubin"].read_bytes()}, metadata, signature)
    return tracing.launch_of(binary, values, tuple(grid), snapshot.take)

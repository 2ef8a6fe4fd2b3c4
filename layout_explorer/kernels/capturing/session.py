"""`capture`, and the hooks that it sets for as long as it lasts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from layout_explorer.core.arch import checked_arch
from layout_explorer.kernels.capturing.launches import Launches
from layout_explorer.kernels.capturing.recorder import Recorder
from layout_explorer.kernels.verdicts import checked_threshold

# By the module whose launches they catch.
_HOOKS = {
    "torch": "torch_hooks",
    "triton": "triton_hooks",
    "tilelang": "tilelang_hooks",
    "torch._inductor.runtime.triton_heuristics": "inductor_hooks",
}


@contextmanager
def capture(arch: str | None = None, *, threshold: float | None = None) -> Iterator[Launches]:
    """Inspect each launch of Triton or TileLang that a `with` block makes. No GPU is needed.

    With tensors on the CPU, each launch is run here, and its results land in them. With tensors
    on a GPU, the real launch runs too. `arch` and `threshold` are as for `inspect_kernel`.

    >>> with capture() as launches:
    ...     pass  # your own calls go here
    >>> len(launches), launches.ok
    (0, True)
    """
    recorder = Recorder(checked_arch(arch), checked_threshold(threshold))
    if outer := next((x.recorder for x in sys.meta_path if isinstance(x, _Watcher)), None):
        with outer.also_into(recorder):
            yield recorder.launches
        return
    with ExitStack() as stack:

        def hook(name: str) -> None:
            stack.enter_context(import_module(f"{__package__}.{_HOOKS[name]}").hooked(recorder))

        watcher = _Watcher(hook, recorder)
        sys.meta_path.insert(0, watcher)
        stack.callback(sys.meta_path.remove, watcher)
        for name in [name for name in _HOOKS if name in sys.modules]:
            hook(name)
        yield recorder.launches


class _Watcher(MetaPathFinder):
    """A compiler takes seconds to import. So it is hooked only if the program imports it."""

    def __init__(self, hook: Callable[[str], None], recorder: Recorder) -> None:
        self.recorder = recorder
        self._hook = hook

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _HOOKS else None
        loader: Any = spec and spec.loader
        if loader:
            execute = loader.exec_module

            def hooked(module: Any) -> None:
                del loader.exec_module
                execute(module)
                if self in sys.meta_path:
                    self._hook(name)

            loader.exec_module = hooked
        return spec

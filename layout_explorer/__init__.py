"""See, learn and debug GPU data layouts: which thread holds which element, in which slot.

Everything public is listed in `__init__.pyi`; the submodules are not part of the interface. Each
name is imported on first use, so that `import layout_explorer` costs little.
"""

from importlib import import_module as _import_module

import lazy_loader as _lazy_loader

from layout_explorer.core.result import display_hooks as _display_hooks

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)

_display_hooks.update(
    text=lambda thing: _import_module(f"{__name__}.output.display").text(thing),
    notebook=lambda thing: _import_module(f"{__name__}.output.display").notebook(thing),
    live=lambda *given: _import_module(f"{__name__}.widgets.live").bundle(*given),
)


def load_ipython_extension(shell: object) -> None:
    """`%load_ext layout_explorer` calls this, and it adds `%%cuda_kernel`."""
    _import_module(f"{__name__}.widgets.magic").register(shell)

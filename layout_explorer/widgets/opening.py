"""`explore`, kept apart so that the browser can load BokehJS while the kernel loads the rest."""

from typing import TYPE_CHECKING, Any

from layout_explorer.widgets.carrier import carrier

if TYPE_CHECKING:
    from layout_explorer.widgets.explorer import Explorer


def explore(
    layout: Any = None,
    panel: str | None = None,
    *,
    state: Any = None,
    args: Any = None,
    arch: str | None = None,
    fixes: bool = True,
) -> "Explorer":
    """The live explorer, for the end of a notebook cell. `panel` shows one panel alone.

    `layout` is a layout, as text or an object; or any result, which opens in its own panel.
    `state` reopens a view: it is an explorer's `.state`, a file of it, or the text of a link.
    `layout` may also be a kernel, with `args` and `arch` as for `inspect_kernel`.
    With `fixes=False` it shows faults but no cures, as an exercise may want.

    >>> explore("(4,8):(8,1)").result.shape
    (4, 8)
    """
    carrier()
    from layout_explorer.widgets.explorer import Explorer

    if args is not None or arch is not None:
        from layout_explorer.kernels.inspection import inspect_kernel

        layout = inspect_kernel(layout, args, arch=arch)
    return Explorer(layout, panel, state=state, fixes=fixes)


def puzzle(exercise: str, kernel: str | None = None) -> "Explorer":
    """The Kernel panel on one of the course's puzzles, such as "16.4". It offers no fixes.

    Its examples are the puzzle's start, typical mistakes and solutions, and need no compiler.
    `kernel` is the name of one of those, or your own C++.

    >>> puzzle("16.4").result.wavefronts, puzzle("16.4", "solution").result.wavefronts
    (6336, 384)
    """
    carrier()
    from layout_explorer.panels import puzzles, stored
    from layout_explorer.panels.states import ExplorerState, Panels
    from layout_explorer.widgets.explorer import Explorer

    panels = Panels(kernel=puzzles.opened(str(exercise), kernel))
    return Explorer(panel="kernel", state=stored.as_json(ExplorerState("kernel", (), panels)))

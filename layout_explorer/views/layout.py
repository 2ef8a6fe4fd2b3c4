"""What can be said of a layout of either kind."""

from layout_explorer.core.fragment import Fragment
from layout_explorer.core.memory import MemoryLayout
from layout_explorer.views.fragment import arithmetic, python_line
from layout_explorer.views.memory import memory_python_line, offset_arithmetic


def explanation(layout: Fragment | MemoryLayout, element: int, thread: int | None = None) -> str:
    if isinstance(layout, Fragment):
        return arithmetic(layout, element, thread)
    return offset_arithmetic(layout, element)


def rebuilding_line(layout: Fragment | MemoryLayout) -> str:
    return python_line(layout) if isinstance(layout, Fragment) else memory_python_line(layout)

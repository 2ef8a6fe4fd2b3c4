"""A line of Python that rebuilds a layout."""

from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.target import NVIDIA

_NO_LINE = "# No short formula gives this layout. Read it from the explorer's .layout."


def python_line(fragment: Fragment) -> str:
    """An expression that rebuilds the fragment."""
    thread, slot = fragment.formulas
    options = "" if fragment.name == "A" else f", name={fragment.name!r}"
    if fragment.warp_size != NVIDIA.warp_size:
        options += f", warp_size={fragment.warp_size}"
    if fragment.table.by_cta:
        return _NO_LINE
    if fragment.ctas > 1:
        options += f", ctas={fragment.ctas}"
    if thread is None or (slot is None and not fragment.table.slots_are_inferred):
        if (
            fragment.tv.size > 1024
            or not fragment.table.in_table.all()
            or fragment.table.occupancy.max() > 1
        ):
            return _NO_LINE
        options += f", first_thread={fragment.threads.start}" if fragment.threads.start else ""
        return f"lx.Fragment.from_table({fragment.shape}, {fragment.tv.tolist()}{options})"
    block = fragment.threads
    if block != range(int(fragment.placements.thread.max()) + 1):
        options = f", threads={block if block.start else len(block)}{options}"
    if fragment.replicate_size > 1:
        options = f", replicate={fragment.replicate_size}{options}"
    rule = f"{thread}, {slot}" if slot else str(thread)
    return f'lx.Fragment({fragment.shape}, "{rule}"{options})'


def memory_python_line(layout: MemoryLayout) -> str:
    table = layout.table
    if table.cluster or table.cells or table.extents or table.sharing > 1 or not layout.formula:
        return _NO_LINE
    return f'lx.MemoryLayout({layout.shape}, "{layout.formula}")'


def rebuilding_line(layout: Fragment | MemoryLayout) -> str:
    return python_line(layout) if isinstance(layout, Fragment) else memory_python_line(layout)

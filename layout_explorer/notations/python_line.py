"""A line of Python that rebuilds a layout."""

from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.target import NVIDIA


def python_line(fragment: Fragment) -> str:
    """An expression that rebuilds the fragment."""
    thread, slot = fragment.formulas
    options = "" if fragment.name == "A" else f", name={fragment.name!r}"
    if fragment.warp_size != NVIDIA.warp_size:
        options += f", warp_size={fragment.warp_size}"
    if thread is None or (slot is None and not fragment.table.slots_are_inferred):
        if (
            fragment.tv.size > 1024
            or not fragment.table.in_table.all()
            or fragment.table.occupancy.max() > 1
        ):
            return "# No short formula gives this layout. Read it from the explorer's .layout."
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
    if layout.formula is None:
        return "# No short formula gives this layout. Read it from the explorer's .layout."
    return f'lx.MemoryLayout({layout.shape}, "{layout.formula}")'


def rebuilding_line(layout: Fragment | MemoryLayout) -> str:
    return python_line(layout) if isinstance(layout, Fragment) else memory_python_line(layout)

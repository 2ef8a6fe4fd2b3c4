"""A layout of either kind."""

from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout

Layout = Fragment | MemoryLayout

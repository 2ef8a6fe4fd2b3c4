"""A whole TTGIR module: its operations, values, types and source positions."""

"""Kernel puzzles: the student fills a gap, and the judge runs the kernel."""

"""Fragments and memory layouts, their tables and their faults."""

"""Layouts as tables, and the checks on them. Depends on numpy alone."""

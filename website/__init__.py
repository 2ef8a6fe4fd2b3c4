"""Builds the static site: the explorer, the course and the manual. `make site` runs it."""

"""A TileLang kernel: `live` captures it as plain data, and the rest reports on a capture."""

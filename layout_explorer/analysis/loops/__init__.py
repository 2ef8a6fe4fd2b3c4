"""T.Parallel loops over fragments: who runs each iteration, and why TileLang may object."""

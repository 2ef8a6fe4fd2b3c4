"""All that needs TileLang itself. Nothing outside this package imports it."""

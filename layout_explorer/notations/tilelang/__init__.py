"""TileLang: its printed layouts, its constructors and its error messages."""

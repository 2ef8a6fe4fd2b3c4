"""The live explorer: one panel in each file, and the tabs that hold them."""

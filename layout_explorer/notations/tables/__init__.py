"""Tables of numbers, as people type, print or save them."""

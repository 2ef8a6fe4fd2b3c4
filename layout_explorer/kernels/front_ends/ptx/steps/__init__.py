"""Each instruction, decoded into a function of the machine. `table.py` lists them."""

"""The instructions that only compute. Each is a function of arrays, found by its opcode.

To add one, give a module's `RULES` an entry for its stem. That takes the opcode's `Form`, and
returns a `Rule`: a numpy function, with the types of its results and of its sources.
"""

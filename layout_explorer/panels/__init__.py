"""The explorer without its widgets: state as data, and pure functions of it.

Each panel has a module. `Rules`, `Receives` and `Sends`, in `session.py`, name its functions.
"""

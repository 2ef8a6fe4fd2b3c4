"""The explorer without its widgets: state as data, and pure functions of it.

Each panel's module has `examine(state)`, which gives an `Outcome`; `edited(state, key, value)`,
which gives the state after one control changes; and, if it takes a layout, `loaded(state, thing)`.
"""

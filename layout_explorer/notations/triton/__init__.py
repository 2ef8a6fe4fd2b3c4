"""Triton: IR attributes and types, Gluon, and printed linear layouts."""

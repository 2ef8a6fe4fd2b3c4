"""Tensor-core instructions, as a few parametric formulas for each family."""

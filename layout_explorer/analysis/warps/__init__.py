"""Warp indices, elections, and the tables that kernels print of them."""

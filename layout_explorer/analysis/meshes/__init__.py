"""Tensors on device meshes: who holds what, what must move, and which collective moves it."""

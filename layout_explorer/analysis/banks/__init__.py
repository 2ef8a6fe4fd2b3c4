"""Shared-memory bank conflicts on NVIDIA GPUs: their cost, their cause and their cure."""

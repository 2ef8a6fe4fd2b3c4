"""Check our answers on a real NVIDIA GPU, with kernels generated from the catalogue."""

"""PTX, the assembly that every compiler for NVIDIA's cards emits, read into plain records."""

"""CUDA C++, compiled to PTX with no driver and no card. The PTX engine does the rest."""

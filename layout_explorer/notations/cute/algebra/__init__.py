"""CuTe's algebra: its spellings, and its evaluation by the tensor-layouts library."""

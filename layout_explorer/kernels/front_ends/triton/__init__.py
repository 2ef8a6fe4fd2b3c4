"""Follow one program of a Triton kernel through its IR."""

"""Read and write layouts as TileLang, CuTe and Triton spell them."""

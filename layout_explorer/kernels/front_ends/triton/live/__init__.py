"""A launch of a `@triton.jit` function. Only this folder imports Triton."""

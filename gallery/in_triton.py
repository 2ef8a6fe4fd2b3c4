import triton
import triton.language as tl


@triton.jit
def butterfly(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    even = tl.load(x + 2 * at)
    odd = tl.load(x + 2 * at + 1)
    tl.store(out + 2 * at, even + odd)
    tl.store(out + 2 * at + 1, even - odd)

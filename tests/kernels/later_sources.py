"""Kernels that no rule was fitted to. The recording names their lines."""

import triton
import triton.language as tl


@triton.jit
def biased(x, bias, out, rows, n, R: tl.constexpr, C: tl.constexpr, WHOLE_MASK: tl.constexpr):
    i = tl.arange(0, R)[:, None]
    j = tl.arange(0, C)[None, :]
    inside = (i < rows) & (j < n)
    spread = tl.broadcast_to(bias + j, (R, C))
    shift = tl.load(spread, inside if WHOLE_MASK else j < n, 0.0)
    tl.store(out + i * n + j, tl.load(x + i * n + j, inside) + shift, inside)


@triton.jit
def grouped_scales(x, scales, out, n, G: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    scale = tl.load(scales + i // G, i < n, 1.0)
    tl.store(out + i, tl.load(x + i, i < n) * scale, i < n)


@triton.jit
def dropout(x, kept, out, n, seed, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    keep = tl.rand(seed, i) > 0.5
    tl.store(kept + i, keep, i < n)
    tl.store(out + i, tl.where(keep, tl.load(x + i, i < n), 0.0), i < n)


@triton.jit
def cross_entropy(logits, losses, pitch, n, B: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    highest = tl.full([B], -1e9, tl.float32)
    for start in range(0, n, B):
        j = start + tl.arange(0, B)
        highest = tl.maximum(highest, tl.load(logits + row * pitch + j, j < n, -1e9))
    tl.store(losses + row, tl.max(highest, 0) - tl.load(logits + row * pitch + 3))


@triton.jit
def stencil(x, out, height, width, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)[:, None]
    j = tl.arange(0, B)[None, :]
    total = tl.zeros([B, B], tl.float32)
    for down in tl.static_range(-1, 2):
        for across in range(-1, 2):
            inside = (i + down >= 0) & (i + down < height) & (j + across >= 0)
            total += tl.load(x + (i + down) * width + j + across, inside, 0.0)
    tl.store(out + i * width + j, total)


@triton.jit
def rolled(x, out, shift, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, tl.load(x + (i + shift) % n))


@triton.jit
def clamped(x, out, n, B: tl.constexpr):
    i = tl.arange(0, B)
    tl.store(out + i, tl.load(x + tl.minimum(tl.maximum(i - 3, 0), n - 1)))


@triton.jit
def matrix_vector(a, x, out, n, pitch, R: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * R + tl.arange(0, R)
    total = tl.zeros([R], tl.float32)
    pointers = a + i[:, None] * pitch + tl.arange(0, B)[None, :]
    for start in tl.range(0, n, B, num_stages=3):
        j = start + tl.arange(0, B)
        total += tl.sum(tl.load(pointers, j[None, :] < n, 0.0) * tl.load(x + j, j < n, 0.0), 1)
        pointers += B
    tl.store(out + i, total)


@triton.jit
def transposed_product(a, b, out, depth, B: tl.constexpr, K: tl.constexpr):
    i = tl.arange(0, B)
    total = tl.zeros([B, B], out.dtype.element_ty)
    for start in range(0, depth, K):
        k = start + tl.arange(0, K)
        left = tl.load(a + i[:, None] * depth + k[None, :])
        right = tl.load(b + i[:, None] * depth + k[None, :])
        total += tl.dot(left, tl.trans(right), out_dtype=out.dtype.element_ty)
    tl.store(out + i[:, None] * B + i[None, :], total)


@triton.jit
def channels_last(x, out, C: tl.constexpr, H: tl.constexpr, W: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    channel = i % C
    column = i // C % W
    row = i // (C * W) % H
    tl.store(out + i, tl.load(x + (channel * H + row) * W + column))


@triton.jit
def heads(x, out, tokens, H: tl.constexpr, D: tl.constexpr, T: tl.constexpr):
    token = tl.arange(0, T)[:, None, None]
    head = tl.arange(0, H)[None, :, None]
    d = tl.arange(0, D)[None, None, :]
    value = tl.load(x + (token * H + head // 2) * D + d, token < tokens)
    tl.store(out + (head * tokens + token) * D + d, value, token < tokens)


@triton.jit
def reshaped_indices(x, out, R: tl.constexpr, C: tl.constexpr):
    i = tl.reshape(tl.arange(0, R * C), (R, C))
    tl.store(out + tl.trans(i), tl.trans(tl.load(x + i)))


@triton.jit
def triangular_numbers(x, out, B: tl.constexpr):
    i = tl.arange(0, B)
    tl.store(out + i, tl.load(x + tl.cumsum(i, 0)))


@triton.jit
def backwards(x, out, n, B: tl.constexpr):
    total = tl.zeros([B], tl.float32)
    for start in range(n - B, -1, -B):
        total += tl.load(x + start + tl.arange(0, B))
    tl.store(out + tl.arange(0, B), total)

"""Triton kernels of many kinds. The recording names their lines, so add new ones at the end."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    a = tl.load(x + i, i < n)
    b = tl.load(y + i, i < n)
    tl.store(out + i, a + b, i < n)


@triton.jit
def layer_norm(x, w, out, means, pitch, n, B: tl.constexpr):
    row = tl.program_id(0)
    total = tl.zeros([B], tl.float32)
    for start in range(0, n, B):
        j = start + tl.arange(0, B)
        total += tl.load(x + row * pitch + j, j < n, 0.0).to(tl.float32)
    mean = tl.sum(total, 0) / n
    tl.store(means + row, mean)
    for start in range(0, n, B):
        j = start + tl.arange(0, B)
        value = tl.load(x + row * pitch + j, j < n, 0.0)
        weight = tl.load(w + j, j < n)
        tl.store(out + row * pitch + j, (value - mean) * weight, j < n)


@triton.jit
def rms_norm(x, w, out, pitch, R: tl.constexpr, D: tl.constexpr):
    i = tl.program_id(0) * R + tl.arange(0, R)[:, None]
    j = tl.arange(0, D)[None, :]
    value = tl.load(x + i * pitch + j).to(tl.float32)
    weight = tl.load(w + j)
    scale = tl.rsqrt(tl.sum(value * value, 1) / D)
    tl.store(out + i * pitch + j, value * scale[:, None] * weight)


@triton.jit
def rotary(x, table, pitch, T: tl.constexpr, D: tl.constexpr, INTERLEAVED: tl.constexpr):
    token = tl.program_id(0) * T + tl.arange(0, T)[:, None]
    pair = tl.arange(0, D // 2)[None, :]
    first = x + token * pitch + (2 * pair if INTERLEAVED else pair)
    second = first + (1 if INTERLEAVED else D // 2)
    angle = tl.load(table + token * (D // 2) + pair)
    a = tl.load(first)
    b = tl.load(second)
    tl.store(first, a * tl.cos(angle) - b * tl.sin(angle))
    tl.store(second, a * tl.sin(angle) + b * tl.cos(angle))


@triton.jit
def attention(
    q, k, v, out, n, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr, CUT: tl.constexpr
):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    d = tl.arange(0, D)
    queries = tl.load(q + rows[:, None] * D + d[None, :], rows[:, None] < n, 0.0)
    peak = tl.full([M], -1e30, tl.float32)
    weight = tl.zeros([M], tl.float32)
    mixed = tl.zeros([M, D], tl.float32)
    stop = tl.minimum(n, (tl.program_id(0) + 1) * M) if CUT else n
    for start in range(0, stop, N):
        keys = start + tl.arange(0, N)
        turned = tl.load(k + keys[None, :] * D + d[:, None], keys[None, :] < n, 0.0)
        score = tl.dot(queries, turned)
        new_peak = tl.maximum(peak, tl.max(score, 1))
        odds = tl.exp(score - new_peak[:, None])
        fade = tl.exp(peak - new_peak)
        weight = weight * fade + tl.sum(odds, 1)
        values = tl.load(v + keys[:, None] * D + d[None, :], keys[:, None] < n, 0.0)
        mixed = tl.dot(odds.to(tl.float16), values, mixed * fade[:, None])
        peak = new_peak
    tl.store(out + rows[:, None] * D + d[None, :], mixed / weight[:, None], rows[:, None] < n)


@triton.jit
def cube(x, out, s0, s1, s2, t0, t1, t2, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    i = tl.program_id(0) * A + tl.arange(0, A)[:, None, None]
    j = tl.arange(0, B)[None, :, None]
    k = tl.arange(0, C)[None, None, :]
    value = tl.load(x + i * s0 + j * s1 + k * s2)
    tl.store(out + i * t0 + j * t1 + k * t2, value)


@triton.jit
def unflatten(x, out, width, pitch, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    value = tl.load(x + i // width * pitch + i % width, i < n)
    tl.store(out + i, value, i < n)


@triton.jit
def unflatten_fixed(x, out, W: tl.constexpr, PITCH: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    value = tl.load(x + i // W * PITCH + i % W)
    tl.store(out + i % W * (B // W) + i // W, value)


@triton.jit
def grouped_matmul(a, b, c, m, n, depth, sa, sb, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    group, place = tl.program_id(0) // (2 * tl.cdiv(n, N)), tl.program_id(0) % (2 * tl.cdiv(n, N))
    rows = (group * 2 + place % 2) * M + tl.arange(0, M)
    columns = place // 2 * N + tl.arange(0, N)
    k = tl.arange(0, K)
    left = a + (rows % m)[:, None] * sa + k[None, :]
    right = b + k[:, None] * sb + (columns % n)[None, :]
    total = tl.zeros([M, N], tl.float32)
    for done in range(0, depth, K):
        x = tl.load(left, k[None, :] < depth - done, 0.0)
        y = tl.load(right, k[:, None] < depth - done, 0.0)
        total = tl.dot(x, y, total)
        left += K
        right += K * sb
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], total, inside)


@triton.jit
def convolve(x, taps, out, n, TAPS: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    total = tl.zeros([B], tl.float32)
    for tap in range(TAPS):
        near = i + tap - TAPS // 2
        value = tl.load(x + near, (near >= 0) & (near < n), 0.0)
        total += value * tl.load(taps + tap)
    tl.store(out + i, total, i < n)


@triton.jit
def pool(x, out, pitch, H: tl.constexpr, W: tl.constexpr):
    i = tl.arange(0, H)[:, None]
    j = tl.arange(0, W)[None, :]
    best = tl.full([H, W], -1e30, tl.float32)
    for corner in tl.static_range(4):
        best = tl.maximum(best, tl.load(x + (2 * i + corner // 2) * pitch + 2 * j + corner % 2))
    tl.store(out + i * W + j, best)


@triton.jit
def upsample(x, out, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    value = tl.load(x + i // 4)
    tl.store(out + i, value)


@triton.jit
def reverse(x, out, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    value = tl.load(x + (n - 1 - i), i < n)
    tl.store(out + i, value, i < n)


@triton.jit
def triangle(x, out, pitch, B: tl.constexpr):
    i = tl.arange(0, B)[:, None]
    j = tl.arange(0, B)[None, :]
    value = tl.load(x + i * pitch + j, j <= i, 0.0)
    tl.store(out + i * (i + 1) // 2 + j, value, j <= i)


@triton.jit
def column_sums(x, out, rows, pitch, R: tl.constexpr, C: tl.constexpr):
    j = tl.program_id(0) * C + tl.arange(0, C)
    total = tl.zeros([C], tl.float32)
    start = 0
    while start < rows:
        i = start + tl.arange(0, R)
        total += tl.sum(tl.load(x + i[:, None] * pitch + j[None, :], i[:, None] < rows, 0.0), 0)
        start += R
    tl.store(out + j, total)


@triton.jit
def either(x, y, out, B: tl.constexpr):
    i = tl.arange(0, B)
    if tl.program_id(0) % 2 == 0:  # noqa: SIM108 - the branch is what is tested
        value = tl.load(x + i)
    else:
        value = tl.load(y + i * 3)
    tl.store(out + tl.program_id(0) * B + i, value)


@triton.jit
def leave_early(x, out, n, B: tl.constexpr):
    start = tl.program_id(0) * B
    if start >= n:
        return
    i = start + tl.arange(0, B)
    value = tl.load(x + i * 2)
    tl.store(out + i, value)


@triton.jit
def concatenate(x, y, out, n, B: tl.constexpr):
    i = tl.arange(0, B)
    value = tl.load(tl.where(i < n, x + i, y + i - n))
    tl.store(out + i, value)


@triton.jit
def unpack_nibbles(x, scales, out, pitch, K: tl.constexpr, N: tl.constexpr):
    k = tl.arange(0, K)[:, None]
    j = tl.arange(0, N)[None, :]
    packed = tl.load(x + (k >> 3) * pitch + j)
    scale = tl.load(scales + k // 32 * pitch + j)
    tl.store(out + k * pitch + j, ((packed >> (k & 7) * 4) & 15) * scale)


@triton.jit
def gated(x, out, pitch, half, B: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    j = tl.arange(0, B)
    gate = tl.load(x + row * pitch + j, j < half).to(tl.float32)
    value = tl.load(x + row * pitch + half + j, j < half)
    tl.store(out + row * half + j, gate * tl.sigmoid(gate) * value, j < half)


@triton.jit
def running_sum(x, out, si, sj, R: tl.constexpr, C: tl.constexpr):
    at = tl.arange(0, R)[:, None] * si + tl.arange(0, C)[None, :] * sj
    value = tl.load(x + at)
    tl.store(out + at, tl.cumsum(value, 1))


@triton.jit
def complex_square(x, out, B: tl.constexpr):
    at = tl.reshape(tl.arange(0, 2 * B), [B, 2])
    real, imaginary = tl.split(tl.load(x + at))
    tl.store(out + at, tl.join(real * real - imaginary * imaginary, 2 * real * imaginary))


@triton.jit
def small(x, out, B: tl.constexpr):
    i = tl.arange(0, B)
    value = tl.load(x + i)
    tl.store(out + i, value)


@triton.jit
def hinted(x, out, start, n, B: tl.constexpr):
    i = tl.max_contiguous(tl.multiple_of(start + tl.arange(0, B), 4), 4)
    value = tl.load(x + i)
    tl.store(out + start + tl.arange(0, B), value, tl.arange(0, B) < n)


@triton.jit
def swizzled(x, out, B: tl.constexpr):
    i = tl.arange(0, B)[:, None]
    j = tl.arange(0, B)[None, :]
    value = tl.load(x + i * B + (j ^ (i % 8 * 4)))
    tl.store(out + i * B + tl.minimum(j, B - 3), value)


@triton.jit
def embed(ids, table, out, T: tl.constexpr, D: tl.constexpr):
    token = tl.arange(0, T)
    j = tl.arange(0, D)[None, :]
    row = tl.load(ids + token)
    value = tl.load(table + row[:, None] * D + j)
    tl.store(out + token[:, None] * D + j, value)


@triton.jit
def accumulate(x, out, stride, B: tl.constexpr):
    i = tl.arange(0, B)
    value = tl.load(x + i)
    tl.atomic_add(out + i * stride, value)


@triton.jit(noinline=True)
def _copy_row(x, out, start):
    i = start + tl.arange(0, 256)
    value = tl.load(x + i)
    tl.store(out + i, value)


@triton.jit
def calling(x, out, pitch, rows):
    for row in range(rows):
        _copy_row(x, out, row * pitch)


@triton.jit
def batched_matmul(a, b, c, G: tl.constexpr, B: tl.constexpr):
    at = tl.arange(0, G)[:, None, None] * B * B
    at += tl.arange(0, B)[None, :, None] * B + tl.arange(0, B)[None, None, :]
    x = tl.load(a + at)
    y = tl.load(b + at)
    tl.store(c + at, tl.dot(x, y))

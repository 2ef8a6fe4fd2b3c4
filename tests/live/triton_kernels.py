"""Kernels as an engineer writes them, each with the Python that calls it."""

import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def add_kernel(x, y, out, n, BLOCK: tl.constexpr, MASKS: tl.constexpr = True):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    left = tl.load(x + at, mask=at < n if MASKS else None)  # unguarded
    right = tl.load(y + at, mask=at < n)
    tl.store(out + at, left + right, mask=at < n)


def add(x, y, **options):
    out = torch.empty_like(x)
    grid = lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)  # noqa: E731
    add_kernel[grid](x, y, out, x.numel(), **({"BLOCK": 1024} | options))
    return out


@triton.jit
def softmax_kernel(x, out, columns, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * columns + at, mask=at < columns, other=-float("inf"))
    powers = tl.exp(row.to(tl.float32) - tl.max(row, 0))  # reduces
    tl.store(out + tl.program_id(0) * columns + at, powers / tl.sum(powers, 0), mask=at < columns)


@triton.jit
def softmax_backward_kernel(y, dy, dx, columns, BLOCK: tl.constexpr):
    at = tl.program_id(0) * columns + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < columns
    p, g = tl.load(y + at, mask=inside, other=0), tl.load(dy + at, mask=inside, other=0)
    tl.store(dx + at, p * (g - tl.sum(p * g, 0)), mask=inside)


class Softmax(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        out = torch.empty_like(x)
        softmax_kernel[(len(x),)](x, out, x.shape[1], triton.next_power_of_2(x.shape[1]))
        context.save_for_backward(out)
        return out

    @staticmethod
    def backward(context, dy):
        (y,) = context.saved_tensors
        dx, block = torch.empty_like(y), triton.next_power_of_2(y.shape[1])
        softmax_backward_kernel[(len(y),)](y, dy.contiguous(), dx, y.shape[1], block)
        return dx


@triton.jit
def layer_norm_kernel(x, weights, biases, out, columns, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    inside, start = at < columns, tl.program_id(0) * columns
    row = tl.load(x + start + at, mask=inside, other=0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row, 0) / columns, 0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred, 0) / columns + 1e-5)
    result = scaled * tl.load(weights + at, mask=inside) + tl.load(biases + at, mask=inside)
    tl.store(out + start + at, result, mask=inside)


def layer_norm(x, weights, biases):
    out, block = torch.empty_like(x), triton.next_power_of_2(x.shape[1])
    layer_norm_kernel[(len(x),)](x, weights, biases, out, x.shape[1], block)
    return out


@triton.autotune(
    [
        triton.Config({"TILE": 256, "DEPTH": 128}, num_stages=4),  # too much shared memory
        triton.Config({"TILE": 32, "DEPTH": 32}, num_warps=2),
        triton.Config({"TILE": 64, "DEPTH": 32}),
    ],
    key=["n"],
)
@triton.heuristics({"EVEN": lambda args: args["n"] % args["DEPTH"] == 0})
@triton.jit
def matmul_kernel(a, b, c, n, TILE: tl.constexpr, DEPTH: tl.constexpr, EVEN: tl.constexpr):
    tl.static_assert(EVEN)
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    inner = tl.arange(0, DEPTH)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, DEPTH):
        left = tl.load(a + rows * n + start + inner[None, :], mask=rows < n)
        right = tl.load(b + (start + inner[:, None]) * n + columns, mask=columns < n)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, mask=(rows < n) & (columns < n))


def matmul(a, b):
    c, n = torch.empty_like(a), len(a)
    matmul_kernel[lambda meta: (triton.cdiv(n, meta["TILE"]),) * 2](a, b, c, n)
    return c


@triton.jit
def transpose_kernel(x, out, n, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    tl.store(out + columns * n + rows, tl.load(x + rows * n + columns))  # converts


@triton.jit
def doubling_kernel(given, out, n, TILE: tl.constexpr):
    made = tl.make_tensor_descriptor(out, [n, n], [n, 1], [TILE, TILE])
    corner = [tl.program_id(0) * TILE, tl.program_id(1) * TILE]
    made.store(corner, 2 * given.load(corner))


def doubled(x):
    out, n = torch.zeros_like(x), len(x)
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=x.device))
    grid = (triton.cdiv(n, 32),) * 2
    doubling_kernel[grid](TensorDescriptor.from_tensor(x, [32, 32]), out, n, 32)
    return out


@triton.jit
def paged_attention_kernel(
    q, keys, values, pages, lengths, out, most_pages, PAGE: tl.constexpr, HEAD: tl.constexpr
):
    sequence, at = tl.program_id(0), tl.arange(0, HEAD)
    query, length = tl.load(q + sequence * HEAD + at), tl.load(lengths + sequence)
    most, total, result = -float("inf"), 0.0, tl.zeros((HEAD,), tl.float32)
    for number in range(tl.cdiv(length, PAGE)):
        tokens = tl.load(pages + sequence * most_pages + number) * PAGE + tl.arange(0, PAGE)
        inside = number * PAGE + tl.arange(0, PAGE) < length
        cells = tokens[:, None] * HEAD + at[None, :]
        scores = tl.sum(tl.load(keys + cells, mask=inside[:, None], other=0) * query[None, :], 1)
        scores = tl.where(inside, scores, -float("inf"))
        new = tl.maximum(most, tl.max(scores, 0))
        weights, fade = tl.exp(scores - new), tl.exp(most - new)
        block = tl.load(values + cells, mask=inside[:, None], other=0)
        result = result * fade + tl.sum(weights[:, None] * block, 0)
        total, most = total * fade + tl.sum(weights, 0), new
    tl.store(out + sequence * HEAD + at, result / total)


def paged_attention(q, keys, values, pages, lengths):
    out, (_, page, head) = torch.empty_like(q), keys.shape
    paged_attention_kernel[(len(q),)](
        q, keys, values, pages, lengths, out, pages.shape[1], page, head
    )
    return out


@triton.jit
def experts_kernel(
    x, weights, order, experts, out, tokens, ROWS: tl.constexpr, WIDTH: tl.constexpr
):
    rows = tl.load(order + tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    at = tl.arange(0, WIDTH)
    own = weights + tl.load(experts + tl.program_id(0)) * WIDTH * WIDTH
    left = tl.load(x + rows * WIDTH + at[None, :], mask=rows < tokens, other=0)
    product = tl.dot(left, tl.load(own + at[:, None] * WIDTH + at[None, :]))
    tl.atomic_add(out + rows * WIDTH + at[None, :], product, mask=rows < tokens)


def mixture_of_experts(x, weights, chosen):
    """`chosen` has each token's experts. Each block takes 16 tokens of one expert."""
    order, experts = [], []
    for expert in range(len(weights)):
        own = (chosen == expert).any(1).nonzero()[:, 0].tolist()
        order += own + [len(x)] * (-len(own) % 16)
        experts += [expert] * triton.cdiv(len(own), 16)
    out = torch.zeros(x.shape, device=x.device)
    tables = (torch.tensor(each, dtype=torch.int32, device=x.device) for each in (order, experts))
    experts_kernel[(len(experts),)](x, weights, *tables, out, len(x), 16, x.shape[1])
    return out


@triton.jit
def running_sum_kernel(x, starts, out, BLOCK: tl.constexpr):
    first = tl.load(starts + tl.program_id(0))
    stop = tl.load(starts + tl.program_id(0) + 1)
    carried = 0.0
    for start in range(first, stop, BLOCK):
        at = start + tl.arange(0, BLOCK)
        part = tl.load(x + at, mask=at < stop, other=0)
        tl.store(out + at, carried + tl.cumsum(part, 0), mask=at < stop)  # scans
        carried += tl.sum(part, 0)


def running_sums(x, starts):
    out = torch.empty_like(x)
    running_sum_kernel[(len(starts) - 1,)](x, starts, out, 256)
    return out


@triton.jit
def rotate_kernel(x, out, pairs, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    even = tl.load(x + 2 * at, mask=at < pairs)
    odd = tl.load(x + 2 * at + 1, mask=at < pairs)
    tl.store(out + 2 * at, even - odd, mask=at < pairs)
    tl.store(out + 2 * at + 1, even + odd, mask=at < pairs)


@triton.jit
def rows_kernel(x, out, pitch, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0) * pitch + at, tl.load(x + tl.program_id(0) * pitch + at))


@triton.jit
def segments_kernel(x, starts, out, BLOCK: tl.constexpr):
    at = tl.load(starts + tl.program_id(0)) + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at))


@triton.jit
def clocked_kernel(out):
    at = tl.arange(0, 128)
    clock = tl.inline_asm_elementwise("mov.u32 $0, %clock;", "=r", [], tl.int32, False, 1)
    tl.store(out + at, tl.where(at < 64, at, clock % 128).to(out.dtype.element_ty))


@triton.jit
def gather_kernel(x, places, out):
    at = tl.arange(0, 128)
    tl.store(out + at, tl.load(x + tl.load(places + at)))


@triton.jit
def shift_kernel(x, BY: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(x + at, 2 * tl.load(x + at + BY))


@gluon.jit
def staged_transpose_kernel(x, out, n, TILE: gl.constexpr):
    across: gl.constexpr = gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0])
    rows = gl.arange(0, TILE, gl.SliceLayout(1, across))[:, None]
    columns = gl.arange(0, TILE, gl.SliceLayout(0, across))[None, :]
    top, left = gl.program_id(0) * TILE, gl.program_id(1) * TILE
    plain: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    tile = gl.allocate_shared_memory(gl.float32, [TILE, TILE], plain)
    tile.store(gl.load(x + (top + rows) * n + left + columns))
    gl.store(out + (left + rows) * n + top + columns, tile.permute((1, 0)).load(across))


@triton.jit
def overwritten_kernel(x, out, by, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    value = tl.load(x + at)
    tl.store(out + 2 * at, value)
    value = value * by
    tl.store(out + 2 * at + 1, value)


@triton.jit
def locked_sum_kernel(x, total, lock, visits):
    at = tl.arange(0, 256)
    row = tl.load(x + tl.program_id(0) * 256 + at)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + at, row + tl.load(total + at))
    tl.store(visits, tl.load(visits) + 1)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.autotune(
    [triton.Config({"BLOCK": n}, pre_hook=lambda args: args["total"].zero_()) for n in (128, 256)],
    key=[],
)
@triton.jit
def total_kernel(x, total, BLOCK: tl.constexpr):
    tl.atomic_add(total, tl.sum(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))))


@triton.jit
def tabled_kernel(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.float32)) + tl.arange(0, 128), 1.0)


@triton.jit(debug=True)
def positive_kernel(x, out):
    at = tl.arange(0, 128)
    tl.device_assert(tl.load(x + at) > 0, "positive")
    tl.store(out + at, 1.0)

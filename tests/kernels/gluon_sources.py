"""Gluon kernels, which choose their own layouts. The recording names their lines."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.ampere import async_copy

# Its name in newer releases, and in older ones.
_load = getattr(async_copy, "async_load", None) or async_copy.async_copy_global_to_shared


@gluon.jit
def _offsets(R: gl.constexpr, C: gl.constexpr, LAYOUT: gl.constexpr):
    rows = gl.arange(0, R, gl.SliceLayout(1, LAYOUT))
    columns = gl.arange(0, C, gl.SliceLayout(0, LAYOUT))
    return rows[:, None] * C + columns[None, :]


@gluon.jit
def staged(x, out, B: gl.constexpr, IN: gl.constexpr, OUT: gl.constexpr, SHARED: gl.constexpr):
    value = gl.load(x + _offsets(B, B, IN))
    tile = gl.allocate_shared_memory(x.dtype.element_ty, [B, B], SHARED, value)
    again = tile.load(OUT)
    gl.store(out + _offsets(B, B, OUT), again)


@gluon.jit
def copied(x, out, B: gl.constexpr, IN: gl.constexpr, OUT: gl.constexpr, SHARED: gl.constexpr):
    tiles = gl.allocate_shared_memory(x.dtype.element_ty, [2, B, B], SHARED)
    _load(tiles.index(1), x + _offsets(B, B, IN))
    async_copy.commit_group()
    async_copy.wait_group(0)
    again = tiles.index(1).load(OUT)
    gl.store(out + _offsets(B, B, OUT), again)


@gluon.jit
def viewed(x, out, B: gl.constexpr, IN: gl.constexpr, OUT: gl.constexpr, SHARED: gl.constexpr):
    value = gl.load(x + _offsets(B, B, IN))
    tile = gl.allocate_shared_memory(x.dtype.element_ty, [B, B], SHARED, value)
    half = tile.slice(B // 2, B // 2, 0).load(OUT)
    turned = tile.permute((1, 0)).load(OUT)
    gl.store(out + _offsets(B // 2, B, OUT), half)
    gl.store(out + B * B + _offsets(B, B, OUT), turned)

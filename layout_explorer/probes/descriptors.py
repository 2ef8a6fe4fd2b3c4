"""Have wgmma read B through our descriptors. A is the identity, so D shows what was read."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from layout_explorer.analysis.tma.descriptors import MAJORS, Descriptor, descriptor
from layout_explorer.analysis.tma.modes import MODES, Mode
from layout_explorer.catalog.lookup import instruction
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.probes.device import Array, Check, Launch
from layout_explorer.probes.random_data import digest, random_bytes

_NAME = "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16"
_N, _K = 128, 16
_TILE_K = 64
_HALVES = 2 * _N * _TILE_K
_STARTS = (0, 1024, 384)
_READ = """extern "C" __global__ void probe(
    const unsigned* a, const unsigned short* memory, const unsigned long long* value, float* d) {{
  __shared__ __align__(16) unsigned short room[{halves} + 512];
  unsigned short* tile = room + (1024 - __cvta_generic_to_shared(room) % 1024) / 2;
  for (int n = threadIdx.x; n < {halves}; n += blockDim.x) tile[n] = memory[n];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  unsigned long long descriptor = *value + __cvta_generic_to_shared(tile) % (1 << 18) / 16;
  a += threadIdx.x * 4;
  d += threadIdx.x * 64;
  asm volatile("{{ .reg .pred add; setp.ne.u32 add, 0, 0; wgmma.fence.sync.aligned; "
               "{name} {{{results}}}, {{%64, %65, %66, %67}}, %68, add, 1, 1, {transposed}; "
               "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }}"
               : {outputs} : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor)
               : "memory");
}}"""


def checks(seed: int) -> Iterator[Check]:
    modes = [mode for mode in MODES.values() if mode.is_on_hopper]
    for mode, major in itertools.product(modes, MAJORS):
        tile = _tile(mode, major)
        for start, step in itertools.product(_STARTS, range(_TILE_K // _K)):
            yield _check(descriptor(tile, start=start), tile, start, step, seed)
        right = descriptor(tile)
        wrong = _check(replace(right, lbo=right.sbo, sbo=right.lbo), tile, 0, 0, seed)
        name = f"{wrong.name}, LBO and SBO exchanged"
        yield wrong._replace(group="wrong on purpose", name=name, control=True)


def _tile(mode: Mode, major: str) -> MemoryLayout:
    """N x K, stored as TMA would: in boxes that are as wide as the swizzle."""
    width = max(mode.width, 16) // 2
    inner, outer, rows = ("j", "i", _N) if major == "K" else ("i", "j", _TILE_K)
    dense = f"{inner} // {width} * {width * rows} + {outer} * {width} + {inner} % {width}"
    formula = mode.swizzle.on_elements(16).applied_to(dense)
    return MemoryLayout((_N, _TILE_K), formula, element_bytes=2)


def _check(found: Descriptor, tile: MemoryLayout, start: int, step: int, seed: int) -> Check:
    source = _READ.format(
        halves=_HALVES,
        name=_NAME,
        results=", ".join(f"%{n}" for n in range(64)),
        outputs=", ".join(f'"+f"(d[{n}])' for n in range(64)),
        transposed=MAJORS.index(found.major),
    )
    name = f"descriptor {found.steps[step]:#018x}, {found.major}-major from {start}, step {step}"
    offsets = start // 2 + tile.offsets[:, step * _K : (step + 1) * _K]
    run = partial(_run, found.steps[step], seed)
    return Check("wgmma descriptors", name, 90, source, run, lambda: digest(_memory(seed)[offsets]))


def _memory(seed: int) -> Array:
    return random_bytes(f"{seed} shared memory", (_HALVES,))


def _run(value: int, seed: int, launch: Launch) -> str:
    entry = instruction(_NAME)
    assert entry.a is not None
    identity = np.eye(64, _K, dtype=np.float16).ravel()[entry.a.tv]
    inputs = identity, _memory(seed).astype(np.float16), np.array([value], np.uint64)
    held = launch((128,), *inputs, np.zeros(entry.c.tv.shape, np.float32))[3]
    product = np.zeros(entry.c.size)
    product[entry.c.tv] = held
    return digest(product.reshape(entry.c.shape)[:_K].T)

"""Count sectors by the clock: after one warp's load, those that it touched answer from L1."""

import random
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from layout_explorer.analysis.coalescing.model import sectors
from layout_explorer.core.target import LINE_BYTES, NVIDIA, SECTOR_BYTES
from layout_explorer.probes.device import Check, Launch

_GROUP = "global sectors"
_BYTES = 4096
_SECTORS = _BYTES // SECTOR_BYTES
_PATTERNS_EACH = 8
_WIDTHS = (1, 2, 4, 8, 16)
_SLOWER = 2  # L2 answers several times more slowly than L1
# The first pass times each sector as the load left it. The second finds them all in L1.
_TIMING = """extern "C" __global__
void probe(const int* offsets, const char* data, unsigned* out) {{
  __shared__ volatile unsigned sink[32], times[2 * {sectors}];
  int offset = offsets[threadIdx.x];
  unsigned r[4] = {{}};
  if (offset >= 0) asm volatile("{code}" : {registers} : "l"(data + offset) : "memory");
  sink[threadIdx.x] = r[0] ^ r[1] ^ r[2] ^ r[3];
  __syncthreads();
  if (threadIdx.x) return;
  #pragma unroll 1
  for (int n = 0; n < 2 * {sectors}; n++) {{
    const char* place = data + n % {sectors} * {sector_bytes};
    unsigned start = clock();
    asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(r[0]) : "l"(place) : "memory");
    sink[0] = r[0];
    times[n] = clock() - start;
  }}
  for (int n = 0; n < 2 * {sectors}; n++) out[n] = times[n];
}}"""


def checks(seed: int) -> Iterator[Check]:
    rng = random.Random(seed)
    for width in _WIDTHS:
        for number in range(_PATTERNS_EACH):
            addresses = _random_addresses(rng, width)
            op = f"ld.b{8 * width}"
            observe = partial(_sectors_in_l1, addresses)
            expect = partial(sectors, op, addresses)
            yield Check(_GROUP, f"global {op} #{number}", 70, _source(width), observe, expect)
    one_a_line = list(range(0, _BYTES, LINE_BYTES))
    observe = partial(_sectors_in_l1, one_a_line)
    name = "global loads, wrongly taken to fetch whole lines"
    yield Check(_GROUP, name, 70, _source(4), observe, lambda: _SECTORS, control=True)


def _random_addresses(rng: random.Random, width: int) -> list[int | None]:
    """Strided from a start that may be misaligned, or scattered; some lanes may be inactive."""
    places = _BYTES // width
    start = rng.randrange(8)
    stride = rng.choice([1, 1, 2, 3, 8, 33])
    is_scattered = rng.random() < 0.3
    idle = rng.choice([0, 0, 0.3])
    addresses: list[int | None] = []
    for lane in range(NVIDIA.warp_size):
        place = rng.randrange(places) if is_scattered else (start + lane * stride) % places
        addresses.append(None if rng.random() < idle else place * width)
    return addresses


def _source(width: int) -> str:
    count = max(width // 4, 1)
    registers = ", ".join(f"%{n}" for n in range(count))
    loaded = f"v{count}.b32 {{{registers}}}" if count > 1 else f"u{8 * width} {registers}"
    return _TIMING.format(
        sectors=_SECTORS,
        sector_bytes=SECTOR_BYTES,
        code=f"ld.global.ca.{loaded}, [%{count}];",
        registers=", ".join(f'"+r"(r[{n}])' for n in range(count)),
    )


def _sectors_in_l1(addresses: Sequence[int | None], launch: Launch) -> int:
    offsets = np.array([-1 if address is None else address for address in addresses], np.int32)
    arrays = offsets, np.zeros(_BYTES, np.uint8), np.zeros(2 * _SECTORS, np.uint32)
    runs = [launch((NVIDIA.warp_size,), *arrays)[2] for _ in range(3)]
    as_left, in_l1 = np.min(runs, axis=0).reshape(2, _SECTORS)
    return int((as_left < _SLOWER * np.median(in_l1)).sum())

"""Count wavefronts by the clock: with enough warps in flight, the banks serve one each cycle."""

import random
from collections.abc import Iterator
from functools import partial

import numpy as np

from layout_explorer.analysis.access.ops import COPY, OPS, Op
from layout_explorer.analysis.access.patterns import pattern
from layout_explorer.analysis.banks.model import NVIDIA_BANKS
from layout_explorer.analysis.banks.rules import wavefronts
from layout_explorer.analysis.banks.suggest import suggest_layout
from layout_explorer.probes.device import Check, Launch

_WARPS = 32
_REPEATS = 1024
_TILE_BYTES = 32768
_LANES = NVIDIA_BANKS.lanes
_PATTERNS_EACH = 12
_TILES = (
    ((16, 32), 2, "rows", "ldmatrix"),
    ((16, 64), 2, "rows", "ldmatrix"),
    ((16, 128), 2, "rows", "ldmatrix-trans"),
    ((32, 32), 4, "scalar-rows", "columns"),
)
# `step` is 0, but the compiler cannot know, so it keeps every access.
_TIMING = """extern "C" __global__ void probe(const int* offsets, const int* zero, unsigned* out) {{
  __shared__ __align__(128) char tile[{tile_bytes}];
  unsigned address = __cvta_generic_to_shared(tile) + offsets[threadIdx.x % 32];
  unsigned step = *zero, sum = 0, r[4] = {{}};
  __syncthreads();
  long long start = clock64();
  #pragma unroll 8
  for (int n = 0; n < {repeats}; n++, address += step) {{
    asm volatile("{code}" : {registers} : "r"(address) : "memory");
    sum ^= r[0];
  }}
  out[1] = sum ^ r[1] ^ r[2] ^ r[3];
  __syncthreads();
  if (threadIdx.x == 0) out[0] = clock64() - start;
}}"""


def checks(seed: int) -> Iterator[Check]:
    rng = random.Random(seed)
    for op in (op for op in OPS.values() if op.family != COPY):
        for number in range(_PATTERNS_EACH):
            yield _check("random addresses", f"{op.name} #{number}", op, _random_addresses(rng, op))
    for shape, size, store, load in _TILES:
        accesses = [
            pattern(store, shape, size, loads=False),
            pattern(load, shape, size, loads=True),
        ]
        found = suggest_layout(accesses, f"{shape}:({shape[1]},1)", size)
        for when, results in (("before", found.before), ("after", found.best.accesses)):
            for result in filter(None, results):
                name = f"{result.op} on {shape}, {when} {found.best.description}"
                addresses = result.addresses[result.worst()[0]].clip(0).tolist()
                yield _check("suggested swizzles", name, OPS[result.op], addresses)


def _random_addresses(rng: random.Random, op: Op) -> list[int]:
    """Scattered or strided, and sometimes shared by pairs of lanes."""
    stride = rng.choice([1, 2, 4, 8, 32])
    choices = rng.choice([8, 32, 64])
    paired = rng.choice([0, 0, 1, 2])
    numbers = (
        [rng.randrange(choices) for _ in range(_LANES)] if rng.random() < 0.7 else range(_LANES)
    )
    return [numbers[lane & ~paired] * stride * op.width % _TILE_BYTES for lane in range(_LANES)]


def _check(group: str, name: str, op: Op, addresses: list[int]) -> Check:
    since = (75 if op.loads else 90) if op.matrices else 70
    expect = partial(wavefronts, op.name, addresses)
    return Check(group, name, since, _source(op), partial(_cycles, addresses), expect)


def _source(op: Op) -> str:
    count = op.matrices or max(op.width // 4, 1)
    registers = ", ".join(f"%{n}" for n in range(count))
    if op.matrices:
        name = op.name.replace(".x", ".sync.aligned.m8n8.x") + ".shared.b16"
    else:
        kind = f"v{count}.b32" if count > 1 else f"u{8 * op.width}"
        name = f"{op.name[:2]}.volatile.shared.{kind}"
    operands = [f"{{{registers}}}" if op.matrices or count > 1 else registers, f"[%{count}]"]
    return _TIMING.format(
        tile_bytes=_TILE_BYTES,
        repeats=_REPEATS,
        code=f"{name} {', '.join(operands[:: 1 if op.loads else -1])};",
        registers=", ".join(f'"+r"(r[{n}])' for n in range(count)),
    )


def _cycles(addresses: list[int], launch: Launch) -> int:
    arrays = np.array(addresses, np.int32), np.zeros(1, np.int32), np.zeros(2, np.uint32)
    fastest = min(int(launch((_WARPS * _LANES,), *arrays)[2][0]) for _ in range(3))
    return round(fastest / (_WARPS * _REPEATS))

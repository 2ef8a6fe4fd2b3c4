"""Copy boxes with real TMA, and ask the driver which tensor maps it accepts."""

import math
import random
from collections.abc import Iterator
from functools import partial

import numpy as np

from layout_explorer.analysis.tma.box import TmaBox, tma_box
from layout_explorer.analysis.tma.constraints import OF_THE_COPY
from layout_explorer.analysis.tma.modes import MODES, Mode
from layout_explorer.core.finding import errors
from layout_explorer.probes.device import Array, Check, Launch, RefusedError, TensorMap
from layout_explorer.probes.random_data import digest, random_bytes

_HOPPER_MODES = [mode for mode in MODES.values() if mode.is_on_hopper]
_BYTES = 32768
_UNTOUCHED = 0xFF
_COPIES_IN_A_MODE = 16
_MAPS = 100
# `task` is the box's address, its bytes (0 to copy nothing), and its corner, innermost first.
_COPY = """extern "C" __global__ void probe(
    const char*, const void* map, const int* task, char* out) {{
  __shared__ __align__(16) char room[{size} + 1024];
  __shared__ unsigned long long arrived;
  char* tile = room + (1024 - __cvta_generic_to_shared(room) % 1024);
  unsigned barrier = __cvta_generic_to_shared(&arrived);
  unsigned target = __cvta_generic_to_shared(tile + task[0]);
  for (int n = threadIdx.x; n < {size}; n += blockDim.x) tile[n] = out[n];
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier));
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0 && task[1]) {{
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(barrier), "r"(task[1]));
    asm volatile("cp.async.bulk.tensor.{rank}d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {{{corner}}}], [%2];"
                 :: "r"(target), "l"(map), "r"(barrier), {coordinates} : "memory");
    unsigned done = 0;
    for (int tries = 0; !done && tries < 1000000; tries++)
      asm volatile("{{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; "
                   "selp.u32 %0, 1, 0, p; }}" : "=r"(done) : "r"(barrier) : "memory");
  }}
  __syncthreads();
  for (int n = threadIdx.x; n < {size}; n += blockDim.x) out[n] = tile[n];
}}"""


def checks(seed: int) -> Iterator[Check]:
    for mode, wrong in zip(_HOPPER_MODES, [*_HOPPER_MODES[1:], _HOPPER_MODES[0]], strict=True):
        for number in range(_COPIES_IN_A_MODE):
            yield _copy_check(_legal_box(random.Random(f"{seed} {mode.name} {number}"), mode), seed)
        box = tma_box((64, 64), (16, (mode.width or wrong.width) // 2), 2, mode.name)
        mistaken = TmaBox(box.request._replace(mode=mode._replace(swizzle=wrong.swizzle)))
        check = _copy_check(box, seed)
        yield check._replace(
            group="wrong on purpose",
            name=f"{check.name}, taken for {wrong.name}",
            expect=partial(_expect_copy, mistaken, seed),
            control=True,
        )
    doubtful = [_doubtful_box(random.Random(f"{seed} map {number}")) for number in range(_MAPS)]
    for number, box in enumerate([*_at_the_limits(), *doubtful]):
        observe = partial(_is_accepted, box)
        yield Check(
            "tensor maps",
            _name(f"map {number}", box),
            90,
            _source(1),
            observe,
            partial(_is_legal, box),
        )


def _name(noun: str, box: TmaBox) -> str:
    request = box.request
    return (
        f"TMA {noun} {request.box} of {request.tensor}:{request.strides} at {request.at}, "
        f"{request.size} bytes, {request.mode.name}, {request.global_address} to "
        f"{request.shared_address}"
    )


def _source(rank: int) -> str:
    return _COPY.format(
        size=_BYTES,
        rank=rank,
        corner=", ".join(f"%{3 + axis}" for axis in range(rank)),
        coordinates=", ".join(f'"r"(task[{2 + axis}])' for axis in range(rank)),
    )


def _pick(rng: random.Random, *choices: int) -> int:
    """Through `random` alone, which is the same in every version of Python."""
    return choices[int(rng.random() * len(choices))]


def _legal_box(rng: random.Random, mode: Mode) -> TmaBox:
    """It may be narrower than its swizzle, off its period, or over the tensor's edge."""
    size = _pick(rng, 1, 2, 4, 8)
    chunk = 16 // size
    widest = (mode.width or 160) // 16
    inner = chunk * _pick(rng, widest, widest, *range(1, widest + 1))
    outer = [_pick(rng, 5, 8, 16, 24), 3, 2, 1][: _pick(rng, 0, 1, 1, 1, 2, 3, 4)][::-1]
    box = [*outer, inner]
    tensor = [side + _pick(rng, 0, 3) for side in outer] + [2 * inner + chunk]
    at = [_pick(rng, -1, 0, 0, 2) for _ in outer] + [chunk * _pick(rng, 0, 1, widest + 2)]
    addresses = {
        "shared_address": 128 * _pick(rng, 0, 0, 1, 3, 6),
        "global_address": 16 * _pick(rng, 0, 3),
    }
    return tma_box(tensor, box, size, mode.name, at=at, **addresses)  # type: ignore[arg-type]


def _at_the_limits() -> Iterator[TmaBox]:
    """For each limit, the last that is legal and the first that is not."""
    for past in (0, 1):
        yield tma_box([4] * (4 + past) + [16], [1] * (4 + past) + [16], 1)
        yield tma_box((512, 16), (256 + past, 16), 1)
        yield tma_box((2**32 + past, 16), (8, 16), 1)
        yield tma_box((4, 16), (1, 16), 1, strides=(2**40 - 16 + 16 * past, 1))
        yield tma_box((256, 256), (228 + past, 256), 4)
        yield tma_box((8, 256), (8, 128 + 16 * past), 1, 128)


def _doubtful_box(rng: random.Random) -> TmaBox:
    """About half break a rule."""
    mode = _HOPPER_MODES[_pick(rng, 0, 0, 1, 2, 3)]
    size = _pick(rng, 1, 2, 4)
    inner = _pick(rng, 16, 16, 32, 32, 32, 64, 128, 24, 144, 512, 1024) // size
    outer = [_pick(rng, 8, 64, 228, 229, 256, 256, 257), 1, 1, 1, 1][
        : _pick(rng, 1, 1, 1, 2, 4, 4, 5)
    ]
    tensor = [*[4] * len(outer), 1024 + _pick(rng, 0, 0, 0, 0, 16, 2)]
    address = _pick(rng, 0, 0, 0, 0, 16, 48, 8)
    return tma_box(tensor, [*outer, inner], size, mode.name, global_address=address)


def _copy_check(box: TmaBox, seed: int) -> Check:
    run, expect = (partial(each, box, seed) for each in (_run_copy, _expect_copy))
    return Check("TMA copies", _name("copy", box), 90, _source(len(box.request.box)), run, expect)


def _map_of(box: TmaBox) -> TensorMap:
    request = box.request
    return TensorMap(
        int(request.size),
        request.tensor[::-1],
        tuple(int(stride * request.size) for stride in request.strides[-2::-1]),
        request.box[::-1],
        _HOPPER_MODES.index(request.mode),
        request.global_address,
    )


def _tensor(box: TmaBox, seed: int) -> Array:
    """By element and byte. No byte is 0 or untouched."""
    shape = (*box.request.tensor, int(box.request.size))
    return np.asarray(random_bytes(f"{seed} tensor", shape) % 250 + 1, np.uint8)


def _run_copy(box: TmaBox, seed: int, launch: Launch) -> str:
    request = box.request
    memory = np.append(np.zeros(request.global_address, np.uint8), _tensor(box, seed))
    task = [request.shared_address, math.prod(request.box) * request.size, *request.at[::-1]]
    shared = np.full(_BYTES, _UNTOUCHED, np.uint8)
    return digest(launch((128,), memory, _map_of(box), np.array(task, np.int32), shared)[3])


def _expect_copy(box: TmaBox, seed: int) -> str:
    request = box.request
    size = int(request.size)
    points = np.indices(request.box) + np.reshape(request.at, (-1, *[1] * len(request.at)))
    numbers = np.ravel_multi_index(tuple(points), request.tensor, mode="clip")
    values = _tensor(box, seed).reshape(-1, size)[numbers] * box.in_bounds[..., None]
    shared = np.full(_BYTES, _UNTOUCHED, np.uint8)
    shared.reshape(-1, size)[request.shared_address // size + box.layout.offsets] = values
    return digest(shared)


def _is_accepted(box: TmaBox, launch: Launch) -> bool:
    memory = np.zeros(_BYTES, np.uint8)
    try:
        launch((128,), memory, _map_of(box), np.zeros(3, np.int32), memory)
    except RefusedError:
        return False
    return True


def _is_legal(box: TmaBox) -> bool:
    return all(fault.code in OF_THE_COPY for fault in errors(box.findings))

"""Run each catalogue instruction on random operands, and compare with numpy through our layouts.

Operands are small whole numbers, so every type holds them and their sums exactly.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from layout_explorer.catalog.entry import REGISTER_BITS, TYPE_BITS, Instruction, Operand
from layout_explorer.catalog.lookup import instruction, instructions
from layout_explorer.catalog.nvidia import ON_HARDWARE
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.probes.device import Array, Check, Launch
from layout_explorer.probes.random_data import digest, random_bytes

_C_TYPES = {"f32": ("float", "f"), "f64": ("double", "d")}
_RESULT_TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "s32": np.int32}
_MATRIX_ROWS = 32

_PRODUCT = """extern "C" __global__ void probe(const {a}* a, const {b}* b, {d}* d{more}) {{
  a += threadIdx.x * {a_count};
  d += threadIdx.x * {d_count};
  {prepare}
  asm volatile("{code}" : {outputs} : {inputs} : "memory");
}}"""
# B as 8 x 16-byte core matrices: 128 bytes apart along K and 256 along N, with no swizzle.
_STAGE_B = """__shared__ __align__(128) unsigned tile[{words}];
  for (int n = threadIdx.x; n < {words}; n += blockDim.x) tile[n] = b[n];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  unsigned long long descriptor = __cvta_generic_to_shared(tile) % (1 << 18) / 16;
  descriptor |= 128ull / 16 << 16 | 256ull / 16 << 32;"""
_MOVE = """extern "C" __global__ void probe(const unsigned* rows, unsigned* memory, unsigned* d) {{
  __shared__ __align__(16) unsigned tile[128];
  for (int n = threadIdx.x; n < 128; n += 32) tile[n] = memory[n];
  __syncthreads();
  unsigned address = __cvta_generic_to_shared(tile + 4 * rows[threadIdx.x]);
  d += threadIdx.x * {count};
  asm volatile("{code}" : {outputs} : "r"(address) : "memory");
  __syncthreads();
  for (int n = threadIdx.x; n < 128; n += 32) memory[n] = tile[n];
}}"""


def checks(seed: int) -> Iterator[Check]:
    for entry in instructions():
        if entry.evidence == ON_HARDWARE:
            yield from (check_of(entry.with_selector(n), seed) for n in range(entry.selectors))
        if entry.metadata and entry.name.startswith("mma.sp.sync"):
            yield _control(with_metadata_swapped(entry), "metadata", seed)
    for name, operand in (
        ("m16n8k8.row.col.f32.f16", 0),
        ("m16n8k16.row.col.s32.s8.s8", 1),
        ("m64n16k16.f32.f16", 2),
    ):
        yield _control(with_slots_swapped(instruction(name), operand), "ABC"[operand], seed)


def _control(altered: Instruction, operand: str, seed: int) -> Check:
    wrong = check_of(altered, seed)
    name = f"{wrong.name}, {operand} altered"
    return wrong._replace(group="wrong on purpose", name=name, control=True)


def with_metadata_swapped(entry: Instruction) -> Instruction:
    ((name, operand),) = entry.extras
    return replace(entry, extras=((name, _swapped(operand)),))


def _swapped(operand: Operand) -> Operand:
    thread, slot = operand.rule.split(",")
    return operand._replace(rule=f"{thread}, ({slot}) ^ 1")


def with_slots_swapped(entry: Instruction, index: int) -> Instruction:
    """The entry with neighbouring slots of one operand exchanged."""
    operands = list(entry.operands)
    operand = operands[index]
    assert operand is not None
    operands[index] = _swapped(operand)
    return replace(entry, operands=tuple(operands))  # type: ignore[arg-type]


def check_of(entry: Instruction, seed: int) -> Check:
    group = "mma.sp" if entry.metadata else entry.name.partition(".")[0]
    since = int(entry.archs[0].removeprefix("sm"))
    if entry.operands[0] is None:
        parts = (
            _move_source(entry),
            partial(_run_move, entry, seed),
            partial(_expect_move, entry, seed),
        )
    else:
        parts = _product_source(entry), partial(_run, entry, seed), partial(_expect, entry, seed)
    name = f"{entry.name}, selector {entry.selector}" if entry.selector else entry.name
    return Check(group, name, since, *parts)


def _operands(entry: Instruction, seed: int) -> list[Array]:
    """Values by thread and slot; for a B in shared memory, its K x N matrix.

    They are drawn for the registers and not for the matrices, so that what the GPU returns does
    not depend on our layouts, and a recording of it can judge any later catalogue.
    """
    drawn = []
    for number, (fragment, kind) in enumerate(
        zip((entry.a, entry.b, entry.c), entry.types, strict=True)
    ):
        shape = fragment.tv.shape if fragment else (entry.shape[2], entry.shape[1])
        raw = random_bytes(f"{seed} {entry.name} {number}", shape)
        lowest = 0 if kind.startswith("u") else -4
        drawn.append(raw % 2 if kind == "b1" else raw % 8 + lowest)
    if entry.metadata:  # every lane gives some, so a wrong choice of lanes shows
        nibbles = np.array([4, 14] if entry.types[0] == "tf32" else [4, 8, 9, 12, 13, 14])
        raw = random_bytes(f"{seed} {entry.name} metadata", entry.metadata.tv.shape)
        drawn.append(nibbles[raw % len(nibbles)])
    return drawn


def _bit_patterns(values: Array, kind: str) -> Array:
    if kind[0] in "su" or kind in ("b1", "nibble"):
        return values.astype(np.uint64)
    if kind in ("f32", "tf32", "bf16"):
        single = values.astype(np.float32).view(np.uint32)
        return single >> 16 if kind == "bf16" else single
    if kind == "f64":
        return values.astype(np.float64).view(np.uint64)
    # The fp8 types are the top bits of a half, e4m3 with a narrower exponent.
    half = (values / (256 if kind == "e4m3" else 1)).astype(np.float16).view(np.uint16)
    if kind == "e4m3":
        return (half >> 8 & 0x80) | (half >> 7 & 0x7F)
    return half >> 8 if kind == "e5m2" else half


def _packed(values: Array, kind: str) -> Array:
    """Each row's values, packed from the lowest bit upwards, as bytes."""
    bits = (
        _bit_patterns(values, kind).astype(np.uint64)[..., None]
        >> np.arange(TYPE_BITS[kind], dtype=np.uint64)
        & 1
    )
    return np.packbits(bits.astype(np.uint8).reshape(len(values), -1), axis=1, bitorder="little")


def _registers(entry: Instruction, index: int) -> int:
    operand = entry.operands[index]
    assert operand is not None
    lanes = 8 if "m8n8k4" in entry.name and "f16" in entry.name else entry.unit_threads
    bits = TYPE_BITS[operand.type]
    return operand.shape[0] * operand.shape[1] // lanes * bits // max(bits, REGISTER_BITS)


def _numbered(first: int, count: int) -> str:
    return "{" + ", ".join(f"%{first + n}" for n in range(count)) + "}"


def _bound(constraint: str, array: str, count: int) -> str:
    return ", ".join(f'"{constraint}"({array}[{n}])' for n in range(count))


def _product_source(entry: Instruction) -> str:
    (a, a_rule), (b, b_rule), (d, d_rule) = (
        _C_TYPES.get(kind, ("unsigned", "r")) for kind in entry.types
    )
    a_count, b_count, d_count = (_registers(entry, index) for index in range(3))
    accumulator = _numbered(0, d_count)
    after = d_count + a_count
    code = f"{entry.name} {accumulator}, {_numbered(d_count, a_count)}"
    if entry.name.startswith("wgmma"):
        scales = "" if entry.types[2] == "s32" else ", 1, 1"
        if TYPE_BITS[entry.types[0]] == 16:
            scales += ", 0"  # B is not transposed
        code = (
            "{ .reg .pred add; setp.eq.u32 add, 0, 0; wgmma.fence.sync.aligned; "
            f"{code}, %{after}, add{scales}; "
            "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"
        )
        prepare = _STAGE_B.format(words=8 * entry.shape[1])
        second = '"l"(descriptor)'
    else:
        sparsity = f", %{after + b_count}, {entry.selector}" if entry.metadata else ""
        code = f"{code}, {_numbered(after, b_count)}, {accumulator}{sparsity};"
        prepare = f"b += threadIdx.x * {b_count};"
        second = _bound(b_rule, "b", b_count) + (', "r"(e[threadIdx.x])' if sparsity else "")
    return _PRODUCT.format(
        a=a, b=b, d=d, a_count=a_count, d_count=d_count, prepare=prepare, code=code,
        more=", const unsigned* e" if entry.metadata else "",
        outputs=_bound(f"+{d_rule}", "d", d_count),
        inputs=f"{_bound(a_rule, 'a', a_count)}, {second}",
    )  # fmt: skip


def _held(fragment: Fragment, values: Array) -> Array:
    return np.asarray(values[(fragment.tv >= 0).any(axis=1)])


def _run(entry: Instruction, seed: int, launch: Launch) -> str:
    a, b, c, *metadata = _operands(entry, seed)
    kinds = entry.types
    second = _packed(b if entry.b else b.T, kinds[1])
    if entry.b is None:
        second = second.reshape(-1, 8, 2, 16).transpose(0, 2, 1, 3)
    arrays = [_packed(a, kinds[0]), second, _packed(c, kinds[2])]
    arrays += [_packed(nibbles, "nibble") for nibbles in metadata]
    result = launch((entry.unit_threads,), *arrays)[2]
    return digest(_held(entry.c, result.view(_RESULT_TYPES[kinds[2]])))


def _expect(entry: Instruction, seed: int) -> str:
    return digest(_held(entry.c, entry.simulate(*_operands(entry, seed))))


def _move_source(entry: Instruction) -> str:
    count = _registers(entry, 2)
    operands = [_numbered(0, count), f"[%{count}]"][:: 1 if entry.name.startswith("ld") else -1]
    code = f"{entry.name} {', '.join(operands)};"
    return _MOVE.format(count=count, code=code, outputs=_bound("+r", "d", count))


def _move_inputs(entry: Instruction, seed: int) -> tuple[Array, Array, Array]:
    """Shuffled row addresses; then memory and registers, with every value distinct."""
    rows = np.argsort(random_bytes(f"{seed} {entry.name}", (_MATRIX_ROWS,)), kind="stable")
    memory = np.arange(_MATRIX_ROWS * 8, dtype=np.uint16).reshape(-1, 8)
    registers = 1000 + np.arange(entry.c.tv.size, dtype=np.uint16).reshape(entry.c.tv.shape)
    return rows.astype(np.uint32), memory, registers


def _run_move(entry: Instruction, seed: int, launch: Launch) -> str:
    _, memory, registers = launch((entry.unit_threads,), *_move_inputs(entry, seed))
    return digest(np.append(memory, registers))


def _expect_move(entry: Instruction, seed: int) -> str:
    rows, memory, registers = _move_inputs(entry, seed)
    row, column = np.divmod(entry.c.tv, 8)
    if entry.name.startswith("ld"):
        registers = memory[rows[row], column]
    else:
        memory[rows[row], column] = registers
    return digest(np.append(memory, registers))

"""The instructions behind TileLang's atomics, as its `tl_templates/cuda/atomic.h` has them."""

from dataclasses import replace

from layout_explorer.analysis.access.ops import Op
from layout_explorer.core.arch import compute_capability
from layout_explorer.kernels.costs import op_of
from layout_explorer.kernels.front_ends.tilelang.capture import Access, Loop

_FIRST_WITH_VECTORS = 90
_WORD = 32  # bits: one float32, or a pair of float16
_RETRIES = (
    "Before sm_90 a bfloat16 atomic is a loop of `atom.cas`, whose trips depend on other threads."
)


def instruction_of(access: Access) -> Op:
    return op_of(access.instruction, access.kind.partition("_")[0])


def as_issued(access: Access, dtype: str, arch: str) -> Access:
    """Older cards take a vector atomic in pieces. In shared memory, a float's is a loop."""
    if access.kind == "shared_atomic" and not dtype.endswith("int32"):
        return replace(access, instruction=access.instruction.replace("atom.", "atom.loop."))
    if access.kind != "global_atomic" or not 0 < compute_capability(arch) < _FIRST_WITH_VECTORS:
        return access
    if dtype == "bfloat16":
        return replace(access, offset="", reason=_RETRIES)
    bits = max(_WORD, access.bits)
    pieces = 8 * instruction_of(access).width // bits
    if pieces < 2 or not access.offset:
        return access
    loop = Loop("atomic_piece", str(pieces))
    return replace(
        access,
        instruction=f"atom.b{bits}",
        offset=f"({access.offset}) + {loop.variable} * {bits // access.bits}",
        scope=replace(access.scope, loops=(*access.scope.loops, loop)),
    )

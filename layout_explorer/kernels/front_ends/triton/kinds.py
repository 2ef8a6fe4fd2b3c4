"""Which operations of the IR are listed, and as what."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.triton.global_access import ASYNC_COPY
from layout_explorer.kernels.front_ends.triton.holders import fragment_of, spans_warps
from layout_explorer.kernels.remarks import (
    BY_TENSOR_CORE,
    NOT_BY_LANES,
    SCRATCH,
    TENSOR_MEMORY,
)
from layout_explorer.notations.triton.ir.model import Op, Value, integers


class Listed(NamedTuple):
    """With a `reason`, it is listed with no cost. If it `is_hidden`, the count is then partial."""

    kind: str
    reason: str = ""
    is_hidden: bool = False


# An address in brackets, a call, or one of AMD's instructions for memory.
_TOUCHES_MEMORY = re.compile(r"\[|\bcall\b|\b(?:global|flat|buffer|scratch|ds|tensor)_|\bs_load")
_BUFFER = "AMD's buffer instructions are not modelled."
_COSTED = {
    "tt.load": [Listed("global_load")],
    "tt.store": [Listed("global_store")],
    "tt.atomic_rmw": [Listed("global_atomic")],
    "tt.atomic_cas": [Listed("global_atomic")],
    ASYNC_COPY: [Listed("global_load"), Listed("shared_store")],
    "ttg.local_load": [Listed("shared_load")],
    "ttg.local_store": [Listed("shared_store")],
    "ttg.convert_layout": [Listed("convert")],
    "amdg.in_thread_transpose": [Listed("convert")],
    "amdg.buffer_load": [Listed("global_load", _BUFFER)],
    "amdg.buffer_store": [Listed("global_store", _BUFFER)],
    "amdg.buffer_load_to_local": [Listed("global_load", _BUFFER), Listed("shared_store", _BUFFER)],
}
# These take a pointer or a buffer, and move no tile through it.
_QUIET_DIALECTS = ("arith", "scf", "cf")
_QUIET_WORDS = ("memdesc_", "barrier", "wait", "commit", "dealloc", "fence", "warp_", "subslice")
_QUIET_NAMES = {
    *("addptr", "splat", "unsplat", "broadcast", "expand_dims", "reshape", "trans", "bitcast"),
    *("ptr_to_int", "join", "split", "cat", "call", "return", "print", "make_tensor_descriptor"),
    *("reinterpret_tensor_descriptor", "tensor_desc_to_tma_ptr", "tensormap_create"),
}


def listed_as(op: Op, used: Collection[Value]) -> list[Listed]:
    """`used` are the values that some operation takes."""
    dialect, _, name = op.name.partition(".")
    if op.name.startswith("tt.atomic") and _is_passed_on(op, used):
        return [
            *_COSTED.get(op.name, []),
            Listed("other", f"Its result is handed round. {SCRATCH}"),
        ]
    if op.name in _COSTED:
        return _COSTED[op.name]
    if name == "local_alloc":
        return [Listed("shared_store")] if op.operands else []
    if ("dot" in name or "mma" in name) and "wait" not in name:
        reads_shared = any(type.is_buffer for type in op.types)
        return [Listed("dot", BY_TENSOR_CORE if reads_shared else "", reads_shared)]
    if "tma_" in name and any(word in name for word in ("copy", "gather", "scatter", "reduce")):
        loads = "global_to_local" in name or "gather" in name
        return [Listed("tma_load" if loads else "tma_store", NOT_BY_LANES, is_hidden=True)]
    if name in ("tmem_load", "tmem_store", "tmem_copy") or (name == "tmem_alloc" and op.operands):
        return [Listed("tensor_memory", TENSOR_MEMORY, is_hidden=name == "tmem_copy")]
    if reason := _unseen_traffic(op):
        return [Listed("other", reason)]
    is_quiet = dialect in _QUIET_DIALECTS or name in _QUIET_NAMES
    if is_quiet or any(word in name for word in _QUIET_WORDS):
        return []
    if any(value.type and value.type.reaches_memory for value in op.operands):
        return [Listed("other", "It may touch memory, and it is not modelled.")]
    return []


def _unseen_traffic(op: Op) -> str:
    """Why an operation that takes no pointer may use memory all the same."""
    if op.name in ("tt.reduce", "tt.scan", "tt.gather") and _joins_warps(op):
        return SCRATCH
    if op.name == "tt.histogram":
        return SCRATCH
    if op.name == "tt.elementwise_inline_asm" and _TOUCHES_MEMORY.search(" ".join(op.words)):
        return "Its assembly uses memory, and assembly is not followed."
    if op.name == "tt.extern_elementwise" and op.attributes.get("pure") == "false":
        return "It calls a function that may use memory, which is not followed."
    return ""


def _joins_warps(op: Op) -> bool:
    """Within one warp, shuffles do the work. A gather may use shared memory even so."""
    axis = integers(op.attributes.get("axis", ""))
    if op.name == "tt.gather" or not (axis and op.types):
        return True
    with suppress(LayoutError):
        return spans_warps(fragment_of(op.types[0]), axis[0])
    return True


def _is_passed_on(op: Op, used: Collection[Value]) -> bool:
    """One thread makes an atomic access, and the others that hold its element need the result."""
    if not any(result in used for result in op.results):
        return False
    with suppress(LayoutError):
        held = op.types[0].pointee if op.types else None
        return not (held and held.shape) or fragment_of(held).replicate_size > 1
    return True

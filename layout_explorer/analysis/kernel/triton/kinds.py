"""Which operations of the IR are listed, and as what."""

from typing import NamedTuple

from layout_explorer.analysis.kernel.triton.global_access import ASYNC_COPY
from layout_explorer.notations.triton.ir.model import Op


class Listed(NamedTuple):
    """With a `reason`, it is listed with no cost."""

    kind: str
    reason: str = ""


_NOT_BY_LANES = "The hardware moves this data itself, and not lane by lane."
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


def listed_as(op: Op) -> list[Listed]:
    dialect, _, name = op.name.partition(".")
    if op.name in _COSTED:
        return _COSTED[op.name]
    if name == "local_alloc":
        return [Listed("shared_store")] if op.operands else []
    if ("dot" in name or "mma" in name) and "wait" not in name:
        reads_shared = any(type.is_buffer for type in op.types)
        return [Listed("dot", "The tensor core reads its operands itself." if reads_shared else "")]
    if "tma_" in name and any(word in name for word in ("copy", "gather", "scatter", "reduce")):
        loads = "global_to_local" in name or "gather" in name
        return [Listed("tma_load" if loads else "tma_store", _NOT_BY_LANES)]
    if name in ("tmem_load", "tmem_store", "tmem_copy") or (name == "tmem_alloc" and op.operands):
        return [Listed("tensor_memory", "Tensor memory has neither banks nor sectors.")]
    is_quiet = dialect in _QUIET_DIALECTS or name in _QUIET_NAMES
    if is_quiet or any(word in name for word in _QUIET_WORDS):
        return []
    if any(value.type and value.type.reaches_memory for value in op.operands):
        return [Listed("other", "It may touch memory, and it is not modelled.")]
    return []

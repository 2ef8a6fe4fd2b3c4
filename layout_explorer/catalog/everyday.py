"""Find instructions by the names that people use: fp8, 16x8x16, or a CuTe atom's."""

import re

from layout_explorer.catalog.entry import Instruction

_TYPES = {
    "fp16": {"f16"},
    "float16": {"f16"},
    "half": {"f16"},
    "bfloat16": {"bf16"},
    "fp32": {"f32"},
    "float32": {"f32"},
    "fp64": {"f64"},
    "float64": {"f64"},
    "double": {"f64"},
    "fp8": {"e4m3", "e5m2", "fp8", "bf8"},
    "fp6": {"e3m2", "e2m3"},
    "fp4": {"e2m1", "fp4"},
    "int8": {"s8", "u8", "i8", "iu8"},
    "int4": {"s4", "u4", "iu4"},
    "int32": {"s32", "i32"},
}
_CUTE_TYPE = r"bf16|tf32|e4m3|e5m2|f16|f32|f64|s32|[su][148]"
_CUTE_PRODUCT = re.compile(rf"(sm\d+|mma)_(\d+)x(\d+)x(\d+)_((?:{_CUTE_TYPE}){{3,4}})(_\w*)?")
_CUTE_COPY = re.compile(r"sm\d+_u(16|32)x(\d)_(ld|st)sm_([nt])")
_CUTE_TENSOR_COPY = re.compile(r"sm100_tmem_(load|store)_(\d+)dp(\d+)b(\d+)x(_16b)?")
_CUTE_MAJORS = {"tn": "row.col", "nt": "col.row", "nn": "col.col", "tt": "row.row"}


def mentions_everyday_type(search: str) -> bool:
    return any(word in _TYPES for word in str(search).lower().split())


def by_everyday_name(entries: list[Instruction], search: str) -> list[Instruction]:
    text = str(search).strip().lower()[:200]
    atom = re.sub(r"<.*|^(?:\w+::)+", "", text)
    if product := _CUTE_PRODUCT.fullmatch(atom):
        return [entry for entry in entries if _is_cute_product(entry, product)]
    if copy := _CUTE_COPY.fullmatch(atom):
        bits, count, stem, major = copy.groups()
        matrices = int(count) * int(bits) // 32
        name = (
            f"{stem}matrix.sync.aligned.m8n8.x{matrices}{'.trans' if major == 't' else ''}.shared"
        )
        return [entry for entry in entries if entry.name.startswith(name)]
    if move := _CUTE_TENSOR_COPY.fullmatch(atom):
        way, lanes, bits, count, packed = move.groups()
        shape = "16x32bx2" if (lanes, bits) == ("16", "32") else f"{lanes}x{bits}b"
        stem, packing = ("ld", ".pack::16b") if way == "load" else ("st", ".unpack::16b")
        name = f"tcgen05.{stem}.sync.aligned.{shape}.x{count}{packing if packed else ''}.b32"
        return [entry for entry in entries if entry.name == name]
    words = text.split()
    return [entry for entry in entries if words and all(_fits(entry, word) for word in words)]


def _fits(entry: Instruction, word: str) -> bool:
    if word in ("fp32", "float32", "int32"):  # rare as inputs, so the accumulator counts too
        return bool(_TYPES[word] & set(entry.types))
    if word in _TYPES:
        return bool(_TYPES[word] & set(entry.types[:2]))
    if word == "sparse":
        return entry.name.startswith("mma.sp")
    if re.fullmatch(r"\d{1,4}x\d{1,4}(?:x\d{1,4})?", word):
        sides = tuple(map(int, word.split("x")))
        return entry.shape[: len(sides)] == sides
    return word in (
        *re.findall("[a-z0-9]+", entry.name.lower()),
        entry.vendor.lower(),
        *entry.archs,
    )


def _is_cute_product(entry: Instruction, atom: re.Match[str]) -> bool:
    """CuTe lists the types as D, A, B and, except for wgmma, C."""
    _, m, n, k, listed, suffix = atom.groups()
    accumulator, a, b, *c = (name.replace("u1", "b1") for name in re.findall(_CUTE_TYPE, listed))
    endings = (suffix or "").split("_")
    majors = [_CUTE_MAJORS[ending] for ending in endings if ending in _CUTE_MAJORS and c]
    operations = [f".{ending.removesuffix('popc')}.popc" for ending in endings if "popc" in ending]
    return (
        entry.vendor == "NVIDIA"
        and not entry.is_specialised
        and entry.shape == (int(m), int(n), int(k))
        and entry.types == (a, b, accumulator)
        and all(part in entry.name for part in (*majors, *operations))
    )

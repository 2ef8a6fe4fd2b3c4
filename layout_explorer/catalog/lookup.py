"""Find instructions by name, or by any part of it."""

import re
from dataclasses import replace
from functools import cache

from layout_explorer.catalog import amd, amd_newer, blackwell, nvidia, sparse
from layout_explorer.catalog.entry import Instruction
from layout_explorer.catalog.everyday import by_everyday_name, mentions_everyday_type
from layout_explorer.core.arch import checked_arch, family_of
from layout_explorer.core.arguments import one_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import brief, listing

ARCHS = (*nvidia.ARCHS, *amd.ARCHS)
_VARIANTS = (".trans", "::ordered_metadata", "pack::16b", ".ws.")  # meant only if named
_OPERAND_NAME = re.compile(
    r"\s*([a-z](?:[\w. ]|::(?=\w)){2,120}?)(?:@(\w+))?(?:@(32|64))?:([abc])\s*", re.IGNORECASE
)


@cache
def _everything() -> tuple[Instruction, ...]:
    families = (nvidia, amd, sparse, blackwell, amd_newer)
    return tuple(entry for family in families for entry in family.entries())


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", text))


def instructions(
    search: str = "", *, arch: str | None = None, warp_size: int | None = None
) -> list[Instruction]:
    """The catalogue; or those entries whose name holds `search`, as it is or word by word.

    Everyday names work too: "fp8", "16x8x16", or a CuTe atom's.

    >>> instructions("m16n8k16 bf16", arch="sm80")[0].vendor
    'NVIDIA'
    """
    found = _available(arch, warp_size)
    literal = _literally(found, search)
    if not mentions_everyday_type(search) and literal:
        return literal
    return list(dict.fromkeys([*literal, *by_everyday_name(found, search)]))


def _available(arch: str | None, warp_size: int | None) -> list[Instruction]:
    found = list(_everything())
    if arch is not None:
        family = one_of(family_of(checked_arch(arch)), ARCHS, "arch")
        found = [entry for entry in found if family in entry.archs]
        if family in amd.ARCHS:  # whose banks its operands will meet
            found = [x if x.archs[0] == family else replace(x, arch=family) for x in found]
    if warp_size is not None:
        found = [entry for entry in found if entry.warp_size == warp_size]
    return found


def _literally(found: list[Instruction], search: str) -> list[Instruction]:
    text = str(search).strip().lower()
    named = [(entry.name.lower(), entry) for entry in found]
    if exact := [entry for name, entry in named if name == text]:
        return exact
    # A match inside a word comes last: "f16" should not bring in bf16.
    whole = re.compile(rf"(?<![a-z0-9]){re.escape(text[:200])}(?![a-z0-9])")
    words = _words(text)
    return (
        [entry for name, entry in named if not text or whole.search(name)]
        or [entry for name, entry in named if words and words <= _words(name)]
        or [entry for name, entry in named if all(part in name for part in text.split()[:20])]
    )


def instruction(name: str, arch: str | None = None, warp_size: int | None = None) -> Instruction:
    """The entry with this PTX or ISA mnemonic, or an unambiguous part of one.

    `arch` is like "sm80", "sm_100a", "cdna3" or "gfx950". RDNA's instructions have 32 lanes unless
    `warp_size` says 64.

    >>> instruction("m16n8k16.row.col.f32.f16").c.owners(9, 5)
    [(6, 3)]
    """
    available = _available(arch, warp_size)
    found = [entry for entry in available if entry.name.lower() == str(name).strip().lower()]
    for choice in ([entry for entry in available if not entry.is_specialised], available):
        found = found or _literally(choice, name) or by_everyday_name(choice, name)
    if not found:
        elsewhere = sorted(set(map(_first_target, instructions(name))))
        way_out = (
            f"It exists on {listing(elsewhere)}." if elsewhere else "instructions() lists them all."
        )
        raise LayoutError(f"No instruction matches {brief(name)} here. {way_out}")
    spelt = str(name).strip().lower()
    if spelt.startswith("mma.sync") and all(x.name.startswith("mma.sp") for x in found):
        raise LayoutError(
            f"No dense instruction is {brief(name)}. A sparse one is {found[0].name}."
        )
    # PTX takes its qualifiers in any order, but not its types.
    types = "." + ".".join(spelt.split(".")[-4:])
    found = [entry for entry in found if entry.name.endswith(types)] or found
    for variant in _VARIANTS:
        found = [entry for entry in found if variant not in entry.name] or found
    if len({(entry.name, entry.archs) for entry in found}) > 1:
        names = list(dict.fromkeys(f"{entry.name} ({entry.archs[0]})" for entry in found))
        raise LayoutError(
            f"{brief(name)} is ambiguous: it matches {len(names)} instructions, "
            f"{listing(names, 5)}. "
            "Give more of the name, or the arch."
        )
    return found[0]


def _first_target(entry: Instruction) -> str:
    if entry.name.startswith("wgmma"):
        return "sm_90a alone"
    return f"{entry.archs[0]} ({entry.warp_size} lanes)"


def operand_named(text: str) -> Fragment | None:
    """The operand that `NAME[@ARCH][@LANES]:A` names, or None for text of another form."""
    if not (spelt := _OPERAND_NAME.fullmatch(text[:200])):
        return None
    name, arch, lanes, operand = spelt.groups()
    entry = instruction(name, arch, int(lanes) if lanes else None)
    fragment: Fragment | None = getattr(entry, operand.lower())
    if fragment is None:
        raise LayoutError(f"Operand {operand.upper()} of {entry.name} is not in registers.")
    return fragment

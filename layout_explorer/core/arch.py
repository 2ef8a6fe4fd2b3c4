"""An architecture's name, however it is written, and the family that it belongs to."""

import re

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.target import AMD, NVIDIA
from layout_explorer.core.wording import brief

SOME_AMD = "amd"  # of a layout that shows its vendor, and not its generation
_ARCH = re.compile(r"sm[0-9]{2,3}[af]?|gfx[0-9a-f]{3,4}|[cr]dna[1-5]")
_CARDS = {
    "v100": "sm70",
    "t4": "sm75",
    "a100": "sm80",
    **dict.fromkeys(("h100", "h200", "hopper"), "sm90"),
    **dict.fromkeys(("b200", "gb200"), "sm100"),
    "mi100": "gfx908",
    **dict.fromkeys(("mi210", "mi250", "mi250x"), "gfx90a"),
    **dict.fromkeys(("mi300", "mi300a", "mi300x", "mi325x"), "gfx942"),
    **dict.fromkeys(("mi350", "mi350x", "mi355x"), "gfx950"),
}
_FAMILIES = {
    "sm72": "sm70",
    "sm87": "sm86",
    "sm10[0-3]|sm110": "sm100",
    "sm121": "sm120",
    "gfx908": "cdna1",
    "gfx90a": "cdna2",
    "gfx94[0-2]": "cdna3",
    "gfx950": "cdna4",
    "gfx11[015].": "rdna3",  # gfx1170 has RDNA 4's instructions
    "gfx120.": "rdna4",
    "cdna5": "gfx1250",
}


def checked_arch(arch: str | None) -> str:
    """
    >>> checked_arch("sm_100a"), checked_arch("hip:gfx942"), checked_arch("MI300X")
    ('sm100', 'gfx942', 'gfx942')
    """
    if arch is None:
        return ""
    plain = re.sub(r"[\s_]", "", str(arch).lower()).replace("cuda:", "sm").removeprefix("hip:")
    plain = _CARDS.get(plain, plain.partition(":")[0])  # AMD lists features after a colon
    if not _ARCH.fullmatch(plain):
        message = f"arch must be like 'sm90' or 'gfx942', but it is {brief(arch)}."
        raise LayoutError(message, argument="arch")
    return plain.rstrip("af") if plain.startswith("sm") else plain


def family_of(arch: str) -> str:
    """The name under which instructions and banks are listed, such as "cdna3" for "gfx942"."""
    return next((name for chips, name in _FAMILIES.items() if re.fullmatch(chips, arch)), arch)


def is_amd(arch: str) -> bool:
    return arch.startswith(("gfx", "cdna", "rdna", SOME_AMD))


def compute_capability(arch: str) -> int:
    """90 for "sm90"; 0 if `arch` is not one of NVIDIA's."""
    found = re.fullmatch(r"sm([0-9]{2,3})[af]?", arch)
    return int(found[1]) if found else 0


def warp_size_of(arch: str) -> int:
    """AMD's data-centre cards had 64 lanes until gfx1250, and its others have 32."""
    return AMD.warp_size if family_of(arch).startswith(("gfx9", "cdna")) else NVIDIA.warp_size

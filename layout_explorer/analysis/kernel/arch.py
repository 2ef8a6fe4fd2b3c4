"""An architecture's name, however it is written."""

import re

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief

_ARCH = re.compile(r"sm[0-9]{2,3}[af]?|gfx[0-9a-f]{3,4}|[cr]dna[1-5]")


def checked_arch(arch: str | None) -> str:
    if arch is None:
        return ""
    plain = re.sub(r"[\s_]", "", str(arch).lower()).replace("cuda:", "sm").removeprefix("hip:")
    if not _ARCH.fullmatch(plain):
        message = f"arch must be like 'sm90' or 'gfx942', but it is {brief(arch)}."
        raise LayoutError(message, argument="arch")
    return plain.rstrip("af") if plain.startswith("sm") else plain

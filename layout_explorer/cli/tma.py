"""The verbs `tma` and `descriptor`."""

from typing import Any

import click

from layout_explorer.analysis.tma import descriptors
from layout_explorer.analysis.tma.box import tma_box
from layout_explorer.analysis.tma.modes import MODES
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import PICK, hints_of, memory_in, text_of
from layout_explorer.core.layouts.swizzle import UNITS


def _address(text: str) -> int:
    return int(text, 0)


@verb
@click.argument("tensor")
@click.argument("box", required=False)
@click.option("--element-bytes", type=float, help="0.5 for 4 bits.")
@click.option("--swizzle", default="none", help=f"One of {', '.join(MODES)}.")
@click.option("--strides", help="The tensor's, in elements. Default: dense rows.")
@click.option("--at", help="The box's corner, such as 128,64. Default: the tensor's.")
@click.option("--shared-address", type=_address, default="0", metavar="BYTES", help="The box's.")
@click.option("--global-address", type=_address, default="0", metavar="BYTES", help="The tensor's.")
@click.option("--padded", is_flag=True, help="Give each sixteen 4-bit elements 16 bytes.")
@click.option("--store", is_flag=True, help="Copy from shared to global memory.")
def tma(tensor: str, box: str | None, **given: Any) -> Report:
    """Draw where a TMA copy puts a BOX of a TENSOR, or name the constraint that it breaks.

    Sizes are listed outermost first. TENSOR alone may be a file, or -, that has CuTe's or
    TileLang's "Failed to initialize the TMA descriptor".

    \b
    layout-explorer tma 1024x1024 16x64 --element-bytes 2 --swizzle 128B
    """
    result = tma_box(tensor, box, **given) if box else tma_box(text_of(tensor))

    def facts() -> dict[str, Any]:
        return {
            "offsets": result.layout.offsets if result.ok else None,
            "evidence": result.evidence,
        }

    return Report(result, facts)


@verb
@click.argument("source")
@click.option("--element-bytes", type=int, help="If a layout does not say. For a value: 2.")
@click.option("--kind", type=click.Choice(descriptors.KINDS), help="For a layout: wgmma.")
@click.option("--start", type=_address, default="0", metavar="BYTES", help="A layout's address.")
@click.option("--k-axis", type=int, default=1, help="The dimension of a layout that is K.")
@click.option("--major", help="K or MN: the contiguous side. For a value: K.")
@click.option("--rows", type=int, help="The M or N that a value is drawn for. Default: 64.")
@click.option("--swizzle-unit", type=click.Choice(UNITS), help="What a CuTe swizzle acts on.")
@PICK
def descriptor(source: str, swizzle_unit: str | None, pick: str | None, **given: Any) -> Report:
    """Give the wgmma or tcgen05 descriptor of a shared layout, or decode one.

    SOURCE is a layout as text, a file or -; or a descriptor's value.

    \b
    layout-explorer descriptor 0x4000004000010000
    layout-explorer descriptor "Sw<3,4,3> o smem_ptr[16b](unset) o (64,64):(64,1)"
    """
    asked: Any = descriptors.value_in(source)
    if asked is None:
        hints = hints_of(None, element_bytes=given["element_bytes"], swizzle_unit=swizzle_unit)
        asked = memory_in(text_of(source), pick, hints)
    result = descriptors.descriptor(asked, **given)
    names = ("kind", "swizzle", "major", "start", "lbo", "sbo", "base_offset", "evidence")
    facts = {name: getattr(result, name) for name in names}
    return Report(result, lambda: facts | {"steps": [f"{step:#018x}" for step in result.steps]})

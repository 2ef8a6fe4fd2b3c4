"""The 64 bits by which wgmma and tcgen05.mma find an operand in shared memory.

One descriptor covers one instruction's K, which is 32 bytes. The operand is made of small blocks
of 8 rows, and two strides step between them: the leading byte offset (LBO), and the stride byte
offset (SBO). Which steps along K and which along M or N depends on the mode, as `_addresses` says.
"""

import itertools
import re
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from layout_explorer.analysis.access.ops import bytes_at
from layout_explorer.analysis.access.pairs import check_space, check_unit, checked_size, with_size
from layout_explorer.analysis.tma.box import TmaBox
from layout_explorer.analysis.tma.modes import CHUNK_BYTES, MODES, ROW_BYTES, Mode
from layout_explorer.core.arch import family_of
from layout_explorer.core.arguments import one_of, whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, cell, listing, times
from layout_explorer.notations.reading import parse

KINDS = ("wgmma", "tcgen05")
MAJORS = ("K", "MN")
_K_BYTES = 32
_MOST_ROWS = 256
_FIELD = 2**14  # the start, LBO and SBO are counted in chunks, below this
_LBO_BIT, _SBO_BIT, _TCGEN05_BIT, _PHASE_BIT, _ABSOLUTE_BIT = 16, 32, 46, 49, 52
_MODE_BIT = {"wgmma": 62, "tcgen05": 61}


@dataclass(frozen=True, eq=False, repr=False)
class Descriptor(Result):
    """The 64 bits by which a tensor core finds its operand in shared memory."""

    kind: str
    """The family of instructions that reads it."""
    mode: Mode
    major: str
    """"K" or "MN": the side that is contiguous. The instruction says this."""
    rows: int
    """The operand's M or N. The instruction says this."""
    element_bytes: int
    """The bytes in one element. The instruction says this, and not the descriptor."""
    start: int = 0
    """The byte address in shared memory at which the operand starts."""
    lbo: int = 0
    """The leading byte offset."""
    sbo: int = 0
    """The stride byte offset."""
    base_offset: int = 0
    """The 128-byte row of its period at which the swizzle's pattern starts."""
    later_starts: tuple[int, ...] = ()
    remarks: tuple[Finding, ...] = ()

    @property
    def swizzle(self) -> str:
        """The name of its swizzle."""
        return self.mode.name

    @property
    def value(self) -> int:
        """The descriptor as a number."""
        fields = {
            0: self.start // CHUNK_BYTES,
            _LBO_BIT: self.lbo // CHUNK_BYTES,
            _SBO_BIT: self.sbo // CHUNK_BYTES,
            _TCGEN05_BIT: int(self.kind == "tcgen05"),
            _PHASE_BIT: self.base_offset,
            _MODE_BIT[self.kind]: self.mode.codes[self.kind],
        }
        return sum(value << bit for bit, value in fields.items())

    @property
    def steps(self) -> list[int]:
        """The descriptor's value for each 32 bytes of a tile's K."""
        return [replace(self, start=start).value for start in (self.start, *self.later_starts)]

    @property
    def evidence(self) -> str:
        """How its rule is known."""
        if self.kind == "wgmma" and self.element_bytes == 2:
            return "This rule was measured on an H100."
        if self.kind == "wgmma":
            return "This rule was measured on an H100, but with 16-bit elements only."
        return "This rule is checked against CuTe's headers, and was not run on a card."

    @cached_property
    def addresses(self) -> Ints:
        """By row of M or N, and by K: the byte of shared memory that is read."""
        phase = self.base_offset * ROW_BYTES
        return self.mode.swizzle(self.start + _addresses(self) - phase) + phase

    @cached_property
    def layout(self) -> MemoryLayout:
        """Offsets from the 128-byte row that it starts in."""
        offsets = (self.addresses - self.start // ROW_BYTES * ROW_BYTES) // self.element_bytes
        return MemoryLayout.of(
            MemoryTable(offsets, 8 * self.element_bytes, space=SHARED), "operand"
        )

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        overlaps = [each for each in self.layout.findings if each.severity == "error"]
        hint = "Check LBO and SBO, and which dimension is contiguous."
        found = [replace(each, hint=hint) for each in overlaps]
        if reason := _why_illegal(self):
            found.append(Finding("major", "error", reason))
        if any(remark.code == "assumed_operand" for remark in self.remarks):
            found = list(map(_as_question, found))
        width = self.mode.width
        if self.major == "K" and width and self.start % width + _K_BYTES > width:
            message = (
                f"From a start of {self.start:,}, the {_K_BYTES} bytes of K run past the end of "
                f"a {width}-byte row."
            )
            found.append(Finding("crosses_row", "warning", message, "Step along K by 32 bytes."))
        return (*found, *self.remarks)


def _as_question(fault: Finding) -> Finding:
    message = f"If the operand is as assumed: {fault.message}"
    hint = "Give major, rows and element_bytes for a verdict."
    return replace(fault, severity="warning", message=message, hint=hint)


def _addresses(descriptor: Descriptor) -> Ints:
    """From the start, and before the swizzle."""
    size, lbo, sbo = descriptor.element_bytes, descriptor.lbo, descriptor.sbo
    width = descriptor.mode.width
    x, k = np.indices((descriptor.rows, _K_BYTES // size), sparse=True)
    if descriptor.major == "K" and width:
        return np.asarray(x % 8 * width + x // 8 * sbo + k * size)
    if descriptor.major == "K":
        chunk, within = np.divmod(k * size, CHUNK_BYTES)
        return np.asarray(x % 8 * CHUNK_BYTES + x // 8 * sbo + within + chunk * lbo)
    run, within = np.divmod(x * size, width or CHUNK_BYTES)
    if not width:
        return np.asarray(within + run * sbo + k % 8 * CHUNK_BYTES + k // 8 * lbo)
    depth = 8 if descriptor.mode.is_on_hopper else 4
    return np.asarray(within + run * lbo + k % depth * width + k // depth * sbo)


def _why_illegal(descriptor: Descriptor) -> str:
    has_wide_atoms = not descriptor.mode.is_on_hopper
    size = descriptor.element_bytes
    if has_wide_atoms and (descriptor.major, size) != ("MN", 4):
        return "The swizzle with 32-byte atoms is for M- or N-major operands of 32 bits alone."
    if descriptor.major == "K" or size == 2 or has_wide_atoms:
        return ""
    if descriptor.kind == "wgmma":
        return f"wgmma reads an M- or N-major operand of 16 bits only, and not of {8 * size}."
    return "An M- or N-major operand of 32 bits needs the swizzle with 32-byte atoms." * (size == 4)


def descriptor(
    source: Any,
    element_bytes: int | None = None,
    kind: str | None = None,
    *,
    start: int = 0,
    k_axis: int = 1,
    major: str | None = None,
    rows: int | None = None,
) -> Descriptor:
    """The descriptor of a tile in shared memory, or the meaning of a descriptor's value.

    A tile is a TMA box or any memory layout, with K along `k_axis`. It is stored from byte `start`,
    or else from its own address. A value is a number, or hexadecimal text; `major` ("K" or "MN")
    and `rows` then say what it is drawn for. `kind` is "wgmma" or "tcgen05". A value shows its own,
    and a tile gets wgmma's unless it is from a dump for Blackwell.

    >>> tile = "Sw<3,4,3> o smem_ptr[16b](unset) o (64,64):(64,1)"
    >>> hex(descriptor(tile).value), descriptor("0x4000404000010000").sbo
    ('0x4000004000010000', 1024)
    """
    if kind is not None:
        one_of(kind, KINDS, "kind")
    if major is not None:
        major = one_of(re.sub("^[MN]$", "MN", str(major).upper()), MAJORS, "major")
    if (value := value_in(source)) is not None:
        if (start, k_axis) != (0, 1):
            raise LayoutError("start and k_axis are for a tile. A value has a start of its own.")
        return _decoded(value, element_bytes, kind, major, rows)
    if rows is not None:
        raise LayoutError("rows is for a value. A tile has rows of its own.", argument="rows")
    memory = parse(
        source.layout if isinstance(source, TmaBox) else source, element_bytes=element_bytes
    )
    if not isinstance(memory, MemoryLayout) or len(memory.shape) != 2 or memory.ctas > 1:
        raise LayoutError(
            "A descriptor is of one CTA's matrix in shared memory, so give a memory layout with "
            "two dimensions: one stage of the buffer."
        )
    check_space(memory, SHARED)
    memory, size = with_size(memory, element_bytes and checked_size(element_bytes), None)
    check_unit(memory, size)
    bytes_each = one_of(size, (1, 2, 4), "element_bytes")
    tile = np.moveaxis(bytes_at(memory.offsets, size), whole_number(k_axis, "k_axis", 0, 1), 1)
    base = whole_number(start, "start", 0) or memory.table.start % (_FIELD * CHUNK_BYTES)
    kind = kind or ("tcgen05" if family_of(memory.table.arch) == "sm100" else "wgmma")
    return _encoded(memory.name, tile, int(bytes_each), kind, base, major)


def value_in(source: Any) -> int | None:
    """None if it is not a number, and so may be a layout."""
    if isinstance(source, Integral):  # a signed register prints it as negative
        return whole_number(source, "The descriptor", -(2**63), 2**64 - 1) % 2**64
    plain = re.sub(r"[\s_']|u?l*$", "", source[:100].lower()) if isinstance(source, str) else ""
    if re.fullmatch(r"0x[0-9a-f]+|[0-9a-f]{16}", plain):  # no descriptor has 16 decimal digits
        return value_in(int(plain, 16))
    return value_in(int(plain)) if re.fullmatch("-?[0-9]+", plain) else None


def _decoded(
    value: int, size: int | None, kind: str | None, major: str | None, rows: int | None
) -> Descriptor:
    kind = kind or KINDS[value >> _TCGEN05_BIT & 1]
    code = value >> _MODE_BIT[kind]
    mode = next((mode for mode in MODES.values() if mode.codes.get(kind) == code), None)
    if mode is None:
        raise LayoutError(f"{value:#018x} has swizzle code {code}, which {kind} does not have.")
    if kind == "tcgen05" and value >> _ABSOLUTE_BIT & 1:
        raise LayoutError(f"Bit {_ABSOLUTE_BIT} makes LBO an address, which is not modelled.")
    guesses = {"major": "K", "rows": 64, "element_bytes": 2}
    if not mode.is_on_hopper:
        guesses |= {"major": "MN", "element_bytes": 4}
    given = {"major": major, "rows": rows, "element_bytes": size}
    chosen: dict[str, Any] = guesses | {name: x for name, x in given.items() if x is not None}
    if whole_number(chosen["rows"], "rows", 8, _MOST_ROWS) % 8:
        raise LayoutError(f"rows must be a multiple of 8, not {chosen['rows']}.", argument="rows")
    start, lbo, sbo = (CHUNK_BYTES * ((value >> bit) % _FIELD) for bit in (0, _LBO_BIT, _SBO_BIT))
    decoded = Descriptor(
        kind,
        mode,
        chosen["major"],
        int(chosen["rows"]),
        one_of(chosen["element_bytes"], (1, 2, 4), "element_bytes"),
        start,
        lbo,
        sbo,
        base_offset=(value >> _PHASE_BIT) % 8,
    )
    remarks = []
    if stray := [bit for bit in range(64) if (decoded.value ^ value) >> bit & 1]:
        message = f"A {kind} descriptor cannot have these values of bits {listing(stray)}."
        remarks.append(Finding("reserved_bits", "error", message, "Check its kind."))
    if assumed := [f"{name}={guesses[name]!r}" for name in given if given[name] is None]:
        message = f"The picture assumes {listing(assumed)}, which a descriptor does not say."
        remarks.append(Finding("assumed_operand", "note", message))
    return replace(decoded, remarks=tuple(remarks))


def _encoded(
    name: str, tile: Ints, size: int, kind: str, base: int, major: str | None
) -> Descriptor:
    """`tile` has byte offsets, by row and K."""
    rows, depth = tile.shape
    if rows % 8 or rows > _MOST_ROWS or depth * size % _K_BYTES:
        raise LayoutError(
            f"An operand has 8 to {_MOST_ROWS} rows in eights, and its K is a multiple of "
            f"{_K_BYTES // size} elements. This is {times(tile.shape)}, with K last."
        )
    modes = [mode for mode in MODES.values() if kind in mode.codes]
    blanks = (
        Descriptor(kind, mode, each, rows, size)
        for each, mode in itertools.product([major] if major else MAJORS, modes)
    )
    # A swizzle may start with the tile, or follow the address, as TMA's does.
    phases = (base, 0) if base else (0,)
    fits = [_fitted(blank, tile, base, phase) for blank in blanks for phase in phases]
    best, wrong = min(fits, key=lambda fit: len(fit[1]))
    if len(wrong):
        raise LayoutError(
            f"No {kind} descriptor reads this layout. The nearest is {best.major}-major with "
            f"{best.mode.title}, but {cell(name, wrong[0])}, with K last, is not where that looks. "
            "Store the tile in blocks of 8 rows, as TMA does."
        )
    unit = ROW_BYTES if best.mode.width else CHUNK_BYTES
    if base % unit:
        message = f"With {best.mode.title}, start must be a multiple of {unit}, but it is {base}."
        raise LayoutError(message, argument="start")
    fields = (best.start, best.lbo, best.sbo, *best.later_starts)
    if any(field % CHUNK_BYTES or not 0 <= field < _FIELD * CHUNK_BYTES for field in fields):
        raise LayoutError(
            f"A start, LBO and SBO are multiples of {CHUNK_BYTES} bytes from 0 to 256 KB, but this "
            f"tile needs {brief(fields[:3])}."
        )
    return best


def _fitted(blank: Descriptor, tile: Ints, base: int, phase: int) -> tuple[Descriptor, Ints]:
    """The strides that the tile's first blocks have, and the elements that these then miss.

    `phase` is an address at which the swizzle's pattern starts.
    """
    plain = blank.mode.swizzle(tile + base - phase) - (base - phase)
    steps = np.split(plain, tile.shape[1] * blank.element_bytes // _K_BYTES, 1)
    fixed = _addresses(blank)
    rest = steps[0] - steps[0][0, 0] - fixed
    strides = {}
    for field in ("lbo", "sbo"):
        uses = _addresses(replace(blank, **{field: 1})) - fixed  # type: ignore[arg-type]
        strides[field] = int(rest.flat[np.argmax(uses == 1)])
    if blank.major == "K" and blank.mode.width:
        strides["lbo"] = CHUNK_BYTES  # unused, and written as 1
    start, *later = (base + int(step[0, 0]) for step in steps)
    fitted = replace(
        blank,
        start=start,
        lbo=strides["lbo"],
        sbo=strides["sbo"],
        base_offset=phase // ROW_BYTES % 8 if blank.mode.width and phase % blank.mode.period else 0,
        later_starts=tuple(later),
    )
    read = np.hstack([step[0, 0] + _addresses(fitted) for step in steps])
    return fitted, np.argwhere(read != np.hstack(steps))

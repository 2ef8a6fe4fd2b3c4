"""The functions that the driver supplies: `printf` and a failed `assert`."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from layout_explorer.core.finding import Finding
from layout_explorer.kernels.front_ends.ptx.launch import Spot
from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.memory import Region, key_of
from layout_explorer.kernels.front_ends.ptx.steps.bytewise import (
    OutsideError,
    bytes_at,
    run_from,
)

MOST_PRINTS = 10_000
_LONGEST_TEXT = 2000
_FIELD = re.compile(
    r"%([-+ #0]*(?:\*|\d{0,3})(?:\.(?:\*|\d{0,3}))?)(hh|h|ll|l|z|j|t|)([diouxXcspfFeEgGaA%])"
)
_WIDEST = 999
_UNKNOWN = "?"


class _Thread:
    def __init__(self, machine: Machine, block: int, thread: int) -> None:
        self._place = (machine, block, thread)

    def number(self, address: int, size: int) -> int | None:
        with suppress(OutsideError):
            content, doubts = bytes_at(*self._place, run_from(address, size))
            return None if doubts.any() else int.from_bytes(content.tobytes(), "little")
        return None

    def text(self, address: int | None) -> str:
        region = self._place[0].launch.memory.regions.get(key_of(address or 0))
        if not (address and region and 0 <= address - region.start < region.size):
            return _UNKNOWN
        size = min(region.start + region.size - address, _LONGEST_TEXT)
        content, _ = bytes_at(*self._place, run_from(address, size))
        return content.tobytes().partition(b"\0")[0].decode(errors="replace")

    def formatted(self, template: str, address: int) -> str:
        def field(found: re.Match[str]) -> str:
            nonlocal address
            flags, length, kind = found.groups()
            if kind == "%":
                return "%"
            while "*" in flags:  # a width or a precision that is an argument
                address += -address % 4 + 4
                given = ((self.number(address - 4, 4) or 0) + 2**31) % 2**32 - 2**31
                flags = flags.replace("*", str(max(min(given, _WIDEST), -_WIDEST)), 1)
            flags = re.sub(r"\.-\d+", "", flags)
            size = 4 if kind in "diouxXc" and length in ("", "h", "hh") else 8
            address += -address % size + size
            value = self.number(address - size, size)
            if value is None:
                return _UNKNOWN
            return self._shown(value, flags, kind, {"hh": 8, "h": 16}.get(length, 8 * size))

        return _FIELD.sub(field, template)

    def _shown(self, value: int, flags: str, kind: str, bits: int) -> str:
        if kind in "sc":
            return f"%{flags}s" % (self.text(value) if kind == "s" else chr(value % 256))
        if kind in "fFeEgGaA":
            (real,) = struct.unpack("<d", value.to_bytes(8, "little"))
            return str(real.hex() if kind in "aA" else f"%{flags}{kind}" % real)
        value %= 2**bits
        if kind in "di" and value >> bits - 1:
            value -= 2**bits
        return f"{value:#x}" if kind == "p" else f"%{flags}{kind}" % value


def printf(machine: Machine, _: Spot, parameters: Sequence[Region]) -> None:
    printed = machine.launch.printed
    for block, number in machine.each_thread():
        if len(printed) >= MOST_PRINTS:
            if machine.launch.is_new("printed_too_much", None):
                message = f"Only the first {MOST_PRINTS:,} calls of printf were kept."
                machine.launch.emit(Finding("printed_too_much", "note", message))
            return
        thread = _Thread(machine, block, number)
        template, values = (thread.number(each.start, 8) for each in parameters)
        printed.append(thread.formatted(thread.text(template), values or 0))


def failed_assertion(machine: Machine, spot: Spot, parameters: Sequence[Region]) -> None:
    block, number = machine.first_of(machine.running)
    thread = _Thread(machine, block, number)
    condition = thread.text(thread.number(parameters[0].start, 8)) if parameters else ""
    if machine.launch.is_new("assertion_failed", spot.line):
        what = f"fails the assertion `{condition}`" if condition else "reaches a trap"
        summary = f"{spot.where}: {machine.name_of(block, number)} {what}."
        cause = "The card would stop the whole launch there."
        witnesses: dict[str, Any] = {"threads": (number,), "lines": (spot.line,)}
        machine.launch.emit(
            Finding.in_parts("assertion_failed", "error", summary, cause, **witnesses)
        )

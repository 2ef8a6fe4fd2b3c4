"""A module's functions, with every name resolved to the one value that it means."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.notations.triton.ir.places import Place
from layout_explorer.notations.triton.ir.types import Type

# How a dump shows its age: Triton 3.1 and 3.2 print `triton_gpu`, up to 3.4 the arguments have no
# names, and from 3.9 the module says whether it pairs CTAs.
OLD_DIALECT, UNNAMED, NAMED, LATEST = "3.1 or 3.2", "3.3 or 3.4", "3.5 to 3.8", "3.9"
_INTEGERS = re.compile(r"(?:dense<\[?|array<i\d+:)?((?: *+-?[0-9]{1,20}+ *+,?){1,32}+)\]?>?")


@dataclass(eq=False)
class Value:
    """`type` is None where an operation's own way of printing does not show it."""

    name: str
    type: Type | None = None
    maker: "Op | None" = None
    variable: str = ""  # a parameter's name in Python
    attributes: Mapping[str, str] = field(default_factory=dict)


class Jump(NamedTuple):
    label: str
    values: list[Value]


@dataclass(eq=False)
class Block:
    label: str = ""
    parameters: list[Value] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)
    warps: int = 0  # of a partition of a warp-specialised kernel


@dataclass(eq=False)
class Op:
    """`name` is in today's dialects. `words` are its bare words, such as a comparison's `slt`.

    `types` are printed before any arrow. `keyed` operands follow a word, as in `mask %m`.
    """

    name: str
    line: int  # of the IR
    frames: tuple[Place, ...] = ()
    results: list[Value] = field(default_factory=list)
    operands: list[Value] = field(default_factory=list)
    keyed: dict[str, Value] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    types: list[Type] = field(default_factory=list)
    types_after: list[Type] = field(default_factory=list)
    regions: list[list[Block]] = field(default_factory=list)
    jumps: list[Jump] = field(default_factory=list)

    def walk(self) -> Iterator["Op"]:
        """It and all that is in it, in the order of the text."""
        yield self
        for region in self.regions:
            for block in region:
                for op in block.ops:
                    yield from op.walk()

    def malformed(self, how: str = "is not printed as Triton 3.1 to 3.9 print it") -> LayoutError:
        return LayoutError(f"Line {self.line:,} of the IR: {self.name[:60]} {how}.")


def integers(attribute: str) -> list[int]:
    """Of `4`, `dense<[4, 8]>` or `array<i32: 1, 0>`; none for anything else."""
    found = _INTEGERS.fullmatch(attribute[:1000])
    return [int(number) for number in re.findall(r"-?[0-9]+", found[1])] if found else []


@dataclass(eq=False)
class Module:
    """`lines` are those of the whole paste, and `span` numbers the module's own."""

    functions: dict[str, Op]
    kernel: Op
    attributes: Mapping[str, str]
    lines: list[str]
    span: range
    remarks: tuple[Finding, ...]

    @property
    def name(self) -> str:
        return symbol_of(self.kernel)

    @property
    def parameters(self) -> list[Value]:
        return self.kernel.regions[0][0].parameters

    @property
    def arch(self) -> str:
        """Like "sm90" or "gfx942"; empty if the module does not say."""
        vendor, _, model = self.attributes.get("target", "").partition(":")
        return f"sm{model}" if vendor == "cuda" else model or vendor

    @cached_property
    def era(self) -> str:
        if any('"triton_gpu.num-warps"' in self.lines[number - 1] for number in self.span):
            return OLD_DIALECT
        if "two-ctas" in self.attributes:
            return LATEST
        has_places = bool(self.kernel.frames)
        is_numbered = all(each.name.startswith("arg") for each in self.parameters)
        is_named = any(each.variable for each in self.parameters)
        return UNNAMED if has_places and is_numbered and not is_named else NAMED

    def number(self, attribute: str, default: int) -> int:
        return next(iter(integers(self.attributes.get(attribute, ""))), default)

    def walk(self) -> Iterator[Op]:
        for function in self.functions.values():
            yield from function.walk()


def symbol_of(op: Op) -> str:
    """The function that `op` defines or calls."""
    return next((word[1:].strip('"') for word in op.words if word.startswith("@")), "")

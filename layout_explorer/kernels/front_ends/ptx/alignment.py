"""How many of a register's lowest bits the assembler can know, with no thread's values.

Where we have no rule for an instruction, we credit the assembler with all of them.
"""

from functools import lru_cache

from layout_explorer.kernels.front_ends.ptx.flow import written_by
from layout_explorer.notations.ptx.model import Function, Instruction, Name, Operand

ALL = 32
_PASSES = 3  # after the first, they follow values round loops
_UNKNOWN_NAMES = ("%tid", "%ntid", "%ctaid", "%nctaid", "%laneid", "%warpid")


@lru_cache(maxsize=16)
def known_low_bits(function: Function) -> dict[str, int]:
    """By register. One that is set in several places has the fewest of them."""
    known: dict[str, int] = {}
    for _ in range(_PASSES):
        for each in function.body:
            for name in written_by(each):
                bits = _of_result(each, known, function.is_entry)
                known[name.text] = min(bits, known.get(name.text, ALL))
    return known


def _of_operand(operand: Operand, known: dict[str, int]) -> int:
    if not isinstance(operand, Name):
        return ALL
    return 0 if operand.text.startswith(_UNKNOWN_NAMES) else known.get(operand.text, ALL)


def _low_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1 if number else ALL


def _of_result(each: Instruction, known: dict[str, int], is_entry: bool) -> int:
    sources = each.operands[1:]
    bits = [_of_operand(source, known) for source in sources]
    match each.stem, sources:
        case "ld", _:
            is_inlined = ".param" in each.opcode and not is_entry
            return ALL if is_inlined else 0
        case "mov" | "cvt" | "cvta" | "neg" | "not" | "add" | "sub" | "or" | "xor", _:
            return min(bits, default=ALL)
        case "shl", (_, int(shift)):
            return bits[0] + shift
        case "shr", (_, int(shift)):
            return max(bits[0] - shift, 0)
        case "and", (_, int(mask)):
            return bits[0] + _low_zeros(mask >> bits[0])
        case "mul", (_, int(factor)):
            return bits[0] + _low_zeros(factor)
        case "mad", (_, int(factor), _):
            return min(bits[0] + _low_zeros(factor), bits[2])
    return ALL

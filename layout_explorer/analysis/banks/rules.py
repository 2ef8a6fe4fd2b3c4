"""Whose banks judge an access, and a refusal where no rule is known."""

from collections.abc import Iterable

from layout_explorer.analysis.access.ops import Op, checked_addresses
from layout_explorer.analysis.banks import amd
from layout_explorer.analysis.banks.model import NVIDIA_BANKS, BankModel
from layout_explorer.core.arch import SOME_AMD, checked_arch, family_of, is_amd, warp_size_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.target import AMD
from layout_explorer.core.wording import listing

_KNOWN = listing([repr(family) for family in amd.MODELS], last="or")


class NoRuleError(LayoutError):
    """The architecture is known, but not what this instruction costs on it."""

    def __init__(self, message: str, op: Op) -> None:
        super().__init__(message, argument="op")
        self.op = op


def judged_as(fragment: Fragment, memory: MemoryLayout, arch: str | None) -> Fragment:
    """The fragment, carrying the architecture that was asked for, or else that a layout names."""
    named = [
        each for each in (fragment.table.arch, memory.table.arch) if each not in ("", SOME_AMD)
    ]
    hints_at_amd = SOME_AMD in (fragment.table.arch, memory.table.arch)
    chosen = checked_arch(arch) or next(iter(named), "")
    if not chosen and (hints_at_amd or fragment.warp_size == AMD.warp_size):
        raise LayoutError(
            "This layout is AMD's, but does not say for which generation, and their banks differ. "
            f"Give arch as {_KNOWN}; or as 'sm90' for NVIDIA's rule.",
            argument="arch",
        )
    if family_of(chosen).startswith("rdna") and fragment.warp_size == AMD.warp_size:
        message = f"There is no verdict on {chosen} with 64 lanes: we know of no measurement."
        raise LayoutError(message, argument="arch")
    return fragment if chosen == fragment.table.arch else fragment.with_arch(chosen)


def common_arch(fragments: Iterable[Fragment]) -> str | None:
    """Accesses to one buffer run on one card, so what one says holds for all."""
    archs = [each.table.arch for each in fragments if each.table.arch not in ("", SOME_AMD)]
    if len({family_of(arch) if is_amd(arch) else "" for arch in archs}) > 1:
        message = f"The accesses are for different cards, {listing(archs)}. Give arch."
        raise LayoutError(message, argument="arch")
    return next(iter(archs), None)


def check_known(arch: str) -> None:
    if is_amd(arch) and family_of(arch) not in amd.MODELS:
        raise LayoutError(
            f"We know of no measurement of how {arch} groups its lanes, so there is no verdict on "
            f"its banks. AMD's rules are known for {_KNOWN}.",
            argument="arch",
        )


def check_vendor(arch: str, op: str) -> None:
    """NVIDIA's rule is the default, but not for an instruction that is named as AMD's."""
    if not arch and str(op).strip().lower().startswith("ds_"):
        message = f"{str(op).split()[0][:40]} is AMD's. Give arch as {_KNOWN}."
        raise LayoutError(message, argument="arch")


def model_for(arch: str, op: Op) -> BankModel:
    """An empty `arch` is NVIDIA's."""
    if not is_amd(arch):
        return NVIDIA_BANKS
    check_known(arch)
    family = family_of(arch)
    if model := amd.MODELS[family].get(op.name):
        return model
    if op.family not in ("ld", "st"):
        raise LayoutError(
            f"{op.family} is NVIDIA's, and {arch} has no such instruction.", argument="op"
        )
    why = amd.DISPUTED.get((family, op.name), "we know of no measurement of it")
    raise NoRuleError(
        f"There is no verdict on {op.name} for AMD's {amd.TITLES[family]}: {why}. Rules are known "
        f"for {listing(list(amd.MODELS[family]))}.",
        op,
    )


def wavefronts(op: str, addresses: Iterable[int | None], arch: str | None = None) -> int:
    """The passes through the banks that one warp instruction takes.

    `addresses` holds a byte address for each lane, or None for an inactive one. There are 32
    lanes, or 64 if `arch` is one of AMD's CDNA. Without `arch`, the rule is NVIDIA's.

    >>> wavefronts("ld.b128", range(0, 512, 16)), wavefronts("ld.b32", range(0, 4096, 128))
    (4, 32)
    >>> padded_operand = [lane % 16 * 144 + lane // 16 * 16 for lane in range(64)]
    >>> wavefronts("ds_read_b128", padded_operand, arch="gfx942")
    16
    """
    chosen = checked_arch(arch)
    check_vendor(chosen, op)
    instruction = Op.named(op)
    model = model_for(chosen, instruction)
    checked = checked_addresses(instruction, addresses, warp_size_of(chosen))
    return int(model.costs(instruction, checked[None]).sum())

"""What a report says of its own assumptions, whichever compiler the kernel came from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from layout_explorer.analysis.banks.rules import check_known
from layout_explorer.core.arch import compute_capability, is_amd, warp_size_of
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.wording import listing
from layout_explorer.kernels.operation import Operation
from layout_explorer.kernels.trace import Argument

_MEASURED = "sm90"
NOT_BY_LANES = "The hardware moves this data itself, and not lane by lane."
BY_TENSOR_CORE = "The tensor core reads its operands from shared memory itself."
TENSOR_MEMORY = "Tensor memory has neither banks nor sectors."
SCRATCH = "Threads may exchange values through shared memory that the IR does not show."
COPY_LOWER_BOUND = Finding(
    "copy_lower_bound",
    "note",
    "An asynchronous copy's wavefronts are the least that its banks allow. The card writes sectors "
    "as they arrive, and may take more.",
)


def no_rule(arch: str, kind: str, lanes: int) -> str:
    """Why an access of this kind cannot be counted; empty if it may be."""
    if not (compute_capability(arch) or is_amd(arch)) or lanes != warp_size_of(arch):
        return f"No rule is known for {arch} with {lanes} lanes to a warp."
    if is_amd(arch) and not kind.startswith(SHARED):
        return f"Sectors are NVIDIA's, and this is for {arch}."
    if is_amd(arch) and kind == "shared_atomic":
        return f"No rule is known for the atomics of {arch}."
    try:
        check_known(arch)
    except LayoutError as error:
        return str(error)
    return ""


def on_arch(arch: str) -> Iterator[Finding]:
    if is_amd(arch):
        message = (
            "AMD's banks are counted from others' published measurements, which we could not "
            "check on a card. The assembler may pair two accesses into one, which is not modelled."
        )
        yield Finding("unmeasured_arch", "note", message)
    elif not arch.startswith(_MEASURED):
        message = f"The rules were measured on an H100, and are assumed to hold on {arch}."
        yield Finding("unmeasured_arch", "note", message)


def with_assumptions(
    operations: Iterable[Operation], arguments: Sequence[Argument]
) -> list[Operation]:
    guesses = [each for each in arguments if each.assumed and not each.is_pointer]

    def words(operation: Operation) -> str:
        own = [f"{x.name} = {x.value}" for x in guesses if x.name in operation.inputs.address]
        return listing(own, most=6) if own else ""

    return [replace(operation, assumed=words(operation)) for operation in operations]


def on_assumptions(arguments: Sequence[Argument]) -> Iterator[Finding]:
    assumed = [each for each in arguments if each.assumed]
    parts = [f"{each.name} = {each.value}" for each in assumed if not each.is_pointer]
    if pointers := [each.name for each in assumed if each.is_pointer]:
        verb = "starts" if len(pointers) == 1 else "start"
        parts.append(f"that {listing(pointers, most=40)} {verb} on a 128-byte line")
    if parts:
        message = f"Assumed, since not given: {'; '.join(parts)}."
        yield Finding("assumed_arguments", "note", message, "Give your own for exact counts.")

"""The text that costs are marked on: the kernel's Python if we were given it, and else its IR."""

from collections.abc import Mapping
from typing import NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.finding import Finding
from layout_explorer.kernels.front_ends.triton.functions import Function, Functions
from layout_explorer.kernels.front_ends.triton.positions import first_misfit, sites_in
from layout_explorer.kernels.privacy import ShortNames
from layout_explorer.notations.triton.ir.model import Module


class Listing(NamedTuple):
    """Lines by their numbers. `file` is empty for the IR."""

    file: str
    lines: Mapping[int, str]


def own_lines(module: Module) -> dict[int, str]:
    """By their numbers in the paste, without the log around them."""
    names = ShortNames()
    return {number: names.in_dump(module.lines[number - 1]) for number in module.span}


def shared_dump(module: Module) -> str:
    """Blank lines keep its lines' numbers."""
    return "\n" * (module.span.start - 1) + "\n".join(own_lines(module).values()) + "\n"


def kernel_in(functions: Functions, module: Module) -> Function | None:
    start = module.kernel.frames[0].line if module.kernel.frames else 1
    return functions.nearest(module.name, start)


def of(module: Module, python: str) -> tuple[Listing, tuple[Finding, ...]]:
    """Only the kernel's own functions are kept, so that a report gives away nothing else."""
    if not python.strip():
        return _of_ir(module), ()
    if not module.kernel.frames:
        return _of_ir(module), (_mismatch("The IR has no source positions"),)
    functions = Functions(python)
    kernel = kernel_in(functions, module)
    if kernel is None or not kernel.span:
        return _of_ir(module), (_mismatch(f"The source has no whole `def {module.name}`"),)
    file, start, _ = module.kernel.frames[0]
    shift = kernel.heading - start
    # If the kernel alone was pasted, or has moved in its file, then no other line is sure.
    helpers = [] if shift else functions.called_from(kernel)
    sites = sites_in(module, file, shift)
    used = {site.line for site in sites}
    shown = [kernel, *(each for each in helpers if not used.isdisjoint(each.span))]
    if line := first_misfit(shown, sites):
        how = f"Line {line} of the source is not what this IR was compiled from"
        return _of_ir(module), (_mismatch(how),)
    numbers = sorted({number for each in shown for number in each.span})
    return Listing(file, {number - shift: functions.line(number) for number in numbers}), ()


def _of_ir(module: Module) -> Listing:
    lines = own_lines(module)
    return Listing("", {n: x for n, x in lines.items() if x and not x.lstrip().startswith("#loc")})


def _mismatch(how: str) -> Finding:
    message = f"{how}, so the IR is shown instead."
    return Finding("other_source", "warning", message, "Give the source that was compiled.")


def as_text(shown: Listing) -> str:
    """A source that gives this listing again."""
    last = min(max(shown.lines, default=0), limits.MAX_TEXT_CHARACTERS // 2)
    return "\n".join(shown.lines.get(number, "") for number in range(1, last + 1))


def shared_source(module: Module | None, python: str) -> str:
    """The kernel's own functions. If they cannot be told, it is those that Triton compiles."""
    if module and (shown := of(module, python)[0]).file:
        is_one_function = max(shown.lines) - min(shown.lines) < len(shown.lines)
        return as_text(shown).lstrip("\n") if is_one_function else as_text(shown)
    functions = Functions(python)
    kernel = kernel_in(functions, module) if module else None
    kept = [kernel] if kernel else list(functions.jit_functions())
    kept += [each for each in functions.called_from(kernel) if each.is_jit] if kernel else []
    numbers = {number for each in kept for number in each.span}
    numbers |= {each.heading - 1 for each in kept if each.is_jit}
    return as_text(Listing("", {number: functions.line(number) for number in numbers}))

"""From the text of a CUDA file to one compiled kernel."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from layout_explorer.core.arch import checked_arch, compute_capability
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing
from layout_explorer.kernels.front_ends.cuda import compilers, declarations
from layout_explorer.kernels.front_ends.cuda.compilers import Job, Output
from layout_explorer.kernels.front_ends.cuda.outline import Outline, Part
from layout_explorer.kernels.front_ends.ptx.program import file_of
from layout_explorer.kernels.front_ends.ptx.python_source import lines_used
from layout_explorer.kernels.front_ends.ptx.records import Compiled, Line, Signature
from layout_explorer.kernels.front_ends.ptx.tracing import entry_in
from layout_explorer.kernels.privacy import ShortNames, without_folders
from layout_explorer.notations.ptx.reading import read_module

FILE = "kernel.cu"
_OLDEST, _NEWEST = 75, 90
_NAME = re.compile(r"[\w:]+\s*(?:<[\w\s:<>,*+/()-]*>)?")
_LONGEST_LOG = 12  # lines
_HEADERS_FOR = {
    r"\b(?:__)?half2?\b": "cuda_fp16.h",
    r"\b(?:__)?nv_bfloat162?\b": "cuda_bf16.h",
}


class Source(NamedTuple):
    """`folders` are searched for its headers."""

    text: str
    file: str = FILE
    folders: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


def source_at(path: Path, text: str) -> Source:
    return Source(text, path.name, (str(path.expanduser().resolve().parent),))


def cleaned(text: str) -> str:
    """As it comes from a page or a chat: in a fence, and with blanks that C++ does not know."""
    text = (
        re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")).replace("\u00a0", " ").replace("\u200b", "")
    )
    return re.sub(r"^(?:```[\w+]*|%%\w.*)[ \t]*$", "", text, flags=re.M)


def shared_text(text: str, kernel: str) -> str:
    """What that kernel needs. The host's code, and all else, stays with the user."""
    outline = Outline(cleaned(text))
    try:
        expression = _chosen(outline, kernel)[0]
    except LayoutError:
        expression = ""
    return outline.text_of(outline.needed_by(expression))


def digest_of(text: str, kernel: str, arch: str) -> str:
    """It is the same for a text and for what is shared of it."""
    with suppress(LayoutError):
        kernel = instance_in(text, kernel)
    settings = repr((shared_text(text, kernel).rstrip(), kernel, arch))
    return hashlib.sha256(settings.encode(errors="replace")).hexdigest()[:16]


def signature_in(text: str, kernel: str) -> tuple[Signature, ...]:
    part = _chosen(Outline(cleaned(text)), kernel)[1]
    return tuple(declarations.signature_of(part)) if part else ()


def instance_in(text: str, kernel: str | None) -> str:
    """The expression that names the kernel, with the template's arguments of the host's launch."""
    return _chosen(Outline(cleaned(text)), kernel or "")[0]


def _chosen(outline: Outline, kernel: str) -> tuple[str, Part | None]:
    """There is no part if a macro or a header makes the kernel."""
    kernel = kernel.strip()
    if kernel and not _NAME.fullmatch(kernel):
        message = (
            f"kernel must be a name, such as 'transpose<float, 32>', but it is {brief(kernel)}."
        )
        raise LayoutError(message, argument="kernel")
    by_name = {part.names[0]: part for part in outline.kernels if part.names}
    name = kernel.partition("<")[0].strip().rpartition(":")[2]
    if not name and len(by_name) == 1:
        (name,) = by_name
    may_be_hidden = name and re.search(rf'\b{name}\b|#include\s*"', outline.code)
    if by_name and name not in by_name and not may_be_hidden:
        problem = f"There is no kernel {brief(kernel)}" if name else "There are several kernels"
        choices = listing([repr(each) for each in by_name], most=20, last="or")
        raise LayoutError(f"{problem}. Give kernel as {choices}.", argument="kernel")
    part = by_name.get(name)
    template = re.match(r"template\s*<([^{;]*?)>\s*[\w\s]*__global__", part.code) if part else None
    if template and "<" not in kernel:
        return _instance(outline, kernel or name, template[1]), part
    return kernel or name, part


def _instance(outline: Outline, name: str, parameters: str) -> str:
    launched = outline.launched_as(name.rpartition(":")[2])
    if any(map(outline.has_a_local_name, launched)):
        launched = [f"{name}<…>"] * 2
    if len(launched) == 1:
        return launched[0]
    if not launched and all("=" in each for each in parameters.split(",")):
        return f"{name}<>"
    example = (
        listing([*map(repr, dict.fromkeys(launched))], last="or") if launched else f"'{name}<…>'"
    )
    message = f"{name} is a template of {' '.join(parameters.split())}. Give kernel as {example}."
    raise LayoutError(message, argument="kernel")


def target_of(arch: str | None) -> str:
    capability = compute_capability(checked_arch(arch) or "sm90")
    if not _OLDEST <= capability <= _NEWEST:
        message = f"A launch is run for sm{_OLDEST} to sm{_NEWEST}, and not for {arch}."
        raise LayoutError(message, argument="arch")
    return f"{capability}{'a' * (capability == _NEWEST)}"


def compiled(source: Source, kernel: str | None, arch: str | None) -> Compiled:
    outline = Outline(cleaned(source.text))
    expression, part = _chosen(outline, kernel or "")
    needed = outline.needed_by(expression)
    missing = [x for pattern, x in _HEADERS_FOR.items() if re.search(pattern, outline.code)]
    options = (*source.options, *(f"--pre-include={x}" for x in missing if x not in source.text))
    # An unclosed brace or quote hides the kernel from us, and the compiler can say where it is.
    text = outline.text_of(needed) if expression else outline.source
    job = Job(text, source.file, expression, target_of(arch), source.folders, options)
    compiler, output = compilers.by_nvrtc, compilers.by_nvrtc(job)
    if not output.ptx and compilers.has_host_compiler():
        compiler = compilers.by_nvcc
        job, output = _by_nvcc(job, outline.source)
    if not output.ptx:
        raise LayoutError(f"It does not compile.\n{_shortened(output.log)}")
    ptx = ShortNames().in_dump(output.ptx)
    module = read_module(ptx)
    entry = entry_in(module, output.entry or expression or None)
    functions = [each for each in Outline(job.source).parts if each.is_function]
    probed = job._replace(source=declarations.with_probes(job.source, functions))
    return Compiled(
        ptx,
        entry.name,
        expression,
        tuple(declarations.signature_of(part)) if part else (),
        () if probed == job else tuple(declarations.probed_in(compiler(probed).ptx)),
        _own_lines(outline, needed, lines_used(module, entry))
        if file_of(module, entry) == source.file
        else (),
        _shortened(output.log) if "warning" in output.log else "",
    )


def _by_nvcc(job: Job, whole: str) -> tuple[Job, Output]:
    """The host's code may need what is not installed, so the kernel's own parts are tried too."""
    output = compilers.by_nvcc(job)
    if output.ptx or whole.split() == job.source.split():
        return job, output
    other = compilers.by_nvcc(job._replace(source=whole))
    return (job._replace(source=whole), other._replace(log="")) if other.ptx else (job, output)


def _shortened(log: str) -> str:
    """Its errors, if it has any, and else its warnings."""
    messages = re.split(r"\n(?=\S.*\b(?:error|warning)\b|Remark|\d+ error)", without_folders(log))
    faults = [each for each in messages if re.match(r"\S.*\berror\b.*:", each)]
    chosen = faults or [each for each in messages if "warning" in each and "Remark" not in each]
    lines = [line for each in chosen or messages for line in each.splitlines() if line.strip()]
    return "\n".join(lines[:_LONGEST_LOG])


def _own_lines(outline: Outline, needed: list[Part], used: set[int]) -> tuple[Line, ...]:
    texts = outline.text_of(needed).split("\n")
    spans = (span for span in map(outline.lines_of, needed) if not used.isdisjoint(span))
    return tuple(Line(n, texts[n - 1]) for n in sorted({n for span in spans for n in span}))

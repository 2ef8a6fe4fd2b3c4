"""Edits of CUDA C++ that may cure a conflict or a strided access. Each is only a candidate."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from layout_explorer.core.target import LINE_BYTES
from layout_explorer.core.wording import count
from layout_explorer.kernels.front_ends.cuda.declarations import (
    SharedArray,
    shared_arrays,
    subscripts_at,
)
from layout_explorer.kernels.front_ends.cuda.outline import Outline
from layout_explorer.kernels.front_ends.ptx.records import Compiled, Declared
from layout_explorer.kernels.trace import Draft, Program, Proposal, Suspect

_PAD_BYTES = (4, 8, 16, 32)
_STRUCT = r"\bstruct\s+(?:(?:__align__|alignas)\s*\([^()]*\)\s*)?"


def proposals(
    source: str, kernel: Compiled, block: Program, suspects: Sequence[Suspect]
) -> Iterator[list[Proposal]]:
    editor = _Editor(kernel.name)
    widths = {each.array: each.widest for each in suspects if each.space == "shared"}
    for array in (each for each in kernel.shared if each.name in widths):
        depth = editor.fewest_subscripts(source, array.name)
        if depth >= len(array.shape) - 1:
            yield list(_paddings(editor, array))
        if depth >= len(array.shape):
            yield list(_swizzles(editor, array, widths[array.name]))
    if block[1] > 1:
        launch = "" if block[0] == block[1] else f", and launch blocks of {block[1]}×{block[0]}"
        description = f"Exchange threadIdx.x and threadIdx.y{launch}."
        yield [Proposal(description, "threads", partial(editor.exchanged, block))]
    for name in dict.fromkeys(re.findall(rf"{_STRUCT}(\w+)\s*\{{", editor.code_of(source))):
        yield list(_alignments(editor, name))


def _alignments(editor: "_Editor", name: str) -> Iterator[Proposal]:
    for size in (16, 8):
        change = partial(editor.aligned, name, size)
        yield Proposal(f"Align {name} to {size} bytes.", name, change, is_exact=True)


def _paddings(editor: "_Editor", array: Declared) -> Iterator[Proposal]:
    sizes = dict.fromkeys(max(size // array.element_bytes, 1) for size in _PAD_BYTES)
    for size in sizes if len(array.shape) > 1 else ():
        description = f"Pad each row of {array.name} by {count(size, 'element')}."
        change = partial(editor.padded, array.name, size)
        yield Proposal(description, array.name, change, is_exact=True)


def _swizzles(editor: "_Editor", array: Declared, widest: int) -> Iterator[Proposal]:
    """Runs of elements that one access moves together stay together."""
    line = LINE_BYTES // array.element_bytes
    description = f"Swizzle {array.name}."
    for run in dict.fromkeys(max(size // array.element_bytes, 1) for size in (4, widest)):
        times = f" * {run}" * (run > 1)
        if len(array.shape) > 1:
            rows, columns = array.shape[-2:]
            runs = min(columns & -columns, line) // run
            key = f" / {line // columns}" * (2 * columns <= line) + f" % {runs}" * (rows > runs)
            if runs > 1:
                change = partial(editor.swizzled, array.name, key + times)
                yield Proposal(description, array.name, change, is_exact=True)
            continue
        for pitch in (line, 2 * line, 4 * line):
            formula = f"i ^ (i / {pitch} % {line // run}{times})"
            change = partial(editor.permuted, array.name, formula)
            yield Proposal(description, array.name, change, is_exact=True)


def _grouped(expression: str) -> str:
    expression = expression.strip()
    return expression if re.fullmatch(r"[\w.]+", expression) else f"({expression})"


def _replaced(draft: Draft, changes: Sequence[tuple[range, str]]) -> Draft:
    source = draft.source
    for span, text in sorted(changes, key=lambda change: -change[0].start):
        source = source[: span.start] + text + source[span.stop :]
    return draft._replace(source=source)


class _Editor:
    """It touches only the parts of a file that one kernel needs."""

    def __init__(self, kernel: str) -> None:
        self._kernel = kernel

    def code_of(self, source: str) -> str:
        outline = Outline(source)
        code = [" "] * len(source)
        for part in outline.needed_by(self._kernel):
            code[part.start : part.stop] = part.code
        return "".join(code)

    def _declared(self, draft: Draft, name: str) -> list[SharedArray]:
        return [each for each in shared_arrays(self.code_of(draft.source)) if each.name == name]

    def fewest_subscripts(self, source: str, name: str) -> int:
        """With too few, it is reached through a pointer, perhaps in a branch that was not run."""
        code = self.code_of(source)
        counts = []
        for use in re.finditer(rf"((?<![&\w\])])&\s*|\)\s*&\s*)?(?<![\w.]){name}\b", code):
            subscripts = [code[x.start : x.stop].strip() for x in subscripts_at(code, use.end())]
            while use[1] and subscripts[-1:] == ["0"]:  # the address of a start
                subscripts.pop()
            counts.append(len(subscripts))
        return min(counts, default=0)

    def _uses(self, draft: Draft, name: str) -> Iterator[list[tuple[range, str]]]:
        """The subscripts of each use that has them all, with their texts."""
        code, declared = self.code_of(draft.source), self._declared(draft, name)
        for use in re.finditer(rf"(?<![\w.]){name}\b", code) if declared else ():
            spans = subscripts_at(code, use.end())
            if len(spans) == len(declared[0].sizes) and all(
                use.start() != x.start for x in declared
            ):
                yield [(span, draft.source[span.start : span.stop]) for span in spans]

    def padded(self, name: str, size: int, draft: Draft) -> Draft:
        def longer(span: range) -> str:
            text = draft.source[span.start : span.stop].strip()
            is_a_sum = re.fullmatch(r"[\w\s*/+-]+", text)
            return f"{text if is_a_sum else _grouped(text)} + {size}"

        return _replaced(
            draft, [(x.sizes[-1], longer(x.sizes[-1])) for x in self._declared(draft, name)]
        )

    def swizzled(self, name: str, key: str, draft: Draft) -> Draft:
        def mixed(row: str, column: str) -> str:
            return f"{_grouped(column)} ^ " + (f"({_grouped(row)}{key})" if key else _grouped(row))

        uses = (use[-2:] for use in self._uses(draft, name))
        return _replaced(draft, [(span, mixed(row, column)) for (_, row), (span, column) in uses])

    def permuted(self, name: str, formula: str, draft: Draft) -> Draft:
        """A flat array's index goes through a small function, which is declared beside it."""
        changes = [(span, f"{name}_at({text})") for ((span, text),) in self._uses(draft, name)]
        for array in self._declared(draft, name) if changes else ():
            line = draft.source[draft.source.rfind("\n", 0, array.start) + 1 :]
            indent = line[: len(line) - len(line.lstrip())]
            helper = f"\n{indent}auto {name}_at = [](unsigned i) {{ return {formula}; }};"
            changes.append((range(array.end, array.end), helper))
        return _replaced(draft, changes)

    def exchanged(self, block: Program, draft: Draft) -> Draft:
        is_square = block[0] == block[1]
        names = "threadIdx" if is_square else "threadIdx|blockDim"
        axes = re.finditer(rf"\b(?:{names})\s*\.\s*([xy])\b", self.code_of(draft.source))
        done = _replaced(draft, [(range(*x.span(1)), "y" if x[1] == "x" else "x") for x in axes])
        turned = (block[1], block[0], *block[2:][: block[2] > 1])
        return done if is_square else done._replace(settings={**draft.settings, "block": turned})

    def aligned(self, name: str, size: int, draft: Draft) -> Draft:
        heads = re.finditer(rf"{_STRUCT}(?={name}\s*\{{)", self.code_of(draft.source))
        return _replaced(
            draft, [(range(*head.span()), f"struct __align__({size}) ") for head in heads]
        )

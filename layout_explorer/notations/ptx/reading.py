"""From the text of PTX to a `Module`."""

import itertools
import math
import re
from collections.abc import Iterator
from functools import lru_cache

import lark

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.grammar import MAX_NESTING
from layout_explorer.notations.ptx.grammar import (
    Block,
    Declaration,
    Definition,
    Statement,
    parser,
)
from layout_explorer.notations.ptx.model import (
    Address,
    Function,
    Group,
    Instruction,
    Module,
    Name,
    Operand,
    Place,
    Variable,
)

MOST_CHARACTERS = 8_000_000
_SPACES = ("reg", "param", "shared", "local", "const", "global")
_TYPE = re.compile(r"pred|(?:bf|tf|[bsuf])([0-9]{1,3})(x2)?")
_STARTS = re.compile(r"^[ \t]*(?:\.version\s+\d|\.visible\s+\.entry|\.entry)\b", re.M)
_ENDS = re.compile(r"^[ \t]*(?:\}.*|\.(?:file|section)\s.*)", re.M)
# Inside inline assembly, LLVM counts the source's line up with each line of the assembly.
_INLINE = re.compile(r"// begin inline asm(?:(?!// (?:begin|end) inline asm)[\s\S])*+")
_PLACE = re.compile(r"^[ \t]*\.loc\s.*", re.M)
# An older Triton says where a function was inlined only in its debugging section.
_INLINED = re.compile(
    r"(\$\w+)\s+// DW_AT_low_pc\s+\.b64 (\$\w+)\s+// DW_AT_high_pc\s+\.b8 (\d{1,3})\s+"
    r"// DW_AT_call_file\s+\.b8 (\d{1,3})\s+// DW_AT_call_line\s+(?:\.b8 (\d{1,3})\n)?"
)
Calls = dict[str, tuple[str, Place]]  # by its first label: a call's last label, and its place


def is_ptx(text: str) -> bool:
    return ".entry" in text and bool(_STARTS.search(text))


@lru_cache(maxsize=16)
def read_module(text: str) -> Module:
    """A log or a code fence may stand around it."""
    limits.check_text(text, MOST_CHARACTERS)
    code = _without_surroundings(text)
    code = _INLINE.sub(lambda block: _PLACE.sub("", block[0]), code)
    _check_nesting(code)
    try:
        items = parser().parse(code)
    except lark.UnexpectedInput as error:
        lines = code.splitlines()
        number = error.line if 0 < error.line <= len(lines) else len(lines)
        is_cut = getattr(getattr(error, "token", None), "type", "") == "$END"
        problem = "It ends early, at" if is_cut else "It cannot be read at"
        message = (
            f"This is not whole PTX. {problem} line {number}: {brief(lines[number - 1].strip())}"
        )
        raise LayoutError(message) from None
    module, calls = Module(code), _inlined_calls(code)
    for item in list(items):  # type: ignore[call-overload]
        if isinstance(item, Declaration):
            module.variables |= {variable.name: variable for variable in _variables(item)}
        elif isinstance(item, Definition) and item.block:
            module.functions[item.name] = _Flattener(item, calls).function
        elif isinstance(item, str):
            _read_header(item, module)
    if not module.entries:
        raise LayoutError("This PTX has no kernel: nothing in it is an `.entry`.")
    return module


def _without_surroundings(text: str) -> str:
    """Blank lines keep its lines' numbers."""
    text = text.lstrip("\ufeff").replace("\r\n", "\n").rstrip("\0")
    start = _STARTS.search(text)
    if start is None:
        raise LayoutError("This is not PTX, which starts with `.version` and has an `.entry`.")
    stop = max((found.end() for found in _ENDS.finditer(text, start.start())), default=len(text))
    if re.search(r"\.entry|\.func", text[stop:]):  # a kernel that is cut short
        stop = len(text)
    return "\n" * text.count("\n", 0, start.start()) + text[start.start() : stop] + "\n"


def _inlined_calls(code: str) -> Calls:
    calls: Calls = {}
    for low, high, file, line, more in _INLINED.findall(code):
        calls.setdefault(low, (high, (int(file), int(line) + 256 * int(more or 0), 0)))
    return calls


def _check_nesting(code: str) -> None:
    steps = (1 if sign in "{([" else -1 for sign in re.findall(r"[][{}()]", code))
    if max(itertools.accumulate(steps), default=0) > MAX_NESTING:
        raise LayoutError(f"The PTX nests over {MAX_NESTING} deep, the limit.")


def _read_header(line: str, module: Module) -> None:
    if target := re.match(r"\.target\s+(\w+)", line):
        module.target = target[1]
    elif file := re.match(r'\.file\s+(\d{1,9})\s+"(.*?)"', line):
        module.files[int(file[1])] = file[2]
    elif re.match(r"\.address_size\s+32", line):
        raise LayoutError("This PTX has 32-bit addresses, which no current compiler emits.")


def _bits_of(qualifiers: dict[str, int]) -> tuple[str, int]:
    found = next(filter(None, map(_TYPE.fullmatch, qualifiers)), None)
    if found is None:  # a texture or a surface
        return "b64", 64
    return found[0], int(found[1] or 1) * (2 if found[2] else 1)


def _variables(declaration: Declaration) -> Iterator[Variable]:
    qualifiers = declaration.qualifiers
    space = next((word for word in qualifiers if word in _SPACES), "global")
    kind, bits = _bits_of(qualifiers)
    size = max(bits // 8, 1) * math.prod(n for n in (2, 4, 8) if f"v{n}" in qualifiers)
    # After `.ptr`, the alignment is of what it points to.
    alignment = size if "ptr" in qualifiers else qualifiers.get("align") or size
    for name, _, sizes, initial in declaration.declarators:
        values = tuple(_flat(initial))
        length = math.prod(sizes) or len(values)
        yield Variable(name, space, kind, size * length, alignment, values, bool(sizes))


def _flat(initial: Operand | None) -> Iterator[Operand]:
    if isinstance(initial, Group):
        for item in initial.items:
            yield from _flat(item)
    elif initial is not None:
        yield initial


class _Scope:
    def __init__(self, suffix: str) -> None:
        self.suffix = suffix
        self.names: dict[str, int] = {}  # each with its bits
        self.families: dict[str, int] = {}


class _Flattener:
    def __init__(self, definition: Definition, calls: Calls) -> None:
        assert definition.block is not None
        self.function = Function(
            definition.name,
            definition.kind == ".entry",
            [each for parameter in definition.parameters for each in _variables(parameter)],
            [each for result in definition.results for each in _variables(result)],
            range(definition.kind.line or 1, definition.block.last_line + 1),
            definition.tuning,
        )
        self._scopes: list[_Scope] = []
        self._opened = 0
        self._calls = calls
        self._call: tuple[str, Place] | None = None  # the outermost one that is open
        self._places: tuple[Place, ...] = ()
        self._chains: dict[Place, tuple[Place, ...]] = {}
        self._block(definition.block)

    def _block(self, block: Block) -> None:
        scope = _Scope(f"@{self._opened}" if self._scopes else "")
        self._opened += 1
        self._scopes.append(scope)
        scope.names = {item.text: 0 for item in block.items if isinstance(item, Name)}
        label = ""
        for item in block.items:
            if isinstance(item, Statement):
                self._instruction(item)
            elif isinstance(item, Name):
                label = item.text + scope.suffix
                if self._call is None or self._call[0] == item.text:
                    self._call = self._calls.get(item.text)
                self.function.labels[label] = len(self.function.body)
            elif isinstance(item, Group):
                targets = (self._name(each) for each in item.items if isinstance(each, Name))
                self.function.tables[label] = [target.text for target in targets]
            elif isinstance(item, Declaration):
                self._declare(item, scope)
            elif isinstance(item, Block):
                self._block(item)
            else:
                self._locate(item)
        self._scopes.pop()

    def _instruction(self, statement: Statement) -> None:
        guard = statement.guard and self._name(statement.guard)
        operands = tuple(map(self._operand, statement.operands))
        self.function.body.append(
            Instruction(statement.opcode, operands, guard, statement.line, self._places)
        )

    def _declare(self, declaration: Declaration, scope: _Scope) -> None:
        if "reg" in declaration.qualifiers:
            _, bits = _bits_of(declaration.qualifiers)
            for each in declaration.declarators:
                (scope.names if each.family is None else scope.families)[each.name] = bits
            return
        for variable in _variables(declaration):
            scope.names[variable.name] = 0
            name = variable.name + scope.suffix
            self.function.variables[name] = variable._replace(name=name)

    def _locate(self, directive: str) -> None:
        """Line 0 is code that belongs to no one line, so it stays with what came before."""
        found = [
            (int(file), int(line), int(column))
            for file, line, column in re.findall(r"\s(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})", directive)
        ]
        if found:
            around = self._call[1:] if self._call else ()
            callers = self._chains.get(found[1], (found[1],)) if found[1:] else around
            self._chains[found[0]] = (found[0], *callers[:MAX_NESTING])
            known = tuple(place for place in self._chains[found[0]] if place[1])
            self._places = known or self._places

    def _operand(self, operand: Operand) -> Operand:
        if isinstance(operand, Name):
            return self._name(operand)
        if isinstance(operand, Group):
            return Group(tuple(map(self._operand, operand.items)))
        if isinstance(operand, Address):
            base = operand.base and self._name(operand.base)
            return Address(base, operand.offset, tuple(map(self._operand, operand.coordinates)))
        return operand

    def _name(self, name: Name) -> Name:
        text = name.text
        family = text.rstrip("0123456789")
        for scope in reversed(self._scopes):
            bits = scope.names.get(text, scope.families.get(family) if family != text else None)
            if bits is not None:
                return Name(text + scope.suffix, bits, name.is_negated, name.offset)
        return name

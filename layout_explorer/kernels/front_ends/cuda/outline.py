"""The top level of a CUDA file: which parts a kernel needs, and where its own functions are.

Nothing here decides what the code means. A part that is wrongly left out only makes NVRTC fail,
and then nvcc gets the whole file.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from layout_explorer.core import limits

MOST_CHARACTERS = 1_000_000
_COMMENT_OR_TEXT = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*[\s\S]*?(?:\*/|\Z)|R"(\w{0,16})\([\s\S]*?(?:\)\1"|\Z)"""
    r"""|"(?:\\.|[^"\\\n])*"?|(?<!\w)'(?:\\.|[^'\\\n]){1,8}'"""
)
_DIRECTIVE = r"^[ \t]*#(?:\\\n|[^\n])*"
_SIGN = re.compile(rf"{_DIRECTIVE}|[{{}}();]", re.M)
_SCOPE = re.compile(r'\s*(?:(?:inline\s+)?namespace\b[\w\s:]*|extern\s*"\s*"\s*)')
_WORD = re.compile(r"[A-Za-z_]\w*")
_ATTRIBUTE = re.compile(r"__\w+__|alignas|decltype|noexcept|sizeof|requires")
_KEYWORDS = {
    *("const", "constexpr", "static", "extern", "inline", "volatile", "unsigned", "signed"),
    *("int", "long", "short", "char", "float", "double", "bool", "void", "auto", "size_t"),
    *("struct", "class", "enum", "union", "typedef", "using", "typename", "template"),
}
_FOR_THE_DEVICE = re.compile(
    r"__(?:device|global|constant|managed|shared)__|constexpr|\b[A-Z_][A-Z_0-9]{3,}\b"
)
_QUALIFIER = re.compile(r"__(?:device|global)__")
_TYPE = re.compile(r"\b(?:struct|class|union|enum|typedef|using|namespace|concept)\b")
_LABEL = re.compile(r"\b(?:public|private|protected)\s*:")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def blanked(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def bare(source: str) -> str:
    """With blanks for comments and for what is in quotes, so that every place stays the same."""

    def blank(found: re.Match[str]) -> str:
        text = found[0]
        return f'"{blanked(text[1:-1])}"' if text[0] == '"' and text[1:] else blanked(text)

    return _COMMENT_OR_TEXT.sub(blank, source)


def end_of_brackets(code: str, start: int) -> int:
    """The place after the bracket that closes the one at `start`."""
    opener, depth = code[start], 0
    for found in re.compile(f"[{re.escape(opener + _CLOSERS[opener])}]").finditer(code, start):
        depth += 1 if found[0] == opener else -1
        if not depth:
            return found.end()
    return len(code)


def split_list(code: str) -> list[str]:
    """At the commas that are in no brackets."""
    items, depth, start = [], 0, 0
    for found in re.finditer(r"[][(){}<>,]", code):
        depth += (found[0] in "([{<") - (found[0] in ")]}>")
        if found[0] == "," and not depth:
            items.append(code[start : found.start()])
            start = found.end()
    return [item.strip() for item in (*items, code[start:]) if item.strip()]


@dataclass(frozen=True, eq=False)
class Part:
    """A directive, a declaration or a function. `code` is bare, and `start` is its place."""

    code: str
    start: int

    @property
    def stop(self) -> int:
        return self.start + len(self.code)

    @cached_property
    def _head(self) -> str:
        """Without a template's parameters, and up to its body."""
        code = self.code
        if template := re.match(r"template\s*<", code):
            end = end_of_brackets(code, template.end() - 1)
            code = blanked(code[:end]) + code[end:]
        return re.split(r"\{|(?<![=!<>+*/-])=(?!=)", code, maxsplit=1)[0]

    @cached_property
    def _call(self) -> re.Match[str] | None:
        """A function's name, with the bracket after it."""
        calls = re.finditer(r"\b(\w+)\s*(?:<[^(){}]{0,200}>\s*)?\(", self._head)
        return next((call for call in calls if not _ATTRIBUTE.fullmatch(call[1])), None)

    @property
    def is_function(self) -> bool:
        return bool(self._call) and self.code.endswith("}")

    @property
    def is_kernel(self) -> bool:
        return self.is_function and "__global__" in self._head

    @property
    def macro(self) -> str:
        """The macro that writes a function's head, as in `KERNEL(copy) { ... }`, or else empty."""
        is_bare = self._call and self.is_function and not self._head[: self._call.start()].strip()
        return self._call[1] if self._call and is_bare else ""

    @property
    def is_for_the_host(self) -> bool:
        """A capital word before a name is a macro, and may stand for `__device__`."""
        if self._call and self.is_function:
            return not _FOR_THE_DEVICE.search(self._head[: self._call.start()])
        if self._call or not self.names or self.code.startswith("#"):
            return False
        start = self._head.rpartition(self.names[0])[0]
        is_a_number = re.search(r"\bconst\b", start) and '"' not in self.code
        return not (is_a_number or _FOR_THE_DEVICE.search(start) or _TYPE.search(self._head))

    @property
    def methods_for_the_host(self) -> Iterator["Part"]:
        """A virtual one stays, since it changes the struct's size."""
        body = self.code.find("{") + 1
        if body and not self.is_function and _TYPE.search(self._head):
            inside = self.code[body : end_of_brackets(self.code, body - 1) - 1]
            for part in _parts(_LABEL.sub(lambda label: blanked(label[0]), inside)):
                member = Part(part.code, self.start + body + part.start)
                if member.is_function and member.is_for_the_host and "virtual" not in part.code:
                    yield member
                yield from member.methods_for_the_host

    @property
    def parameters(self) -> list[str]:
        assert self._call
        start = self._call.end() - 1
        listed = split_list(self.code[start + 1 : end_of_brackets(self.code, start) - 1])
        return [] if listed == ["void"] else listed

    @cached_property
    def names(self) -> list[str]:
        """What it defines. One that has none is kept whatever the kernel needs."""
        code = self.code
        if code.startswith("#"):
            return re.findall(r"\A#\s*define\s+(?!NDEBUG|CUB_|CUTE_|_)(\w+)", code)
        if re.match(r"using\s+namespace|(?:inline\s+)?namespace|extern\s*\"\s*\"\s*\{|\}", code):
            return []
        if re.search(r"\boperator\b", self._head):
            return []
        if self._call:
            is_a_macro = not self._head[: self._call.start()].strip()
            return [] if is_a_macro else [self._call[1]]
        if code.startswith(("enum", "typedef enum")):
            return [word for word in _WORD.findall(code) if word not in _KEYWORDS]
        declared = re.findall(r"(\w+)\s*(?=[=,;\[{:<]|final\b)", _outside_brackets(code))
        return [name for name in declared if name not in _KEYWORDS]


def _outside_brackets(code: str) -> str:
    kept, place = [], 0
    while opener := re.compile(r"[({\[]").search(code, place):
        kept.append(code[place : opener.end()])
        place = end_of_brackets(code, opener.start())
    return " ".join([*kept, code[place:]])


def _parts(code: str) -> Iterator[Part]:
    start = depth = 0
    for sign in _SIGN.finditer(code):
        before = code[start : sign.start()] if not depth else ""
        if sign[0].lstrip().startswith("#"):
            is_end = not depth and not before.strip()
        elif sign[0] == "{" and not depth and _SCOPE.fullmatch(before):
            is_end = True
        else:
            depth = max(depth + (sign[0] in "{(") - (sign[0] in "})"), 0)
            is_end = not depth and sign[0] in ";}"
            if is_end and sign[0] == "}" and _goes_on(code, start, sign.end()):
                is_end = False
        if is_end:
            text = code[start : sign.end()]
            yield Part(text.lstrip(), sign.end() - len(text.lstrip()))
            start = sign.end()
    if rest := code[start:].lstrip():
        yield Part(rest, len(code) - len(rest))


def _goes_on(code: str, start: int, stop: int) -> bool:
    """After the brace of a struct or of an initial value comes more, up to a semicolon."""
    part = Part(code[start:stop].lstrip(), 0)
    is_operator = re.search(r"\boperator\b", part.code.partition("{")[0])
    return part.code != "}" and not (part.is_function or is_operator)


class Outline:
    def __init__(self, source: str) -> None:
        limits.check_text(source, MOST_CHARACTERS)
        self.source = source
        self.code = bare(source)
        self.parts = list(_parts(self.code))
        self.kernels = [part for part in self.parts if part.is_kernel]

    def launched_as(self, name: str) -> list[str]:
        """Each distinct instance of a template that the host code launches."""
        launches = re.findall(rf"\b((?:\w+::)*{name}\s*<[^;{{}}]{{1,300}}?>)\s*<<<", self.code)
        return list(dict.fromkeys(" ".join(each.split()) for each in launches))

    def has_a_local_name(self, expression: str) -> bool:
        """Whether a function of the host declares one of its words."""
        host = " ".join(x.code for x in self.parts if x.is_function and x.is_for_the_host)
        return any(re.search(rf"\w\s+{word}\s*=", host) for word in _WORD.findall(expression))

    def needed_by(self, expression: str) -> list[Part]:
        """For the kernel of that name, or for all of them if it is empty."""
        by_name = defaultdict(list)
        for part in self.parts:
            for name in () if part.is_for_the_host else part.names:
                by_name[name].append(part)
        for part in (each for each in self.parts if each.macro):
            if any(_QUALIFIER.search(each.code) for each in by_name.get(part.macro, ())):
                for name in part.parameters:
                    by_name[name].append(part)
        waiting = [part for part in self.parts if not (part.names or part.is_for_the_host)]
        waiting += [part for word in _WORD.findall(expression) for part in by_name.pop(word, ())]
        waiting += [] if expression else self.kernels
        needed = set()
        while waiting:
            if (part := waiting.pop()) not in needed:
                needed.add(part)
                waiting += [x for word in _WORD.findall(part.code) for x in by_name.pop(word, ())]
        return [part for part in self.parts if part in needed]

    def text_of(self, parts: list[Part]) -> str:
        """Each on its own lines, and nothing else."""
        pieces, place = [], 0
        for part in parts:
            stop = part.start + len(part.code.rstrip())
            pieces.append(blanked(self.source[place : part.start]))
            place = part.start
            for method in part.methods_for_the_host:
                pieces += [self.source[place : method.start], blanked(method.code)]
                place = method.stop
            pieces.append(self.source[place:stop])
            place = stop
        return "\n".join(line.rstrip() for line in "".join(pieces).split("\n")) + "\n"

    def lines_of(self, part: Part) -> range:
        first = self.source.count("\n", 0, part.start) + 1
        return range(first, first + part.code.count("\n") + 1)


def is_cuda(text: str) -> bool:
    return "__global__" in text and "tt.func" not in text

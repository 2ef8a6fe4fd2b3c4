"""One expression of CuTe, as C++ or the DSL spell it, or as either prints it."""

import re
from functools import cache

import lark

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.nesting import check_depth_in_browser
from layout_explorer.notations.grammar import parsed

Tree = lark.Tree[lark.Token]
# `marked` gives a template's brackets, and the colon of `?:`, signs of their own.
_GRAMMAR = r"""
?test: chain | chain "?" test "¦" test -> choice | chain "if" chain "else" test -> python_choice
?chain: term (_AFTER term)*
?term: either | either ":" either -> printed
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: bit_or | bit_or COMPARE bit_or -> binary
?bit_or: bit_xor | bit_or BAR bit_xor -> binary
?bit_xor: bit_and | bit_xor HAT bit_and -> binary
?bit_and: shift | bit_and AMPERSAND shift -> binary
?shift: sum | shift SHIFT sum -> binary
?sum: product | sum PLUS product -> binary
?product: signed | product (STAR | DIVIDE) signed -> binary
?signed: postfix | (PLUS | BANG | STAR | AMPERSAND) signed -> unary | postfix POWER signed -> binary
?postfix: atom
        | postfix "(" items ")" -> call | postfix "{" items "}" -> call
        | postfix "⟨" items "⟩" -> template | postfix "[" items "]" -> index
        | postfix ("." | "::" | "->") NAME -> member
?atom: NUMBER -> number | BASIS -> basis | POINTER -> pointer | MIXED_BITS -> mixed_bits
     | "::"? NAME -> name | STRING -> string | FLOAT -> string
     | "(" items ")" -> group | "{" items "}" -> group
     | "⟨" items "⟩" -> list | "[" items "]" -> list
items: (item (COMMA item)* COMMA?)?
?item: test | NAME "=" test -> keyword | ":" -> everything
     | ":" signed -> until | either ":" -> onward | "::" PLUS NUMBER -> stepped
POINTER.5: /([a-z]mem_|raw_)?(sub)?ptr *\[[0-9]{1,3}b\] *\((unset|\(nil\)|(0x)?[0-9a-fA-F]{1,16})(\.[0-7])?\)/
         | /tmem_\[[0-9]{1,3}b\] *\(0x[0-9a-fA-F]{1,4}\.[0-9a-fA-F]{1,4}\)/ | /0x[0-9a-fA-F]{1,16}@[a-z]+/
MIXED_BITS.5: /M_[0-9]+\|\([0-9]+&[0-9]+\)=[0-9]+/
BASIS.4: /_?-?[0-9]+(@[0-9]+)+/
FLOAT.4: /[0-9]+\.[0-9]*(e-?[0-9]+)?f?/
NUMBER.3: /(0x[0-9a-fA-F]+|_?[0-9]+(_[0-9]{3})*|_-[0-9]+)[uUlL]{0,3}\b/ | "?{=1}"
NAME: /[A-Za-z_]\w*/ | /!cute\.\w+/
STRING: /f?"[^"]*"|f?'[^']*'/
_AFTER.2: /o\b/ | /(?<=⟩)_(?=[a-z]+_?[a-z]*ptr)/
OR.2: "||" | /or\b/
AND.2: "&&" | /and\b/
NOT.2: /not\b(?! in\b)/
SHIFT.2: "<<" | ">>"
POWER.2: "**"
COMPARE: /[<>=!]=|[<>]|is( not)?\b|(not )?in\b/
DIVIDE: "//" | "/" | "%"
PLUS: /\+|-(?!>)/
BANG: /!(?!cute\.)|~/
STAR: "*"
BAR: "|"
HAT: "^"
AMPERSAND: "&"
COMMA: ","
_IDLE.3: /(typename|template|const)\b/
%ignore /\s+/
%ignore _IDLE
"""  # noqa: E501
_OPERATORS = "OR AND SHIFT POWER COMPARE DIVIDE PLUS STAR BAR HAT AMPERSAND _AFTER QMARK IF"
_POSTFIXES = ("(", "[", "{", "⟨", ".", "::", "->", ":")
_TERMINALS = {
    **dict.fromkeys(("NUMBER", "BASIS", "FLOAT", "MIXED_BITS"), "a number"),
    **dict.fromkeys(("NAME", "POINTER", "STRING", "NOT", "BANG"), "a name"),
    **dict.fromkeys(_OPERATORS.split(), "an operator"),
    "COMMA": "a comma",
}
PLAIN = str.maketrans("⟨⟩¦", "<>:")
_SIGN = re.compile(r""""[^"\n]*"|::|->|<<<[^;]{0,200}?>>>|<[<=]|\?\{=1\}|[(\[{<>}\])?:;]""")
_NAME_BEFORE = re.compile(r"(\w+)(\s*)\Z")
_ALWAYS_A_TEMPLATE = re.compile(r"template|Layout|Shape|Stride|Tile|Int|Sw|S|Swizzle|tensor|ptr")
# A cast to a pointer, and the star of a pointer's type, say nothing of a layout.
_OF_POINTERS = re.compile(r"\( *(?:const )?[\w:]+(?: const)? *\*+ *\)|[*&]+(?= *⟩)")


def marked(code: str) -> str:
    """
    >>> marked("Int<(n > 4 ? 8 : 2)>{} < Shape<Shape<_2>>")
    'Int⟨(n > 4 ? 8 ¦ 2)⟩{} < Shape⟨Shape⟨_2⟩⟩'
    """
    signs = list(code)
    opened: list[int] = []
    for sign in _SIGN.finditer(code):
        last = code[opened[-1]] if opened else ""
        if sign[0] in "([{?" or (sign[0] == "<" and _opens(code, sign.start())):
            opened.append(sign.start())
        elif (last, sign[0]) == ("<", ">"):
            signs[opened.pop()], signs[sign.start()] = "⟨⟩"
        elif (last, sign[0]) == ("?", ":"):
            opened.pop()
            signs[sign.start()] = "¦"
        elif sign[0] in ")]};":
            while opened and code[opened[-1]] in "<?":  # it was a less-than sign
                opened.pop()
            if sign[0] != ";":
                del opened[-1:]
    return "".join(signs)


def _opens(code: str, position: int) -> bool:
    """A comparison has spaces on both sides. A printed tiler, `<2:1, 4:1>`, follows no operand."""
    before = code[max(position - 80, 0) : position]
    if name := _NAME_BEFORE.search(before):
        is_spaced = name[2] and code[position + 1 : position + 2].isspace()
        return bool(_ALWAYS_A_TEMPLATE.fullmatch(name[1]) or not (is_spaced or name[1].isdigit()))
    return not before.rstrip().endswith((")", "]", "}", ">"))


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="test", parser="lalr")


@cache
def _postfixes() -> dict[str, str]:
    """An error need not list each of these."""
    return {x.name: "an operator" for x in _parser().terminals if x.pattern.value in _POSTFIXES}


def tree_of(source: str) -> Tree:
    limits.check_text(source, limits.MAX_FORMULA_CHARACTERS + 100)
    check_depth_in_browser(source)
    code = _OF_POINTERS.sub(lambda cast: " " * len(cast[0]), marked(" ".join(source.split())))
    try:
        tree: Tree = parsed(_parser, code, "CuTe", _TERMINALS | _postfixes())
    except LayoutError as error:
        raise LayoutError(str(error).translate(PLAIN)) from None
    level = [tree]
    for _ in range(limits.MAX_FORMULA_DEPTH):
        if not (level := [part for each in level for part in parts_of(each)]):
            return tree
    raise LayoutError(f"It nests over {limits.MAX_FORMULA_DEPTH} levels deep, the limit.")


def parts_of(tree: Tree) -> list[Tree]:
    """Without its signs and words."""
    return [part for part in tree.children if isinstance(part, lark.Tree)]


def word_of(tree: Tree) -> str:
    return next(str(part) for part in tree.children if isinstance(part, lark.Token))


def path_of(tree: Tree) -> str:
    """`cute.size` for `cute::size` too. It is empty for anything but names."""
    if tree.data == "member" and (owner := path_of(parts_of(tree)[0])):
        return f"{owner}.{word_of(tree)}"
    return word_of(tree) if tree.data == "name" else ""


def is_one_in_brackets(tree: Tree) -> bool:
    """`(4)` is a tuple in a printed layout, and a number elsewhere."""
    return tree.data == "group" and len(parts_of(tree)[0].children) == 1

"""The names that C++ gave its kernels and variables, read back from their mangled forms."""

import re

_TYPES = {
    **{"b": "bool", "c": "char", "a": "signed char", "h": "unsigned char", "s": "short"},
    **{"t": "unsigned short", "i": "int", "j": "unsigned", "l": "long", "m": "unsigned long"},
    **{"x": "long long", "y": "unsigned long long", "f": "float", "d": "double"},
}
_LENGTH = re.compile(r"L?([0-9]{1,4})")
_VALUE = re.compile(r"L([a-z])(n?)([0-9]{1,20})E")


def kernel_name(mangled: str) -> str:
    """With its template's arguments, if they are all numbers or plain types.

    >>> kernel_name("_Z9transposeIfLi32EEvPT_"), kernel_name("_ZN2ns4copyEPf"), kernel_name("add")
    ('transpose<float, 32>', 'copy', 'add')
    """
    if not mangled.startswith("_Z"):
        return mangled
    is_nested = mangled.startswith("_ZN")
    name, rest = _identifier(mangled[2 + is_nested :])
    while is_nested and _LENGTH.match(rest):
        name, rest = _identifier(rest)
    if not rest.startswith("I"):
        return name or mangled
    arguments = []
    rest = rest[1:]
    while rest and rest[0] != "E":
        argument, rest = _argument(rest)
        if not argument:
            return f"{name}<…>"
        arguments.append(argument)
    return f"{name}<{', '.join(arguments)}>"


def _identifier(text: str) -> tuple[str, str]:
    length = _LENGTH.match(text)
    stop = length.end() + int(length[1]) if length else 0
    return text[length.end() if length else 0 : stop], text[stop:]


def _argument(text: str) -> tuple[str, str]:
    if value := _VALUE.match(text):
        number = f"{'-' * len(value[2])}{value[3]}"
        return str(number == "1").lower() if value[1] == "b" else number, text[value.end() :]
    if text[0] in _TYPES:
        return _TYPES[text[0]], text[1:]
    name, rest = _identifier(text)
    return "" if rest.startswith("I") else name.removeprefix("__"), rest


def variable_name(mangled: str) -> str:
    """A function's own variable has its name last.

    >>> variable_name("_ZZ6matmulPfE4left"), variable_name("_ZZ1fvE2a2_0"), variable_name("smem")
    ('left', 'a2', 'smem')
    """
    plain = mangled.partition("@")[0].partition("_$_")[0]
    if plain.startswith("_ZN"):
        return kernel_name(plain)
    for start in re.finditer(r"(?:E|^_Z)(?=L?[0-9])", plain) if plain.startswith("_Z") else ():
        name, rest = _identifier(plain[start.end() :])
        if re.fullmatch(r"(?:_[0-9]+)?", rest) and not plain[start.end() :].endswith(name + "E"):
            length = _LENGTH.match(plain, start.end())
            if length and len(name) == int(length[1]):
                return name
    return plain

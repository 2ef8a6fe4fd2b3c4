"""The value of one expression. Nothing is run: each name is looked up in a table of ours."""

import difflib
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.cute.algebra import named
from layout_explorer.notations.cute.algebra.calls import FUNCTIONS, nest_of, number_of
from layout_explorer.notations.cute.algebra.queries import QUERIES
from layout_explorer.notations.cute.algebra.steps import Steps, checked
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.algebra.tiled_calls import TILED
from layout_explorer.notations.cute.algebra.values import (
    Pointer,
    RunTime,
    Unknown,
    is_tuple,
    static,
)
from layout_explorer.notations.cute.dynamic import NeedsNamesError
from layout_explorer.notations.cute.reader import integers, printed
from layout_explorer.notations.cute.reader.constructors import (
    CONSTRUCTORS,
    TAKE_A_POINTER,
    DerivedPointerError,
    make_layout,
)
from layout_explorer.notations.cute.reader.grammar import (
    Tree,
    is_one_in_brackets,
    parts_of,
    path_of,
    tree_of,
    word_of,
)
from layout_explorer.notations.found import UnderstoodError

BUILT_IN: dict[str, Callable[..., Any]] = CONSTRUCTORS | QUERIES | TILED | named.FUNCTIONS
_ALIASES = {"compose": "composition", "slice_": "slice", "get_thread_slice": "get_slice"}
_ALIASES |= {"const_min": "min", "const_max": "max"}
_MODULES = {
    *("cute", "cutlass", "std", "pycute", "GMMA", "UMMA", "SM90", "warp", "warpgroup"),
    *("cpasync", "nvgpu", "math"),
}
# The DSL's functions of these names do what C++'s do under the others.
_IN_THE_DSL = {
    "make_tiled_copy": "make_tiled_copy_impl",
    "make_rmem_tensor_like": "make_tensor_like",
}
_CHOICES = ("conditional_t", "conditional", "conditional_return")
_SLICES = ("printed", "until", "onward", "stepped")
_POINTERS = ("ptr", "raw_ptr", "!cute.memref")


@dataclass(frozen=True)
class Template:
    """A struct or an alias of the text's own, and what makes one from its arguments."""

    instantiate: Callable[[Sequence[Any]], Any]


class Names(Protocol):
    def value_of(self, path: str) -> Any:
        """Raises KeyError if the text gives it none."""

    def member_of(self, owner: Any, name: str) -> Any: ...


class Evaluator:
    def __init__(self, names: Names, in_cpp: bool) -> None:
        self.steps = Steps()
        self.modules = set(_MODULES)
        self._names = names
        self.in_cpp = in_cpp

    def value(self, tree: Tree) -> Any:
        """An Unknown, in place of any refusal."""
        try:
            return checked(self._value(tree))
        except LayoutError as error:
            return Unknown(error)

    def known(self, *trees: Tree) -> list[Any]:
        return all_known([self.value(tree) for tree in trees])

    def _value(self, tree: Tree) -> Any:
        parts = parts_of(tree)
        match tree.data:
            case "number":
                return integers.literal(word_of(tree), self.in_cpp)
            case "basis" | "pointer" | "mixed_bits":
                return getattr(printed, tree.data)(word_of(tree))
            case "everything":
                return None
            case "string" if word_of(tree)[0] in "'\"":
                return word_of(tree)[1:-1]
            case "name" | "member":
                return self._called(tree, None, ())
            case "group" | "list":
                return self._grouped(tree)
            case "printed":
                return self._printed(tree)
            case "chain":
                return self._chain(self.known(*parts))
            case "choice":
                return self._chosen(*parts)
            case "python_choice":
                return self._chosen(parts[1], parts[0], parts[2])
            case "unary":
                return integers.unary(word_of(tree), *self.known(*parts))
            case "binary":
                return self._binary(word_of(tree), *parts)
            case "index" if parts_of(parts[1]) and parts_of(parts[1])[0].data in _SLICES:
                return self._sliced(parts[0], parts_of(parts[1])[0])
            case "index":
                return self._indexed(*self.known(parts[0], Tree("group", [parts[1]])))
            case "template":
                return self._called(parts[0], None, parts_of(parts[1]))
            case "call" if parts[0].data == "template":
                callee, template = parts_of(parts[0])
                return self._called(callee, parts_of(parts[1]), parts_of(template))
            case "call":
                return self._called(parts[0], parts_of(parts[1]), ())
        found = "a slice" if tree.data in _SLICES else brief(word_of(tree))
        raise LayoutError(f"Expected a layout or a whole number, but got {found}.")

    def _grouped(self, tree: Tree) -> Any:
        items: list[Any] = []
        for part in parts_of(parts_of(tree)[0]):
            is_spread = part.data == "unary" and word_of(part) == "*" and not self.in_cpp
            (value,) = self.known(parts_of(part)[0] if is_spread else part)
            items += value if is_spread and is_tuple(value) else [value]
        return items[0] if is_one_in_brackets(tree) and len(items) == 1 else tuple(items)

    def _sliced(self, owner: Tree, part: Tree) -> Any:
        (whole,) = self.known(owner)
        if not is_tuple(whole):
            raise LayoutError("Only a tuple has slices such as [:2]. A layout has select.")
        if part.data == "stepped":
            return whole[:: integers.literal("".join(map(str, part.children)), False) or 1]
        ends = [number_of(each) for each in self.known(*parts_of(part))]
        return whole[ends[0] :] if part.data == "onward" else whole[slice(*ends)]

    def _chosen(self, condition: Tree, first: Tree, second: Tree) -> Any:
        return self.value(first if number_of(*self.known(condition)) else second)

    def _binary(self, sign: str, left: Tree, right: Tree) -> Any:
        if sign in ("&&", "and", "||", "or"):
            first = number_of(*self.known(left))
            value = (
                first if bool(first) == (sign in ("||", "or")) else number_of(*self.known(right))
            )
            return int(bool(value)) if self.in_cpp else value
        inner = {word_of(each) for each in (left, right) if each.data == "binary"}
        if (
            self.in_cpp
            and sign[0] in "<>=!"
            and sign not in ("<<", ">>")
            and inner & {"&", "|", "^"}
        ):
            raise LayoutError(f"C++ takes {sign} before a bitwise operator. Add brackets.")
        a, b = self.known(left, right)
        if isinstance(a, Term) and sign in ("+", "-"):
            raise DerivedPointerError
        if sign == "+" and is_tuple(a) and is_tuple(b):
            return a + b
        return integers.binary(sign, a, b, self.in_cpp)

    def _printed(self, tree: Tree) -> Term:
        """Where C++ has marked some numbers with `_`, the others are known only at run time."""
        is_marked = any(tree.scan_values(lambda token: bool(re.match("_-?[0-9]", str(token)))))

        def nest(part: Tree) -> Any:
            if part.data == "group" and (items := parts_of(parts_of(part)[0])):
                return tuple(nest(item) for item in items)
            if part.data == "number":
                token = word_of(part)
                number = integers.literal(token, in_cpp=False)
                return RunTime(number) if is_marked and not token.startswith("_") else number
            return nest_of(*self.known(part))

        return make_layout(*map(nest, parts_of(tree)))

    def _chain(self, values: list[Any]) -> Term:
        """Between layouts, `o` is a composition."""
        *stages, result = values
        while stages and isinstance(stages[-1], Term):
            result = self.steps.applied("composition", [stages.pop(), result], ("", ""))
        return printed.chained(*stages, result) if stages else result

    def _indexed(self, whole: Any, index: Any, name: str = "") -> Any:
        if is_tuple(whole) and isinstance(index, int) and -len(whole) <= index < len(whole):
            return whole[index]
        return self.steps.applied("slice", [whole, static(index)], (name, ""))

    def _called(self, callee: Tree, arguments: list[Tree] | None, template: Sequence[Tree]) -> Any:
        """`callee<template>(arguments)`. A name alone has None for its arguments."""
        path = path_of(callee)
        name = word_of(callee) if callee.data in ("name", "member") else ""
        name = _ALIASES.get(name, name)
        try:
            value = self._names.value_of(path) if name else self.value(callee)
        except KeyError:
            if path.rpartition(".")[0].endswith(named.ENUMS):
                return name
            is_of_a_type = named.constant(path.split(".")[-2:][0]) is not NotImplemented
            if callee.data == "name" or (
                path.partition(".")[0] in self.modules and not is_of_a_type
            ):
                return self._built_in(name, path, arguments, template)
            owner = parts_of(callee)[0]
            if name in BUILT_IN or name in FUNCTIONS:  # a method takes its owner first
                is_module = path and arguments and name not in (*TILED, "composition", "with_shape")
                given = (arguments or []) if is_module else [owner, *(arguments or [])]
                return self._built_in(name, path, given, template, is_method=not is_module)
            value = self._member(self.value(owner), name, path)
        if isinstance(value, Template):
            value = value.instantiate([static(self.value(each)) for each in template])
        elif template and not isinstance(value, Unknown):
            raise UnderstoodError(f"{brief(path)} is a variable template, which is not followed.")
        if not arguments or isinstance(value, Unknown):
            return value
        coordinates = self.known(*arguments)
        return self._indexed(value, tuple(coordinates) if coordinates[1:] else coordinates[0], path)

    def _member(self, owner: Any, name: str, path: str) -> Any:
        if isinstance(owner, Unknown) and path and isinstance(owner.error, NeedsNamesError):
            is_root = owner.error.names == (path.rpartition(".")[0],)
            return Unknown(NeedsNamesError((path,))) if is_root else owner
        return self._names.member_of(all_known([owner])[0], name)

    def _built_in(
        self,
        name: str,
        path: str,
        arguments: list[Tree] | None,
        template: Sequence[Tree],
        is_method: bool = False,
    ) -> Any:
        if not (arguments or template) and (found := named.constant(name)) is not NotImplemented:
            return found
        trees = [*(arguments or []), *template]
        if name in _CHOICES and len(trees) == 3:
            return self._chosen(*trees)
        if name in _POINTERS or name.startswith("!cute."):
            return self._dsl_type(name, trees)
        if not self.in_cpp and name in ("tuple", "list") and len(trees) == 1:
            return self.value(trees[0])
        if not self.in_cpp and "." in path:
            name = _IN_THE_DSL.get(name, name)
        function = BUILT_IN.get(name) or named.family(name)
        if not (function or name in FUNCTIONS) or (arguments is None and not template):
            is_called = bool(arguments or template)
            raise _unknown(name) if is_called else NeedsNamesError((path or name,))
        given = [each for each in trees if each.data != "keyword"]
        values = [self.value(each) for each in given]
        values[len(given) - len(template) :] = map(static, values[len(given) - len(template) :])
        keywords = {
            word_of(x): static(self.value(parts_of(x)[0])) for x in trees if x.data == "keyword"
        }
        if values and isinstance(values[0], Unknown) and _may_be_unknown(name, values[0], given[0]):
            values[0] = Pointer() if name in TAKE_A_POINTER else None
        all_known([*values, *keywords.values()])
        labels = [path_of(each) if self._is_named(each) else "" for each in given]
        if name == "make_fragment_like" and not self.in_cpp and _is_a_tensor(values):
            function = BUILT_IN["make_tensor_like"]
        if name == "composition" and len(values) > 2:
            if not is_method:
                return printed.chained(*values)
            values[1:], labels[1:] = [tuple(values[1:])], [""]
        if name in FUNCTIONS:
            return self.steps.called(name, static(tuple(values)), keywords, labels)
        assert function is not None
        return self.steps.noted(name, _applied(name, function, values, keywords), values, labels)

    def _is_named(self, tree: Tree) -> bool:
        return bool(path_of(tree)) and named.constant(word_of(tree)) is NotImplemented

    def _dsl_type(self, name: str, trees: list[Tree]) -> Any:
        quoted = [word_of(trees.pop())[1:-1]] if trees and trees[-1].data == "string" else []
        layouts = self.known(*map(tree_of, quoted))
        if name not in _POINTERS and len(layouts) == 1 and not trees:
            return layouts[0]
        address = 0
        if trees and trees[0].data == "printed":
            first, trees[0] = parts_of(trees[0])
            address = number_of(*self.known(first))
        heads = [path_of(parts_of(x)[0] if x.data == "template" else x) for x in trees]
        swizzles = self.known(*(x for x, head in zip(trees, heads, strict=True) if head == "S"))
        pointer = printed.dsl_pointer([head for head in heads if head != "S"], swizzles, address)
        return printed.chained(pointer, *layouts) if layouts else pointer


def _is_a_tensor(values: list[Any]) -> bool:
    return bool(values) and isinstance(values[0], Term) and values[0].is_tensor


def _may_be_unknown(function: str, value: Unknown, tree: Tree) -> bool:
    """An address that is no layout's, or an atom that the text only names."""
    if function in TAKE_A_POINTER:
        return function != "static_cast" and not isinstance(value.error, DerivedPointerError)
    is_only_named = isinstance(value.error, NeedsNamesError) and value.error.names == (
        path_of(tree),
    )
    return function.startswith("make_tiled_copy") and is_only_named


def all_known(values: list[Any]) -> list[Any]:
    """Or else the first refusal. All the names that are lacking are asked for at once."""
    errors = [value.error for value in values if isinstance(value, Unknown)]
    if others := [error for error in errors if not isinstance(error, NeedsNamesError)]:
        raise others[0]
    if names := [name for x in errors if isinstance(x, NeedsNamesError) for name in x.names]:
        raise NeedsNamesError(tuple(dict.fromkeys(names)))
    return values


def _applied(name: str, function: Callable[..., Any], values: list[Any], keywords: Any) -> Any:
    signature = inspect.signature(function)
    try:
        signature.bind(*values, **keywords)
    except TypeError:
        given = brief(text_of((*values, *keywords)))
        raise LayoutError(
            f"{name} takes {listing([*signature.parameters])}, not {given}."
        ) from None
    return function(*values, **keywords)


def _unknown(name: str) -> LayoutError:
    close = difflib.get_close_matches(name.lower(), [*FUNCTIONS, *QUERIES, *TILED], 1, 0.85)
    hint = f"Did you mean {close[0]}?" if close else "Print its value, and write that in its place."
    return UnderstoodError(f"Cannot evaluate {brief(name)}. {hint}")

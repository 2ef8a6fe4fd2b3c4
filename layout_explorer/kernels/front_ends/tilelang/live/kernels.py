"""The function, settings and target behind whatever a TileLang user hands over."""

import inspect
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tilelang.jit import JITImpl, JITKernel

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, tirx


class Kernel(NamedTuple):
    """`target` is empty if it names none. `unused` are the arguments that did not build it."""

    function: Node
    name: str
    settings: Mapping[str, Any]
    target: str
    unused: Mapping[str, Any]


def kernel_of(thing: Any, args: Any) -> Kernel:
    """`args` is a mapping by name, or a sequence by position."""
    if isinstance(thing, tirx.PrimFunc):
        if not isinstance(args, Mapping):
            message = (
                f"A built kernel takes arguments by name, such as {{'n': 1024}}, not {brief(args)}."
            )
            raise LayoutError(message, argument="args")
        settings = dict(thing.attrs.get("tilelang_pass_configs", {}))
        return Kernel(thing, str(thing.attrs["global_symbol"]), settings, "", args)
    if isinstance(thing, JITKernel):
        return _configured(kernel_of(thing.prim_func, args), thing)
    if isinstance(getattr(thing, "jit_impl", None), JITImpl):  # under @tilelang.autotune
        return kernel_of(thing.jit_impl, args)
    if isinstance(thing, JITImpl):
        built = _built(thing.get_tir, thing.signature, thing.func.__name__, args)
        return _configured(built, thing)
    if inspect.isfunction(thing):
        return _built(thing, inspect.signature(thing), thing.__name__, args)
    raise LayoutError(
        "Expected a T.prim_func, a function that returns one, a @tilelang.jit function or a "
        f"compiled kernel, but got {brief(thing)}."
    )


def check_scalars(kernel: Kernel) -> None:
    """Each argument that did not build it must be a parameter, or a size of a tensor."""
    function = kernel.function
    sizes = (x for each in function.buffer_map.values() for x in (*each.shape, *each.strides))
    known = {each.name for each in function.params} | set(re.findall(r"\w+", str([*sizes])))
    if strangers := [brief(key) for key in kernel.unused if key not in known]:
        message = f"{kernel.name} has no parameter or size called {listing(strangers, last='or')}."
        raise LayoutError(message, argument="args")


def _built(build: Any, signature: inspect.Signature, name: str, args: Any) -> Kernel:
    parameters = signature.parameters
    if isinstance(args, Mapping):
        # An eager kernel has tensors for parameters, and takes their sizes as further keywords.
        is_eager = not inspect.isfunction(build) and build.__self__.mode != "lazy"
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        is_eager = is_eager and bool(build.__self__.func.tensor_args)
        own = {key: args[key] for key in args if key in parameters or is_eager or takes_any}
        unused = {key: args[key] for key in args if key not in parameters}
        if not is_eager:
            _check(signature, name, (), own)
        elif not takes_any:
            _check_sizes(build.__self__.func.orig_func, name, unused)
        built = kernel_of(build(**own), {} if is_eager or takes_any else unused)
    else:
        _check(signature, name, args, {})
        built = kernel_of(build(*args), {})
    return built._replace(name=name)


def _check_sizes(function: Any, name: str, given: Mapping[str, Any]) -> None:
    """TileLang ignores a keyword that names nothing. A size is named in a text, in T.const."""
    texts = (each for each in function.__code__.co_consts if isinstance(each, str))
    sizes = re.findall(r"\w+", " ".join(texts))
    if strangers := [brief(key) for key in given if key not in sizes]:
        message = f"{name} has no parameter or size called {listing(strangers, last='or')}."
        raise LayoutError(message, argument="args")


def _check(signature: inspect.Signature, name: str, positional: Any, keywords: Any) -> None:
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        raise LayoutError(f"Cannot call {name}{signature}: {error}.", argument="args") from None


def _configured(kernel: Kernel, owner: Any) -> Kernel:
    given = {getattr(key, "value", key): value for key, value in (owner.pass_configs or {}).items()}
    return kernel._replace(settings={**kernel.settings, **given}, target=str(owner.target or ""))

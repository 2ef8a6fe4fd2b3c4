"""Seeded expressions in the CuTe DSL's spelling. Some are inadmissible, on purpose."""

import math
import random

SEED = 2026
COUNT = 1500
_POINTER = "cute.make_ptr(cute.Float32, 0, cute.AddressSpace.gmem)"
_SIZES = (1, 2, 2, 2, 3, 4, 4, 4, 6, 8)


def leaves(nest):
    return [nest] if isinstance(nest, int) else [leaf for item in nest for leaf in leaves(item)]


def shaped_like(nest, numbers):
    return next(numbers) if isinstance(nest, int) else tuple(shaped_like(x, numbers) for x in nest)


def shape(rng, rank, sizes=_SIZES):
    def mode():
        return tuple(rng.choices(sizes, k=2)) if rng.random() < 0.2 else rng.choice(sizes)

    return rng.choice(sizes) if rank == 0 else tuple(mode() for _ in range(rank))


def layout(rng, nest, gaps=True):
    """Compact in a random order; with `gaps`, also spread out, broadcast or overlapping."""
    sizes = leaves(nest)
    strides = [0] * len(sizes)
    step = 1
    for leaf in rng.sample(range(len(sizes)), len(sizes)):
        step *= rng.choice((1, 1, 1, 2)) if gaps else 1
        strides[leaf] = rng.choice((0, 1, 3, 5)) if gaps and rng.random() < 0.04 else step
        step *= sizes[leaf]
    return f"cute.make_layout({nest}, stride={shaped_like(nest, iter(strides))})"


def swizzled(rng, text):
    swizzle = f"cute.make_swizzle({rng.randint(1, 2)}, {rng.randint(0, 2)}, {rng.randint(2, 3)})"
    return f"cute.make_composed_layout({swizzle}, 0, {text})"


def small(rng, rank=None, gaps=True):
    rank = rng.randint(0, 2) if rank is None else rank
    return layout(rng, shape(rng, rank, (1, 2, 2, 2, 3, 4)), gaps)


def tiler(rng, rank, whole=True):
    if whole and (rank == 0 or rng.random() < 0.25):
        return small(rng) if rng.random() < 0.8 else str(rng.choice((2, 4)))
    choices = ["2", "2", "4", "4", "3", "1", "8", small(rng, 0), small(rng, 0), small(rng, 2)]
    modes = rng.choices(choices + ["None"] * whole, k=rng.choice((rank, rank, max(rank - 1, 1))))
    return f"({', '.join(modes)},)"


def coordinate(rng, nest):
    if rng.random() < 0.45:
        return None
    if isinstance(nest, int) or rng.random() < 0.5:
        return rng.randrange(math.prod(leaves(nest)))
    return tuple(coordinate(rng, mode) for mode in nest)


def case(rng):
    rank = rng.choice((0, 1, 2, 2, 2, 2, 3))
    nest = shape(rng, rank, _SIZES if rank == 3 else (*_SIZES, 12, 16))
    plain = layout(rng, nest)
    a = swizzled(rng, plain) if rng.random() < 0.12 else plain
    if rank and rng.random() < 0.08:
        a = f"cute.make_identity_tensor({tuple(math.prod(leaves(mode)) for mode in nest)})"
    block = small(rng, 2, gaps=rng.random() < 0.3)
    block = swizzled(rng, block) if rng.random() < 0.15 else block
    matrix = layout(rng, (rng.choice((8, 12, 16)), rng.choice((8, 16)), 2)[: rng.choice((2, 2, 3))])
    matrix = f"cute.make_tensor({_POINTER}, {matrix})"
    matrix = "cute.make_identity_tensor((16, 24))" if rng.random() < 0.4 else matrix
    point = (rng.choice((0, 1, None)), rng.choice((0, 1, None)))
    forms = {
        "coalesce": [a, f"{plain}, target_profile={(1,) * rank or 1}"],
        "composition": [f"{a}, {small(rng)}", f"{a}, {tiler(rng, rank)}"],
        "complement": [f"{small(rng)}, {rng.choice((1, 12, 24, 32, 48, 100))}"],
        "right_inverse": [plain],
        "left_inverse": [plain],
        **{
            f"{x}_divide": [f"{a}, {tiler(rng, rank)}"]
            for x in ("logical", "zipped", "tiled", "flat")
        },
        **{f"{x}_product": [f"{block}, {small(rng)}"] for x in ("logical", "blocked", "raked")},
        **{f"{x}_product": [f"{block}, {small(rng)}"] for x in ("zipped", "tiled", "flat")},
        "tile_to_shape": [
            f"{block}, (48, 48), {rng.choice(((0, 1), (1, 0)))}",
            f"{block}, (48, 16, 2), {tuple(rng.sample(range(3), 3))}",
        ],
        "slice_": [f"{a}, {tuple(coordinate(rng, mode) for mode in nest) if rank else None}"],
        "local_tile": [
            f"{matrix}, {tiler(rng, 2, whole=False)}, {point}",
            f"{matrix}, (4, 2, 4), {(*point, 1)}, proj={rng.choice(((1, None, 1), (None, 1, 1)))}",
            f"{matrix}, (4, 2), {rng.randrange(4)}",
        ],
        "local_partition": [
            f"{matrix}, {layout(rng, (rng.choice((2, 4)), 2), False)}, {rng.randrange(4)}"
        ],
        "make_layout_tv": [f"{small(rng, 2, False)}, {small(rng, rng.choice((0, 2, 2)), False)}"],
    }
    name = rng.choice(list(forms))
    text = f"cute.{name}({rng.choice(forms[name])})"
    is_nested = name != "make_layout_tv" and rng.random() < 0.1
    return f"cute.coalesce({text})" if is_nested else text


def cases():
    rng = random.Random(SEED)
    return [case(rng) for _ in range(COUNT)]


if __name__ == "__main__":
    print("\n".join(cases()))

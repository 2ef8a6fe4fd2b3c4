"""Put a T.Parallel loop through real TileLang, with no GPU."""

import importlib.util
import re
import tempfile
import textwrap
from pathlib import Path

import tilelang

KERNEL = """\
import tilelang.language as T

{layouts}

@T.prim_func
def kernel(G: T.Tensor({shape}, "float32")):
    with T.Kernel(1, threads={threads}):
{allocations}
        T.annotate_layout({{{annotations}}})
{loop}
"""


def rejection(loop, fragments, threads):
    """TileLang's error for the loop, or None if it lowers. `fragments` are T.Fragment calls."""
    used = re.search(r"\bG\[(.*?)\]", loop)
    shapes = {name: re.search(r"\(([(\[].*?[)\]])", code)[1] for name, code in fragments.items()}
    source = KERNEL.format(
        layouts="\n".join(f"layout_{name} = {code}" for name, code in fragments.items()),
        shape=(256,) * (used[1].count(",") + 1 if used else 1),
        threads=threads,
        allocations="\n".join(
            f'        {n} = T.alloc_fragment({s}, "float32")' for n, s in shapes.items()
        ),
        annotations=", ".join(f"{name}: layout_{name}" for name in fragments),
        loop=textwrap.indent(loop, " " * 8),
    )
    return error_of(source)


def error_of(source, arch="sm_80"):
    """TileLang's error for the `kernel` that the source defines, or None if it lowers."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.py"
        path.write_text(source)
        spec = importlib.util.spec_from_file_location("kernel", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    target = tilelang.tvm.target.Target({"kind": "cuda", "arch": arch})
    try:
        with target:
            tilelang.lower(module.kernel, target=target)
    except Exception as error:
        return str(error)
    return None

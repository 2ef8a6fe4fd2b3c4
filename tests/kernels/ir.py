"""Small kernels in Triton's IR, whose counts can be worked out by hand. They need no Triton."""

import textwrap

INTEGERS = "tensor<32xi32, #blocked>"
POINTERS = "tensor<32x!tt.ptr<f32>, #blocked>"


def kernel(body, name="copy", target="cuda:90"):
    """One warp, with two pointers `%x` and `%y`, a number `%n`, and each lane's number `%lane`."""
    return f"""\
#blocked = #ttg.blocked<{{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}}>
module attributes {{"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "{target}", "ttg.threads-per-warp" = 32 : i32}} {{
  tt.func public @{name}(%x: !tt.ptr<f32> {{tt.divisibility = 16 : i32}}, %y: !tt.ptr<f32> {{tt.divisibility = 16 : i32}}, %n: i32) {{
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %lane = tt.make_range {{end = 32 : i32, start = 0 : i32}} : {INTEGERS}
    %xs = tt.splat %x : !tt.ptr<f32> -> {POINTERS}
    %ys = tt.splat %y : !tt.ptr<f32> -> {POINTERS}
    %ns = tt.splat %n : i32 -> {INTEGERS}
{textwrap.indent(body, "    ")}
    tt.return
  }} loc("{name}.py":1:0)
}}
"""  # noqa: E501


def load(offsets, line, mask=""):
    """`%value<line>` is `x[offsets]`."""
    return (
        f"%from{line} = tt.addptr %xs, {offsets} : {POINTERS}, {INTEGERS}\n"
        f'%value{line} = tt.load %from{line}{mask and ", " + mask} : {POINTERS} loc("copy.py":{line}:4)\n'  # noqa: E501
    )


def store(offsets, line, value):
    return (
        f"%to{line} = tt.addptr %ys, {offsets} : {POINTERS}, {INTEGERS}\n"
        f'tt.store %to{line}, {value} : {POINTERS} loc("copy.py":{line}:4)\n'
    )


def loop(body):
    """`n` trips, with the trip's number in `%trips`."""
    counter = f"%trips = tt.splat %trip : i32 -> {INTEGERS}\n"
    inside = textwrap.indent(counter + body, "  ")
    return f"scf.for %trip = %zero to %n step %one : i32 {{\n{inside}}}\n"


STRIDED = f"%strided = arith.muli %lane, %ns : {INTEGERS}\n"
STRIDED_COPY = kernel(STRIDED + load("%strided", 2) + store("%lane", 3, "%value2"))
STRIDED_COPY_SOURCE = """\
def copy(x, y, n):
    value = tl.load(x + tl.arange(0, 32) * n)
    tl.store(y + tl.arange(0, 32), value)
"""
INDIRECT = kernel(
    load("%lane", 2)
    + f"%index = arith.fptosi %value2 : tensor<32xf32, #blocked> to {INTEGERS}\n"
    + load("%index", 3)
    + store("%lane", 4, "%value3")
)

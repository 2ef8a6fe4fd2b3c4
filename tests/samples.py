"""A sample of every form that is read, with what it means.

The printouts come from TileLang 0.1.16, CuTe's C++ headers, the CuTe DSL 4.9 and Triton 3.9.
"""

from typing import NamedTuple

import layout_explorer as lx
from tests import texts
from tests.helpers import mma


class Sample(NamedTuple):
    """`idle` are the parts of the text in which a number does not matter to any table."""

    text: str
    layout: object  # None if the text holds several
    shape: tuple | None = None
    idle: tuple = ()


def memory(shape, formula):
    return lx.MemoryLayout(shape, formula)


ROWS = memory((4, 16), "i * 16 + j")
SWIZZLED = memory((8, 64), "i * 64 + (j ^ i * 8)")
TWO_WARPS = lx.Fragment((16, 8), "i * 4 + j // 2, j % 2")
BLOCKED = (
    "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], "
    "order = [1, 0]}>"
)
GLUON = (
    "BlockedLayout(size_per_thread=[1, 2], threads_per_warp=[8, 4], warps_per_cta=[2, 1], "
    "order=[1, 0], cga_layout=[])"
)
LINEAR = """\
 - register=1 -> (0, 1)
 - lane=1 -> (0, 2)
   lane=2 -> (0, 4)
   lane=4 -> (1, 0)
   lane=8 -> (2, 0)
   lane=16 -> (4, 0)
 - warp=1 -> (8, 0)
 - block is a size 1 dimension
where out dims are: [dim0 (size 16), dim1 (size 8)]"""
COPY_ATOM = """\
Copy Atom
  ThrID:         32:1
  TV Layout Src: ((16,2),8):((8,0),1)
  TV Layout Dst: (32,(2,2)):(2,(1,64))
  Value type:    f16"""
TILED_COPY = """\
TiledCopy
  Tiler_MN:       (_16,_8)
  TiledLayout_TV: ((_4,_16),_2):((_32,_1),_16)"""

SAMPLES = {
    "tilelang repr": Sample(texts.MMA_TILELANG, mma()),
    "tilelang range": Sample(
        "Fragment((32,) -> (1,), replicate: 12, thread: 384, forward_thread: _rep * 32 + _i, "
        "forward_index: (0,), thread_range: I.Range(128, 512))",
        lx.Fragment((32,), "rep * 32 + i, 0", replicate=12, threads=range(128, 512)),
        idle=("384",),  # the range gives the threads
    ),
    "tilelang listing": Sample(
        "v inferred layout:\n  Shape: (16,) -> (1,)\n  Thread: _i * 16 + _rep\n  Index:  (0,)\n"
        "  Replicate:  16",
        lx.Fragment((16,), "i * 16 + rep, 0", replicate=16),
    ),
    "tilelang memory": Sample(
        "Layout((4, 16) -> (64,), transform: (_i, _j) -> (_i * 16 + _j,))", ROWS, idle=("(64,)",)
    ),
    "tilelang chain": Sample(
        "T.Fragment([8, 8], forward_thread_fn=lambda r, c: r * 4 + c // 2).repeat([2, 1], False)",
        mma(),
    ),
    "tilelang chain over lines": Sample(
        "(T.Fragment((2, 4), lambda i, j: (i, j))\n .repeat([2, 1])  # two tiles\n .replicate(2))",
        lx.Fragment((4, 4), "rep * 2 + i % 2, i // 2 * 4 + j", replicate=2),
    ),
    "tilelang by name": Sample(
        "tile = T.Fragment((8, 8), lambda r, c: (r * 4 + c // 2, c % 2))\n"
        "both = tile.repeat([2, 1])",
        mma(),
    ),
    "tilelang conflict": Sample(texts.ATTENTION_CONFLICT, None),
    "cute": Sample("(_4,_16):(_16,_1)", ROWS),
    "cute one mode": Sample("step: 16:120", memory((16,), "i * 120")),
    "cute thread/value": Sample(texts.MMA_CUTE, mma(), (16, 8)),
    "cute swizzle": Sample("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)", SWIZZLED),
    "cute pointer": Sample(
        "Sw<3,4,3>_smem_ptr[16b](0x56454d986000) o (_8,_64):(_64,_1)",
        SWIZZLED,
        idle=("0x56454d986000",),
    ),
    "cute mixed bits": Sample(
        "smem_ptr[16b](unset) o Sw<3,3,3> o M_0|(272&304)=272 o (_4,_2):(_64,_1)",
        lx.MemoryLayout.from_offsets([[304, 305], [376, 377], [416, 417], [488, 489]]),
        idle=("M_0|(272&304", "16b"),
    ),
    "cute null pointer": Sample(
        "gmem_subptr[4b]((nil).0) o (_4,_16):(_16,_1)", ROWS, idle=("4b", ".0")
    ),
    "cute print_tensor": Sample(
        "ptr[32b](0x7ffd10) o (_2,_2):(_1,_2):\n  0.00e+00  2.00e+00\n  1.00e+00  3.00e+00",
        memory((2, 2), "j * 2 + i"),
        idle=("0x7ffd10", "32b", "  0.00e+00  2.00e+00\n  1.00e+00  3.00e+00"),
    ),
    "cute type": Sample("using Tile = Layout<Shape<_4, _16>, Stride<_16, _1>>;", ROWS),
    "cute composition": Sample(
        "composition(Swizzle<3,3,3>{}, Layout<Shape<_8,Int<64>>, Stride<_64,_1>>{})", SWIZZLED
    ),
    "cute compiler's type": Sample(
        "cute::ComposedLayout<cute::Swizzle<3, 3, 3>, cute::C<0>, cute::Layout<cute::tuple<"
        "cute::C<8>, cute::C<64> >, cute::tuple<cute::C<64>, cute::C<1> > > >",
        SWIZZLED,
    ),
    "cute call": Sample("make_layout(make_shape(4, Int<16>{}), LayoutRight{})", ROWS),
    "dsl call": Sample("cute.make_layout((4, 16), stride=(16, 1))", ROWS),
    "dsl by name": Sample(
        "sw = cute.make_swizzle(3, 3, 3)\n"
        "both = cute.make_composed_layout(sw, 0, cute.make_layout((8, 64), stride=(64, 1)))",
        SWIZZLED,
    ),
    "dsl tensor": Sample(
        "tensor<ptr<f16, smem, align<1024>, S<3,4,3>> o (8,64):(64,1)>", SWIZZLED, idle=("1024",)
    ),
    "dsl memref": Sample(
        '!cute.memref<f16, smem, align<1024>, S<3,4,3>, "(8,64):(64,1)">', SWIZZLED, idle=("1024",)
    ),
    "dsl print_tensor": Sample(
        "tensor(raw_ptr(0x00007ffe493ab220: f32, rmem, align<32>) o (4,16):(16,1), data=\n"
        " [[ 0.0, ]])",
        ROWS,
        idle=("0x00007ffe493ab220: f32, rmem, align<32>", "0.0"),
    ),
    "dsl host tensor": Sample(
        "Tensor<0x00005603f641d710@generic o (4,16):(16,1)>", ROWS, idle=("0x00005603f641d710",)
    ),
    "tensor-layouts": Sample("(Swizzle(3, 3, 3)) o ((8, 64) : (64, 1))", SWIZZLED),
    "cute tiled copy": Sample(TILED_COPY, TWO_WARPS),
    "cute tiled mma": Sample(
        texts.QUAD_PAIRS.replace("(_,_,_)", "(_32,_16,_4)"),
        None,
        idle=("_4,_0)", "(_4,_2):(_1,_16)"),  # a mode of size 1; and ThrID, which VMNK repeats
    ),
    "cute copy atom": Sample(COPY_ATOM, None, idle=("f16", ":1\n")),
    "triton type": Sample(f"tensor<16x8xf32, {BLOCKED}>", TWO_WARPS, idle=("f32",)),
    "triton alias": Sample(f"#b = {BLOCKED}\ntensor<16x8xf32, #b>", TWO_WARPS, idle=("f32",)),
    "triton last alias": Sample(
        f"#old = {texts.MMA_ENCODING}\n#new = {BLOCKED}", TWO_WARPS, (16, 8), (texts.MMA_ENCODING,)
    ),
    "triton memdesc": Sample(
        "#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>\n"
        "!ttg.memdesc<8x64xf16, #shared, #smem, mutable>",
        SWIZZLED,
        idle=("f16", "maxPhase = 8"),
    ),
    "triton cluster": Sample(
        f"tensor<32x8xf32, {BLOCKED.replace('}>', ', CGALayout = [[1, 0]]}>')}>",
        lx.Fragment((32, 8), "i * 4 + j // 2, j % 2", ctas=2),
        idle=("f32",),
    ),
    "triton tensor memory": Sample(
        "!ttg.memdesc<64x16xf32, #ttng.tensor_memory_encoding<blockM = 64, blockN = 16, "
        "colStride = 1>, #ttng.tensor_memory, mutable>",
        memory((64, 16), "(i // 16 * 32 + i % 16) * 65536 + j"),
        idle=("f32", "blockN = 16"),  # a block is no wider than the tensor
    ),
    "cute tensor memory": Sample(
        "tmem_[32b](0x0020.0004) o (_32,_8):(_65536,_1)",
        memory((32, 8), "(i + 32) * 65536 + j + 4"),
    ),
    "triton linear print": Sample(LINEAR, TWO_WARPS),
    "gluon repr": Sample(f"constexpr[{GLUON}]", TWO_WARPS, (16, 8)),
    "gluon source": Sample(
        "mma: gl.constexpr = gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8])\n"
        "rows: gl.constexpr = gl.SliceLayout(dim=1, parent=mma)",
        lx.Fragment((16,), "i % 8 * 4 + rep, i // 8", replicate=4),
        (16,),
        (", 0]", "[16, 8]"),  # on one warp, these rows are the same for any instruction
    ),
}

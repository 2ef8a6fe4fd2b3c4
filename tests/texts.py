"""Printouts in the form that the compilers give them."""

MMA_TILELANG = (
    "Fragment((16, 8) -> (4,), replicate: 1, thread: 32, forward_thread: _i % 8 * 4 + _j // 2, "
    "forward_index: (_i // 8 * 2 + _j % 2,))"
)
MMA_CUTE = "((_4,_8),(_2,_2)):((_32,_1),(_16,_8))"
MMA_ENCODING = (
    "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], "
    "instrShape = [16, 8]}>"
)
MMA_TRITON = f"#mma = {MMA_ENCODING}\ntensor<16x8xf32, #mma>"

ATTENTION_CONFLICT = (
    "InternalError: Layout infer conflict between acc_s and acc_s_cast in T.Parallel loop:\n"
    "    loop Fragment([64, 128] -> [32], replicate: 1, thread: 256, forward_thread: "
    "_j // 16 * 32 + _j % 8 * 4 + _i % 8 // 2, forward_index: "
    "[_i // 8 * 4 + _j % 16 // 8 * 2 + _i % 2])\n"
    "    fragment Fragment([64, 128] -> [32], replicate: 1, thread: 256, forward_thread: "
    "_j // 64 * 128 + _i // 16 * 32 + _i % 8 * 4 + _j % 8 // 2, forward_index: "
    "[_j % 64 // 8 * 4 + _i % 16 // 8 * 2 + _j % 2])\n"
)

READS = "    Loop threads read elements that src holds on other threads.\n"
TWO_COPIES = (
    "Fragment((4, 32) -> (4,), replicate: 2, thread: 64, forward_thread: _rep * 32 + _j, "
    "forward_index: (_i,))"
)
SPLIT_ROWS = (
    "Fragment((4, 32) -> (2,), replicate: 1, thread: 64, forward_thread: _i // 2 * 32 + _j, "
    "forward_index: (_i % 2,))"
)


def conflict(loop, fragment, tail=""):
    return (
        "InternalError: Layout infer conflict between src and dst in T.Parallel loop:\n"
        f"    loop {loop}\n    fragment {fragment}\n{tail}"
    )


SPLIT_ROWS_ERROR = conflict(TWO_COPIES, SPLIT_ROWS, READS)
TWO_INDICES_ERROR = (
    "InternalError: Check failed: (StructuralEqual()(it->second.indices, indices)) is false: "
    "x: (i, j + 8) and (i, j)\n  --> k.py:7:1"
)
DIAGONAL_ERROR = """\
InternalError: Layout inference for buffer `x` failed inside `T.parallel` loop.
Problematic loop AST:
 for i in T.parallel(16):
    x = T.Buffer((16, 16), scope="local.fragment")
    x[i, i] = x[i, i] + T.float32(1.0)
Hint: check the extent.
  --> k.py:9:1
     |
  9 |         for i in T.Parallel(16):
"""

DUMP = f"""\
#blocked = #ttg.blocked<{{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], \
order = [1, 0]}}>
#mma = {MMA_ENCODING}
#shared = #ttg.swizzled_shared<{{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}}>
#smem = #ttg.shared_memory
#tmem = #ttng.tensor_memory_of_tomorrow<blockM = 64, blockN = 64, colStride = 1>
#loc = loc("kernel.py":3:0)
module {{
  %0 = tt.load %p : tensor<16x8x!tt.ptr<f16>, #blocked>
  %1 = ttg.convert_layout %0 : tensor<16x8xf16, #blocked> -> tensor<16x8xf16, #mma>
  %2 = ttg.local_alloc : () -> !ttg.memdesc<2x16x64xf16, #shared, #smem, mutable>
  %3 = ttg.local_load %2 : <16x64xf16, #shared, #smem, mutable, 2x16x64> -> \
tensor<16x64xf16, #ttg.dot_op<{{opIdx = 0, parent = #mma, kWidth = 2}}>>
  %4 = ttng.tmem_alloc : () -> !ttg.memdesc<64x64xf32, #tmem, #ttng.tensor_memory, mutable>
}}
"""

QUAD_PAIRS = """\
TiledMMA
  ThrLayoutVMNK:  ((_4,_2),_2,_2,_1):((_1,_16),_8,_4,_0)
  PermutationMNK: (_,_,_)
MMA_Atom
  ThrID:      (_4,_2):(_1,_16)
  Shape_MNK:  (_8,_8,_4)
  LayoutA_TV: ((_4,_2),_4):((_8,_4),_1)
  LayoutB_TV: ((_4,_2),_4):((_8,_4),_1)
  LayoutC_TV: ((_2,_2,_2),(_2,_2,_2)):((_1,_16,_4),(_8,_2,_32))
"""
PAIR_MMA = """TiledMMA
  ThrLayoutVMNK:  (_2,_1,_1,_1):(_1,_0,_0,_0)
  PermutationMNK: (_,_,_)
MMA_Atom
  ThrID:      _2:_1
  Shape_MNK:  (_256,_64,_16)
  LayoutA_TV: (_2,(_128,_16)):(_128,(_1,_256))
  LayoutB_TV: (_2,(_32,_16)):(_32,(_1,_64))
  LayoutC_TV: (_2,(_128,_64)):(_128,(_1,_256))"""
MULTICAST = """TiledCopy
  Tiler_MN:       (_32,_128)
  TiledLayout_TV: (_4,(((_64,_32),_2))):(_8,(((_32,_1),_2048)))
Copy_Atom
  ThrID:        _1:_0
  ValLayoutSrc: (_1,_2048):(_0,_1)
  ValLayoutDst: (_1,_2048):(_0,_1)
  ValLayoutRef: (_1,_2048):(_0,_1)
  ValueType:    16b"""
TENSOR_LOAD = """Tiled Copy
  Tiler MN:        ((4,16):(32,1),16:1)
  TV Layout tiled: ((32,4),(16,16)):((0,1),(64,4))
Copy Atom
  ThrID:           32:1
  TV Layout Src:   (32,256):(0,1)
  TV Layout Dst:   ((4,8),(2,2,2)):((2,16),(1,128,8))
  Value type:      f32"""
PARTITION = """\
auto mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{});
auto sA = make_tensor(make_smem_ptr(data), Layout<Shape<_32, _32>, Stride<_32, _1>>{});
auto tCsA = mma.get_slice(5).partition_A(sA);"""

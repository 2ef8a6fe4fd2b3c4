"""Blocks of CuTe as they stand in kernels."""

import pytest

import layout_explorer as lx
from tests.helpers import codes, finding

TRAITS = """
template <int kHead, int kRows, typename Element = cutlass::half_t>
struct Traits {
    static constexpr int kInner = kHead % 64 == 0 ? 64 : 32;  // 64 : 32 is no layout
    static constexpr int kVector = sizeof(cute::uint128_t) / sizeof(Element);
#if defined(WIDE) && WIDE > 0
    static constexpr int kThreads = 256;
#else
    static constexpr int kThreads = 128;
#endif
    using Atom =
        decltype(composition(Swizzle<kInner == 32 ? 2 : 3, 3, 3>{},
                             Layout<Shape<_8, Int<kInner>>, Stride<Int<kInner>, _1>>{}));
    using Smem = decltype(tile_to_shape(Atom{}, Shape<Int<kRows>, Int<kHead>>{}));
    using Threads = Layout<Shape<Int<kThreads / (kInner / kVector)>, Int<kInner / kVector>>,
                           Stride<Int<kInner / kVector>, _1>>;
    using Copy = decltype(make_tiled_copy(Copy_Atom<UniversalCopy<uint128_t>, Element>{},
                                          Threads{}, Layout<Shape<_1, Int<kVector>>>{}));
    using Other = decltype(somewhere_else(Smem{}));
};
"""
LAUNCHED = """
template <class Tile, class Mma>
__global__ __launch_bounds__(decltype(size(Mma{}))::value)
void kernel(half_t const* data, Mma mma) {
  Tensor sA = make_tensor(make_smem_ptr(data), Tile{});
  auto mine = mma.get_slice(threadIdx.x);
  int left = size<1>(sA);
  CUTE_UNROLL
  for (int k = 0; k < 4; ++k)
  {
    --left;
  }
  Tensor tCsA = mine.partition_A(sA);
}
void host(half_t const* data) {
  auto tile = Layout<Shape<_32, _32>, Stride<_32, _1>>{};
  auto mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{});
  LAUNCH;
}
"""
COPY = (
    "auto copy = make_tiled_copy(Copy_Atom<{}, float>{{}}, Layout<Shape<_32, _1>>{{}},"
    " Layout<Shape<_1, _4>>{{}});"
)
ROWS = "Layout<Shape<_32, _4>, Stride<_4, _1>>{}"


def test_a_templates_parameters_are_asked_for():
    with pytest.raises(lx.LayoutError, match=r"kHead.* no value"):
        lx.parse_all(TRAITS)


@pytest.mark.parametrize(("wide", "rows"), [(0, 32), (1, 64)])
def test_every_layout_of_a_struct_can_be_picked(wide, rows):
    given = {"kHead": 96, "kRows": 64, "WIDE": wide}
    layouts = lx.parse_all(TRAITS, dynamic=given)
    assert {name: each.shape for name, each in layouts.items()} == {
        "Atom": (8, 32),
        "Smem": (64, 96),
        "Threads": (rows, 4),
        "Copy": (rows, 32),
    }
    assert [*layouts.unsupported] == ["Other"]
    assert "half_t" in finding(layouts["Copy"], "assumed").message
    assert lx.algebra(TRAITS, dynamic=given, name="Smem").layout == layouts["Smem"]


@pytest.mark.parametrize(
    "launch",
    [
        "kernel<decltype(tile), decltype(mma)><<<1, 32>>>(data, mma)",
        "kernel<decltype(tile)><<<grid, dim3(32), 0, stream>>>\n    (data, mma)",
        "auto* chosen = &kernel<decltype(tile), decltype(mma)>;\n chosen<<<1, 32>>>(data, mma)",
        "auto k = kernel<decltype(tile)>; launch_kernel_on_cluster(p, (void const*) k, data, mma)",
    ],
)
def test_a_kernel_gets_what_its_launch_gives(launch):
    source = LAUNCHED.replace("LAUNCH", launch)
    assert lx.algebra(source, name="tCsA").text == "((2,2,2),2,2):((1,256,8),512,16)"
    assert lx.parse_all(source).unsupported == {}


@pytest.mark.parametrize(
    ("source", "size"),
    [
        ("Layout<Int<(-7)/2+7>>{}", 4),
        ("Layout<Int<(-7)%2+7>>{}", 6),
        ("Layout<Int<010>>{}", 8),
        ("cute.make_layout((-7) // 2 + 7)", 3),
        ("cute.make_layout((-7) % 2 + 7)", 8),
        ("n = 3\nA =\n  cute.make_layout(2**n if n > 2 else 1)", 8),
    ],
)
def test_integers_follow_their_language(source, size):
    assert lx.parse(source).shape == lx.algebra(source).layout.shape == (size,)


@pytest.mark.parametrize(
    ("last", "text"),
    [
        ("size(A)", "48"),
        ("shape(group_modes<0,2>(A))", "((2,3),8)"),
        ("select<2,0>(A)", "(8,2):(6,1)"),
        (
            "make_layout_like(Layout<Shape<_2,_3,_4>, Stride<_64,_0,_7>>{})",
            "(2,3,4):(4,0,1)",
        ),
    ],
)
def test_the_last_line_may_ask_for_anything(last, text):
    assert lx.algebra(f"auto A = Layout<Shape<_2,_3,_8>>{{}};\n{last}").text == text


def test_a_named_atom_swizzles_bytes():
    atom = lx.parse("GMMA::Layout_K_SW128_Atom<half_t>{}")
    assert atom == lx.parse("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)")


@pytest.mark.parametrize(
    ("atom", "op", "wavefronts"),
    [
        ("SM80_CP_ASYNC_CACHEALWAYS<uint32_t>", "cp.async.b32", 16),
        ("UniversalCopy<uint64_t>", "st.b64", 8),
        ("UniversalCopy<uint128_t>", "st.b128", 4),
        ("AutoVectorizingCopy", "st.b128", 4),
    ],
)
def test_the_atoms_own_instruction_is_counted(atom, op, wavefronts):
    counted = lx.bank_conflicts(COPY.format(atom), ROWS, op="st")
    assert (counted.op, counted.wavefronts) == (op, wavefronts)


def test_the_dsls_atom_and_a_printed_one_are_counted_too():
    dsl = """
atom = cute.make_copy_atom(nvgpu.CopyUniversalOp(), cutlass.Float32, num_bits_per_copy=64)
copy = cute.make_tiled_copy_tv(atom, cute.make_layout((32, 1)), cute.make_layout((1, 4)))
"""
    printed = """TiledCopy
  Tiler_MN:       (_32,_4)
  TiledLayout_TV: (_32,_4):(_1,_32)
Copy_Atom
  ThrID:        _1:_0
  ValLayoutSrc: (_1,_2):(_0,_1)
  ValLayoutDst: (_1,_2):(_0,_1)
  ValLayoutRef: (_1,_2):(_0,_1)
  ValueType:    32b
"""
    for text in (dsl, printed):
        assert lx.bank_conflicts(text, ROWS, element_bytes=4).op == "ld.b64"
        assert lx.coalescing(text, ROWS, element_bytes=4).op == "ld.b64"


def test_an_atom_that_is_only_named_is_said_to_be_unknown():
    text = "make_tiled_copy(my_atom, Layout<Shape<_32, _1>>{}, Layout<Shape<_1, _4>>{})"
    assert "unknown_atom" in codes(lx.bank_conflicts(text, ROWS, element_bytes=4))


@pytest.mark.parametrize(
    ("memory", "cause"),
    [
        ("Layout<Shape<_32, _4>, Stride<_1, _32>>{}", r"\[0, 0\].*\[0, 1\]"),
        ("make_layout(make_shape(32, 4), make_stride(4, 1))", "only at run time"),
    ],
)
def test_a_copy_that_cute_rejects_gets_no_count(memory, cause):
    with pytest.raises(lx.LayoutError, match=f"{cause}.*static_assert.*failed to vectorize"):
        lx.bank_conflicts(COPY.format("UniversalCopy<uint128_t>"), memory)


def test_a_partition_names_its_modes():
    source = LAUNCHED.replace("LAUNCH", "kernel<decltype(tile)><<<1, 32>>>(data, mma)")
    modes = lx.algebra(source, name="tCsA").modes
    assert [mode.partition(":")[0] for mode in modes] == ["MMA", "MMA_M", "MMA_K"]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("n = (\n    128\n    // 16\n)\nr = cute.make_layout(n)", "8:1"),
        ("n = 64 \\\n  // 4\nr = cute.make_layout(n)", "16:1"),
        (
            "s = (2, 3, 4)\ncute.make_layout((*s[:1], *s[::-1][1:], s[1:2][0]))",
            "(2,3,2,3):(1,2,6,12)",
        ),
        ("n = 32\ncute.make_layout(1_024 if n in (32, 64) else 4)", "1024:1"),
        ("cute.make_layout((int(128 / 48 * 3), math.ceil(7 / 2)))", "(8,4):(1,8)"),
        ("cute.make_layout(8 if 10 / 4 > 2 else 4)", "8:1"),
        ("n = 6\ndef f():\n    n = 8\ndef g():\n    b = cute.make_layout(n)", "6:1"),
        ("s = (4, 8)\ncute.make_layout(tuple(s))", "(4,8):(1,4)"),
        ("m = 'k'\ncute.make_layout(128 // cutlass.Float16.width if m == 'k' else 1)", "8:1"),
        (
            "class A:\n  def f(self):\n    self.n = 4\nclass B:\n  def f(self):\n    self.n = 8\n"
            "class C(A):\n  def g(self):\n    r = cute.make_layout(self.n)",
            "4:1",
        ),
        ("r = cute.make_layout(4)\nargs = parser.parse_args()\nrun(args.m)", "4:1"),
        ("cute.make_fragment_like(cute.make_tensor(p, (4,8):(16,1)))", "(4,8):(8,1)"),
        ("cute.make_fragment_like((4,8):(16,1))", "(4,8):(1,4)"),
        (
            "namespace a { constexpr int N = 4; } namespace b { constexpr int N = 8; }\n"
            "using L = Layout<Int<a::N>>;",
            "4:1",
        ),
        ("#define N 4+4\nusing L = Layout<Int<N*2>>;", "12:1"),
        ("constexpr bool b = 4; using L = Layout<Int<8*b + is_same_v<int, int32_t>>>;", "9:1"),
        ("enum { kA = 4, kB }; using L = Layout<Int<cutlass::const_min(kB, 9)>>;", "5:1"),
        ("template <int N = 4> struct T { using L = Layout<Int<N>>; };", "4:1"),
        ("template <int N> using L = Layout<Int<N>>;\nusing B = L<8>;", "8:1"),
        ("template <int N> struct T { using L = Layout<Int<N>>; };\nusing U = T<6>;", "6:1"),
        ("auto f() { if constexpr (1) { return Layout<_4>{}; } return Layout<_8>{}; }", "4:1"),
    ],
)
def test_each_language_keeps_its_own_rules(source, text):
    assert lx.algebra(source).text == text
    assert lx.parse(source) == lx.parse(text)


@pytest.mark.parametrize(
    "source",
    [
        "L = cute.make_layout(8)\nr = cute.make_layout(x for x in L.shape)",
        "L = cute.make_layout(8)\nr = sm90_utils.make_smem_layout_a(L)",
        "s = [4, 8]\ns[0] = 2\nr = cute.make_layout(s)",
        "s = [4, 8]\ns.append(2)\nr = cute.make_layout(s)",
        "int n = 2; switch (k) { case 1: n = 4; break; }\nauto r = make_layout(n);",
        "m = 1\nmatch n:\n  case 4:\n    m = 8\n  case _:\n    m = 2\nr = cute.make_layout(m)",
    ],
)
def test_what_is_not_followed_gives_no_stale_answer(source):
    for read in (lx.algebra, lx.parse):
        with pytest.raises(lx.LayoutError):
            read(source)


def test_an_atom_is_not_counted_with_other_elements():
    with pytest.raises(lx.LayoutError, match="32-bit elements"):
        lx.bank_conflicts(COPY.format("UniversalCopy<uint128_t>"), ROWS, element_bytes=2)

"""Which definition a use of a template gets. Each size is the one that g++ gives."""

import pytest

import layout_explorer as lx

DEFINITIONS = """
struct Row {};
struct Column {};
template <int N> struct Full { static constexpr int k = N; };
template <> struct Full<4> { static constexpr int k = 3; };
template <int N> struct Declared;
template <> struct Declared<2 * 8> { static constexpr int k = 5; };
template <class T, int N = 2> struct Part { static constexpr int k = 6; };
template <int N> struct Part<float, N> { static constexpr int k = 7 * N; };
template <class T> struct Part<T, 8> { static constexpr int k = 9; };
template <> struct Part<int32_t, 2> { static constexpr int k = 10; };
template <class A, class B> struct Twice { static constexpr int k = 11; };
template <class A> struct Twice<A, A> { static constexpr int k = 12; };
template <> struct Twice<Row, Row> { static constexpr int k = 13; };
template <int N> struct Power { static constexpr int k = 2 * Power<N - 1>::k; };
template <> struct Power<0> { static constexpr int k = 1; };
template <class T> struct Within { static constexpr int k = 15; };
template <class M> struct Within<Shape<M, _2>> { static constexpr int k = 16; };
template <int N> constexpr int kVariable = 17;
template <> constexpr int kVariable<4> = 18;
namespace a { struct Tag {}; template <int N> struct Inner { static constexpr int k = 19; }; }
namespace b { struct Tag {}; }
template <> struct a::Inner<4> { static constexpr int k = 22; };
template <int N> struct Outer { struct Member {}; };
template <> struct Part<std::int16_t, 2> : Full<23> {};
template <int N> struct Perhaps { static constexpr int k = 24; };
#if WIDE
template <> struct Perhaps<4> { static constexpr int k = 25; };
#endif
"""
SIZES = {
    "Full<4>::k": 3,
    "Full<20>::k": 20,
    "Declared<16>::k": 5,
    "Part<double>::k": 6,
    "Part<float>::k": 14,
    "Part<float, 3>::k": 21,
    "Part<double, 8>::k": 9,
    "Part<int>::k": 10,
    "Twice<Row, Column>::k": 11,
    "Twice<Column, Column>::k": 12,
    "Twice<Row, Row>::k": 13,
    "Twice<Full<1>, Full<2>>::k": 11,
    "Twice<Full<1>, Full<1>>::k": 12,
    "Power<5>::k": 32,
    "a::Inner<4>::k": 22,
    "Part<int16_t>::k": 23,
    "Twice<a::Tag, b::Tag>::k": 11,
    "Twice<Part<int, 3>, Part<int32_t, 3>>::k": 12,
    "Twice<Outer<1>::Member, Outer<2>::Member>::k": 11,
    "Twice<Outer<1>::Member, Outer<1>::Member>::k": 12,
    "(is_same_v<Row, Column> ? 2 : 3)": 3,
    "(is_same_v<Row, Row> ? 2 : 3)": 2,
}


def layout_of(size, definitions=DEFINITIONS):
    return lx.algebra(f"{definitions}using L = Layout<Int<{size}>>;", name="L").layout


@pytest.mark.parametrize("size", SIZES)
def test_a_use_gets_the_most_special_definition(size):
    assert layout_of(size).shape == (SIZES[size],)


@pytest.mark.parametrize(
    ("size", "reason"),
    [
        ("Declared<8>::k", "is not defined for these arguments"),
        ("Part<float, 8>::k", "Which specialisation"),
        ("Within<Shape<_4, _2>>::k", "Which specialisation"),
        ("Full<kOpen>::k", "kOpen has no value"),
        ("Perhaps<4>::k", "WIDE has no value"),
        ("Twice<Outer<kOpen>, Outer<1>>::k", "kOpen has no value"),
        ("kVariable<4>", "is a variable template"),
        ("Power<50>::k", "followed 8 deep"),
    ],
)
def test_the_primary_template_is_never_a_guess(size, reason):
    with pytest.raises(lx.LayoutError, match=reason):
        layout_of(size)


def test_a_default_that_names_its_own_template_ends():
    endless = "template <int N = A<>::k> struct A { static constexpr int k = N; };\n"
    with pytest.raises(lx.LayoutError, match="followed 8 deep"):
        layout_of("A<>::k", endless + "template <> struct A<1> { static constexpr int k = 2; };\n")


def test_a_launch_of_a_specialised_kernel_is_not_read_as_the_primary():
    source = """
    template <int N> __global__ void kernel() { auto general = Layout<Int<N>>{}; }
    template <> __global__ void kernel<4>() { auto special = Layout<_2>{}; }
    void host() { kernel<4><<<1, 32>>>(); }
    """
    layouts = lx.parse_all(source)
    assert ([*layouts], [*layouts.unsupported]) == (["special"], ["general"])

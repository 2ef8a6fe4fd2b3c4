import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.core.formulas.formula import Formula
from layout_explorer.core.formulas.recover import recover_formula

# Each tree is (text, a plain Python function of i and j), so the oracle shares no code with us.
OPERATORS = {
    "({} + {})": lambda a, b: a() + b(),
    "({} - {})": lambda a, b: a() - b(),
    "({} * {})": lambda a, b: a() * b(),
    "({} // {})": lambda a, b: a() // b(),
    "({} % {})": lambda a, b: a() % b(),
    "({} ^ {})": lambda a, b: a() ^ b(),
    "({} & ~{})": lambda a, b: a() & ~int(b()),
    "({} | -{})": lambda a, b: a() | -b(),
    "({} << {} % 40)": lambda a, b: a() << b() % 40,
    "({} >> {})": lambda a, b: a() >> b(),
    "(0 < {} <= {})": lambda a, b: 0 < a() <= b(),
    "({} and {})": lambda a, b: a() and b(),
    "({} or {})": lambda a, b: a() or b(),
    "({} if {} else 7)": lambda a, b: a() if b() else 7,
    "min({}, abs({}))": lambda a, b: min(a(), abs(b())),
}
leaves = st.sampled_from([("i", lambda i, j: i), ("j", lambda i, j: j)]) | st.sampled_from(
    [0, 1, 2, 3, 8, -3, 2**31, 2**62]
).map(lambda n: (f"({n})", lambda i, j: n))


def combine(parts):
    form, (left, f), (right, g) = parts
    return form.format(left, right), lambda i, j: OPERATORS[form](lambda: f(i, j), lambda: g(i, j))


trees = st.recursive(
    leaves, lambda t: st.tuples(st.sampled_from(list(OPERATORS)), t, t).map(combine), max_leaves=5
)


@settings(max_examples=500)
@given(trees)
def test_formulas_mean_what_python_means(tree):
    text, function = tree
    formula, grid = Formula.parse(f"{text} % 1009", "ij"), {"i": np.c_[0:4], "j": np.r_[0:5]}
    try:
        expected = [[function(i, j) % 1009 for j in range(5)] for i in range(4)]
    except (ZeroDivisionError, ValueError):
        with pytest.raises(lx.LayoutError, match=r"by zero|negative amount"):
            formula(grid)
    else:
        assert np.broadcast_to(formula(grid), (4, 5)).tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T.Div(_i - 3, 2)", [-1, -1, 0, 0]),
        ("T.truncmod(_i - 3, 2)", [-1, 0, -1, 0]),
        ('T.Cast("int64", T.bitwise_xor(_i, T.int64(1)))', [1, 0, 3, 2]),
        ("T.if_then_else(_i < 2, T.shift_left(_i, 2), T.max(_i, 3))", [0, 4, 3, 3]),
        ("lambda row: row ** 2", [0, 1, 4, 9]),
        ("3\u00a0−\n i", [3, 2, 1, 0]),
    ],
)
def test_other_spellings(text, expected):
    assert Formula.parse(text, "i")({"i": np.arange(4)}).tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i / 2", "Use //"),
        ("i * 1.5", "'1.5' is not allowed"),
        ("__import__('os').getcwd()", "not allowed"),
        ("i.real", "not allowed"),
        ("k", "variables here are i and j"),
        ("rep", "two or more replicas"),
        ("i +", "Cannot read"),
        ("", "empty"),
        ("8 // (i - 1)", "divides by zero at i = 1, j = 0"),
        ("9 ** 9 ** 9", "past 256 bits"),
        ("1 << 40", "limited to"),
        ("-" * 5000 + "i", "deep"),
        ("i" + "+i" * 9000, "deep"),
        ("i" * 30_000, "limit is 20,000"),
        ("0x" + "f" * 9000 + "/2", "Use //"),
        ("i\0", "Cannot read"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.Fragment((4, 4), forward_thread_fn=text)


@pytest.mark.parametrize(
    ("function", "shape", "text"),
    [
        (lambda i, j: i % 8 * 4 + j // 2, (16, 8), "i % 8 * 4 + j // 2"),
        (lambda i, j: 7 - j, (2, 8), "7 - j"),
        (lambda i, j: (i * 5 + j) % 7, (7, 5), "(i * 5 + j) % 7"),
        (lambda i, j: i * 64 + (j ^ i % 8 * 8), (16, 64), "i * 64 + (j ^ i % 8 * 8)"),
        (lambda i, j: i * j, (4, 4), "None"),
    ],
)
def test_recovered_formulas(function, shape, text):
    table = np.array([function(*p) for p in itertools.product(*map(range, shape))]).reshape(shape)
    assert str(recover_formula(table, "ij")) == text

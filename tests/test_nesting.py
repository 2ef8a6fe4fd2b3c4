import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.core import limits
from layout_explorer.core.nesting import json_depth, python_depth
from tests.website import deep

FORMS = (
    *("{} + {}", "{} * {}", "{} ** {}", "{} << {}", "{} | {}", "{} ^ {}", "{} < {}", "{} and {}"),
    *("-{}", "~{}", "({})", "({}, {})", "f({}, k={})", "a[{}:{}, 0]", "({}).b", "{} or not {}"),
    *("{} if a else {}", "(lambda i, j: {})", "[{} for i in ({})]"),
)
CHAINS = ("sum", "signs", "nots", "powers", "conditions", "lambdas", "dots", "calls", "lists")
EXPRESSIONS = st.recursive(
    st.sampled_from(["i", "(2)", "a.b", "f()"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=60,
)


def real_depth(node):
    inner = max(map(real_depth, ast.iter_child_nodes(node)), default=0)
    return inner + isinstance(node, ast.expr | ast.If)


@given(EXPRESSIONS)
def test_the_bound_is_never_below_pythons_own_tree(text):
    assert python_depth(text) >= real_depth(ast.parse(text))


@pytest.mark.parametrize(
    "text",
    [
        *(text for name, text in deep.expressions(60).items() if name in CHAINS),
        deep.programs(60)["elifs"],
        "*".join(["-" + "*".join("i" * 8)] * 8),
        "i" + " \\\n + i" * 60,
        "(i" + " # so\n + i" * 60 + ")",
    ],
    ids=lambda text: text[:20],
)
def test_no_chain_hides_from_the_bound(text):
    assert python_depth(text) >= real_depth(ast.parse(text)) >= 60


def test_a_browser_refuses_what_is_deep_and_not_what_is_long(monkeypatch):
    monkeypatch.setattr(limits, "IN_BROWSER", True)
    long = " + ".join(["i // 1 % 1 * 1 * 1 * 1"] * 110)
    assert lx.Fragment(4, f"{long} + i, 0").owners(3) == [(3, 0)]
    with pytest.raises(lx.LayoutError, match="too deep for a browser"):
        lx.Fragment(4, "not " * 1000 + "i, 0")


@given(st.recursive(st.text('[]{}"\\a'), st.lists, max_leaves=20))
def test_brackets_in_json_strings_are_not_counted(value):
    def depth(item):
        return 1 + max(map(depth, item), default=0) if isinstance(item, list) else 0

    assert json_depth(json.dumps(value)) == depth(value)

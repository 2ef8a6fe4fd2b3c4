"""Find the rule for an opcode."""

from functools import cache

from layout_explorer.kernels.front_ends.ptx.arithmetic import bits, comparisons, integers, reals
from layout_explorer.kernels.front_ends.ptx.arithmetic.conversions import conversion
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import (
    Form,
    Maker,
    NotModelledError,
    Rule,
)

_OF_ANY_TYPE: dict[str, Maker] = {**bits.RULES, **comparisons.RULES, "cvt": conversion}


@cache
def rule_for(opcode: str, operands: int) -> Rule:
    """`operands` counts each of a pair of results."""
    form = Form(opcode, operands)
    try:
        maker = (
            _OF_ANY_TYPE.get(form.stem) or (reals if form.is_real else integers).RULES[form.stem]
        )
        rule = maker(form)
    except (KeyError, ValueError):  # no such stem, or not with these types
        raise NotModelledError from None
    form.check_all_read()
    if sum(type != "carry" for type in (*rule.results, *rule.sources)) != operands:
        raise NotModelledError
    return rule

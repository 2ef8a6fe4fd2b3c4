"""Inspect live kernels, and give Triton what we offer. It prints what it saw, as JSON."""

import json

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import layout_explorer as lx
from tests.helpers import listed_lines
from tests.kernels import cases
from tests.kernels.example import compiled_example


@gluon.jit
def _assert_no_conflict(out, B: gl.constexpr, HELD: gl.constexpr, SHARED: gl.constexpr):
    tile = gl.allocate_shared_memory(out.dtype.element_ty, [B, B], SHARED)
    gl.static_assert(gl.bank_conflicts(tile.load(HELD).type, tile.type) == 0)


def gluon_sees_a_conflict(pointer, side, held, shared):
    try:
        cases.compiled(cases.Case(_assert_no_conflict, (pointer, side, held, shared)))
    except CompileTimeAssertionFailure:
        return True
    return False


def worst_ways(report):
    return max(row.result.ways for row in report.rows if row.kind.startswith("shared"))


def repaired(name):
    """Before and after the offered swizzle: our worst conflict, and whether Gluon sees one."""
    case = cases.CASES[name]
    pointer, _, side, stored, loaded, shared = case.values
    before = lx.inspect_kernel(cases.compiled(case))
    worst = next(row for row in before.rows if row.kind.startswith("shared"))
    offered = eval(worst.detail().spellings["Gluon"], {"gl": gl})  # noqa: S307 - we wrote it
    after = lx.inspect_kernel(cases.compiled(case._replace(values=(*case.values[:-1], offered))))
    return [
        [
            worst_ways(report),
            any(gluon_sees_a_conflict(pointer, side, held, layout) for held in (stored, loaded)),
        ]
        for report, layout in ((before, shared), (after, offered))
    ]


if __name__ == "__main__":
    example = compiled_example()
    report = lx.inspect_kernel(example)
    seen = {
        "example": example.asm["ttgir"],
        "worst line": listed_lines(report)[report.rows[0].line],
        "repaired": {name: repaired(name) for name in ("staged, conflict", "staged, operand A")},
    }
    print(json.dumps(seen))

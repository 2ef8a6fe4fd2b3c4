"""Texts that nest deep, for each box that reads one."""

from layout_explorer.panels import states
from layout_explorer.panels.states import ExplorerState, Source, with_value


def expressions(n):
    return {
        "sum": "+".join("i" * n),
        "sum of products": "+".join(["i*2"] * n),
        "signs": "-" * n + "i",
        "nots": "not " * n + "i",
        "powers": "**".join("1" * n),
        "conditions": "i if i else " * n + "i",
        "lambdas": "lambda i, j: " * n + "i",
        "dots": "i" + ".a" * n,
        "calls": "i" + "()" * n,
        "subscripts": "i" + "[0]" * n,
        "brackets": "(" * n + "i" + ")" * n,
        "lists": "[" * n + "0" + "]" * n,
        "nested calls": "abs(" * n + "i" + ")" * n,
        "nested sums": "(" * n + "i" + "+1)" * n,
        "nested format": "f'{" * n + "i" + "}'" * n,
        "unclosed": "(" * n,
        "repeats": "T.Fragment((2, 2), lambda i, j: (i, j))" + ".repeat([1, 1])" * n,
        "compositions": " o ".join(["(2,2):(1,2)"] * n),
        "coalescing": "coalesce(" * n + "4:1" + ")" * n,
        "modes": "(" * n + "2" + ")" * n + ":" + "(" * n + "1" + ")" * n,
        "slices": "#ttg.slice<{dim = 0, parent = " * n + "#b" + "}>" * n,
    }


def programs(n):
    loop = "for i in T.Parallel(16):\n"
    names = "".join(f"a{k + 1} = coalesce(a{k})\n" for k in range(n))
    wrapped = "".join(f"a{k + 1} = make_layout(a{k})\n" for k in range(n))
    sums = "".join(f"    a{k + 1} = a{k} + 1\n" for k in range(n))
    regions = "scf.if %c {\n" * n + "}\n" * n
    values = "".join(f"%v{k + 1} = arith.addi %v{k}, %v{k} : i32\n" for k in range(n))
    start = "module {\ntt.func public @f(%c: i1, %v0: i32, %p: !tt.ptr<f32>) {\n"
    load = f"%q = tt.addptr %p, %v{n} : !tt.ptr<f32>, i32\n%x = tt.load %q : !tt.ptr<f32>\n"
    return {
        "elifs": loop + "    if i:\n        pass\n" + "    elif i:\n        A[i, i] = 0\n" * n,
        "blocks": loop + "".join(" " * k + "if i:\n" for k in range(1, n)) + " " * n + "A[i,i]=0",
        "variables": f"{loop}    a0 = i\n{sums}    A[a{n} % 16, i] = 0",
        "names": f"a0 = 4:1\n{names}a{n}",
        "wrapped names": f"a0 = 4:1\n{wrapped}a{n}",
        "regions": f"{start}{regions}tt.return\n}}\n}}",
        "values": f"{start}{values}{load}tt.return\n}}\n}}",
    }


def views(n):
    """Each of them where it is parsed furthest, by a title."""

    def view(panel, **boxes):
        state = ExplorerState(panel)
        for key, value in boxes.items():
            state = with_value(state, f"panels.{panel}.{key}", value)
        return state

    for name, text in expressions(n).items():
        call = f"T.Fragment((2, 2), lambda i, j: ({text}, j))"
        yield f"{name} as a formula", view("fragment", own_formulas=True, thread_formula=text)
        yield f"{name} pasted", view("fragment", paste=Source(text, shape="2x2"))
        yield f"{name} in a call", view("fragment", paste=Source(call))
        yield f"{name} in a loop", view("loops", source=f"for i in T.Parallel(4): A[i, {text}] = 0")
        yield f"{name} as algebra", view("algebra", expression=text)
        yield f"{name} as a mesh", view("meshes", before_mesh=text)
    for name, text in programs(n).items():
        yield f"{name} pasted", view("fragment", paste=states.Source(text))
        yield f"{name} as a loop", view("loops", source=text)
        yield f"{name} as algebra", view("algebra", expression=text)
        yield f"{name} as a dump", view("kernel", dump=text)

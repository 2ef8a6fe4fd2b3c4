import textwrap

import layout_explorer as lx
from layout_explorer.output.figures import can_draw

PICTURE = "svg" if can_draw() else "html"  # the tests run on WebAssembly too


def mma():
    return lx.Fragment((16, 8), lambda i, j: (i % 8 * 4 + j // 2, i // 8 * 2 + j % 2))


def broken():
    return lx.Fragment((16, 8), "i % 8 * 4 + j // 2, j % 2")


def replicated():
    return lx.Fragment((8,), forward_thread_fn="rep * 8 + i", replicate=16)


def codes(result):
    return [finding.code for finding in result.findings]


def finding(result, code):
    (only,) = [found for found in result.findings if found.code == code]
    return only


def each_line(prefix):
    return lambda text: textwrap.indent(text, prefix)


def listed_lines(report):
    return report.trace.sources[report.listed_file]

"""Compile each of `tests/cute_tiled_cases.py` with CuTe's headers, and record what comes of it."""

import json
import lzma
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.cute_tiled_cases import RECORDING, cases
from tests.oracles.test_cute_headers import compiler

HEADER = """
#include <cute/tensor.hpp>
#include <cute/atom/mma_atom.hpp>
#include <cute/atom/copy_atom.hpp>
using namespace cute;
alignas(1024) static char memory[1 << 22];
template <class T> void show(T const& result) {
  for_each(product_each(wrap(shape(result))), [](auto size) { printf("%d ", int(size)); });
  printf("\\n");
  for (int i = 0; i < size(result); ++i) {
    if constexpr (is_layout<T>::value) printf("%d ", int(result(i)));
    else if constexpr (is_rmem<T>::value) printf("%d ", int(result.layout()(i)));
    else printf("%d ", int(((char*)&result(i) - memory) / sizeof(result(i))));
  }
}
"""


def answer(folder, number, source):
    """A host cannot run the copy, so that is only compiled."""
    body = re.sub(r"^copy\(", "if (count > 1) copy(", source, flags=re.M)
    code = folder / f"{number}.cpp"
    code.write_text(f'#include "all.hpp"\nint main(int count, char**) {{\n{body}\nshow(result); }}')
    program = code.with_suffix("")
    built = subprocess.run([*compiler(), code, "-o", program], capture_output=True, text=True)
    if built.returncode:
        failed = re.search("error: (?:static assertion failed: )?(.*)", built.stderr)
        return {"source": source, "refusal": failed[1]}
    sizes, offsets = ([*map(int, x.split())] for x in subprocess.check_output(program).splitlines())
    return {"source": source, "sizes": sizes, "offsets": offsets}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        header = Path(name, "all.hpp")
        header.write_text(HEADER)
        subprocess.run([*compiler(), header], check=True)
        sources = cases()
        answers = list(pool.map(partial(answer, Path(name)), range(len(sources)), sources))
    with lzma.open(RECORDING, "wt") as file:
        file.writelines(json.dumps(each) + "\n" for each in answers)

"""pytest, for Pyodide to run: node website/pyodide/python.mjs tests/website/on_wasm.py [TESTS]"""

import os
import sys

# What may differ there: integers have 32 bits, the stack is small, and the host is a browser.
TESTS = (
    "docs/getting-started.md",
    *(f"tests/test_{name}.py" for name in ("formula", "coalescing", "tma", "trace")),
    *(f"tests/test_{name}.py" for name in ("tensor_memory", "nesting")),
    "tests/launches/test_classics.py",
    "tests/launches/test_ptx.py",
)
PACKAGES = "/project/build/site-work/for-tests"  # the checkout comes first
OPTIONS = ("--capture=sys", "-pno:faulthandler", "-pno:cacheprovider", "--quiet")

if __name__ == "__main__":
    sys.path.append(PACKAGES)
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = "/tmp/hypothesis"
    import pytest

    sys.exit(pytest.main([*OPTIONS, "-m", "not native", *(sys.argv[1:] or TESTS)]))

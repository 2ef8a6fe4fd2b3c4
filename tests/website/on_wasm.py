"""pytest, for Pyodide to run: node website/pyodide/python.mjs tests/website/on_wasm.py [OPTIONS]"""

import os
import sys

# These modules import what a browser lacks: matplotlib, a Jupyter kernel, Triton or a browser.
LEFT_OUT = (
    "tests/browser",
    "tests/website",
    "tests/test_project.py",
    "tests/test_save.py",
    "tests/test_triton_oracle.py",
    "docs/figures.md",
    "docs/notebook_outputs.py",
    "docs/screenshots.py",
    *(f"layout_explorer/render/{name}.py" for name in ("figure", "figure_grid", "png", "sheet")),
)
PACKAGES = "/project/build/site-work/for-tests"  # the checkout comes first
OPTIONS = ("--capture=sys", "-pno:faulthandler", "-pno:cacheprovider")

if __name__ == "__main__":
    sys.path.append(PACKAGES)
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = "/tmp/hypothesis"
    import pytest

    ignored = [f"--ignore={path}" for path in LEFT_OUT]
    sys.exit(pytest.main([*OPTIONS, *ignored, "-m", "not native", *sys.argv[1:]]))

"""These run real compilers, which are built for Linux. In CI a missing one is an error."""

import os
from importlib.util import find_spec

collect_ignore_glob = [
    f"test_{compiler}*.py"
    for compiler in ("cuda", "tilelang", "triton")
    if find_spec(compiler) is None and not os.environ.get("CI")
]

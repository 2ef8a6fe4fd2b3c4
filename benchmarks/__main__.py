"""Run the benchmarks named on the command line, or all of them."""

import sys
from importlib import import_module

ALL = (
    "engine",
    "live",
    "opening",
    "figures",
    "dumps",
    "banks",
    "algebra",
    "kernels",
    "launches",
    "captures",
    "tilelang_kernels",
    "stress",
    "site",
)

for name in sys.argv[1:] or ALL:
    print(f"{name}:")
    for line in import_module(f"benchmarks.{name}").run():
        print(f"  {line}", flush=True)

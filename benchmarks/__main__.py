"""python -m benchmarks [NAME...] [--data DIR] prints the tables of docs/performance.md.

A benchmark is a module in accuracy/, trials/ or speed/ with `run(data) -> list[Table]`.
"""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

import benchmarks
from benchmarks.common import machine, markdown

modules = pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")
names = [m.name.removeprefix("benchmarks.") for m in modules if m.name.count(".") == 2]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(names)}")
parser.add_argument("--data", type=Path, metavar="DIR", help="folder with tables/, sysid/, tsplib/")
arguments = parser.parse_args()
print(machine())
for name in arguments.names or names:
    for table in import_module(f"benchmarks.{name}").run(arguments.data):
        print(f"\n{markdown(table)}", flush=True)

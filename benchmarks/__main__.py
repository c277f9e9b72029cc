"""Run the benchmarks and print a Markdown table: `python -m benchmarks [ROW...]`."""

import argparse
import os
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import ROWS, Bench


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure tokentax against its targets.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default, all")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each command (default: 3)")
    parser.add_argument("--corpus", type=Path, help="the folder of public traces, for the rows `real` and `retail`")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in ROWS]:
        parser.error(f"no row is called {unknown[0]}; choose from {', '.join(ROWS)}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| row | work | target | measured | result |\n|---|---|---|---|---|", flush=True)
    for name in args.rows or ROWS:
        with TemporaryDirectory(prefix="tokentax-bench-") as scratch:
            bench = Bench(Path(scratch), args.repeats, args.corpus and args.corpus.resolve())
            for work, target, measured, verdict in ROWS[name](bench):
                print(f"| `{name}` | {work} | {target} | {measured} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()

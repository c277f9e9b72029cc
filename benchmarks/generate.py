"""Write a synthetic workload: `python -m benchmarks.generate KIND DIR [SIZE]`.

Source code in them comes from Python's standard library, so a seed gives the same bytes only on one version of Python.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.workloads import claude, request_log, support
from benchmarks.workloads.material import Material
from benchmarks.workloads.totals import Totals


class Kind(NamedTuple):
    write: Callable[[Path, int, Material], Totals]
    default_size: int
    unit: str


KINDS = {
    "claude": Kind(claude.write_sessions, 400, "megabytes"),
    "small": Kind(support.write_runs, 100_000, "calls"),
    "long": Kind(claude.write_long_run, 10_000, "calls"),
    "requests": Kind(request_log.write_log, 2000, "megabytes"),
}


def generate(kind: str, folder: Path, size: int, seed: int = 0) -> Totals:
    folder.mkdir(parents=True, exist_ok=True)
    return KINDS[kind].write(folder, size, Material(seed))


def main() -> None:
    sizes = ", ".join(f"{name}: {kind.default_size} {kind.unit}" for name, kind in KINDS.items())
    parser = argparse.ArgumentParser(description="Write synthetic logs and print their totals.")
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("size", type=int, nargs="?", help=f"by default, {sizes}")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    totals = generate(args.kind, args.folder, args.size or KINDS[args.kind].default_size, args.seed)
    print(json.dumps(asdict(totals)))


if __name__ == "__main__":
    main()

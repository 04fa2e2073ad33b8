#!/usr/bin/env python3
"""Run trees, splay and cache on g1gc and on Rust's other ways of managing memory, in turn.

Prints the median of each figure and, with --g1gc, how many times better g1gc is than each rival.
Exits 1 when g1gc fails a run, or no rival confirms its checksum.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from comparison import (
    Case,
    UsageError,
    choose,
    chosen_cases,
    compare,
    executable,
    g1gc_command,
    heap_flags,
    new_parser,
    run_main,
)

WORKLOADS = ["trees", "splay", "cache"]
SYSTEMS = ["gen-immix", "sticky-immix", "gen-copy", "immix", "semi-space", "concurrent-immix"]
SYSTEMS += ["gc-arena", "gc-arena-full", "box", "rc"]
# MMTk's nursery is by default at least a quarter of the heap. A small one stays in the cache, and puts off full pauses.
SMALL_NURSERIES = {
    f"{plan}-{mib}m": [plan, "--mmtk", f"nursery=Fixed:{mib << 20}"] for plan in SYSTEMS[:2] for mib in (4, 32)
}
RIVALS = SMALL_NURSERIES | {system: [system] for system in SYSTEMS}
NOT_COLLECTORS = ["box", "rc"]


def build() -> str:
    """The path of the release binary, which Cargo builds if it is out of date."""
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    built = subprocess.run(
        [*command, "--manifest-path", Path(__file__).with_name("Cargo.toml")], stdout=subprocess.PIPE
    )
    if built.returncode:
        raise UsageError("the alternatives do not build")
    return next(str(path) for line in built.stdout.splitlines() if (path := json.loads(line).get("executable")))


def rival_command(args: argparse.Namespace, binary: str, rival: str, case: Case) -> list[str]:
    limits = ["--heap-mb", str(case.heap_mb), "--target-ms", str(args.target_ms)]
    return [binary, *RIVALS[rival], *case.words(args.seed), *limits, *(f"--mmtk={option}" for option in args.mmtk)]


def untouched_g1gc(args: argparse.Namespace, case: Case) -> list[str]:
    """No rival can touch its heap before the clock starts, so g1gc does not."""
    return g1gc_command(args, case, heap_flags(case, fixed=True, touched=False))


def main(args: argparse.Namespace) -> int:
    rivals, cases = choose("rival", [args.rivals], list(RIVALS), list(RIVALS)), chosen_cases(args, WORKLOADS)
    if any(case.threads != 1 for case in cases):
        raise UsageError("the rivals run on one thread only")
    binary = args.alternatives or build()
    commands = {rival: partial(rival_command, args, binary, rival) for rival in rivals}
    collectors = [rival for rival in rivals if rival not in NOT_COLLECTORS]
    groups = {"best collector": collectors, "best of all": rivals}
    return compare(args, cases, partial(untouched_g1gc, args), commands, groups)


if __name__ == "__main__":
    parser = new_parser(__doc__)
    add = parser.add_argument
    add("--rivals", default="all", help=f"all, which is the default, or some of {', '.join(RIVALS)}")
    add("--mmtk", action="append", default=[], metavar="NAME=VALUE", help="an option for MMTk; may be repeated")
    add("--alternatives", type=executable, metavar="PATH", help="the rivals' binary (default: build it with Cargo)")
    run_main(parser, main)

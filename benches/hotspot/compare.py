#!/usr/bin/env python3
"""Run the workloads on g1gc and on HotSpot in turn, with the same heap and pause target.

Prints the median of each figure and, with --g1gc, how many times better g1gc is than each peer.
Exits 1 when g1gc fails a run, or no peer confirms its checksum.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from comparison import Case, UsageError, choose, chosen_cases, compare, g1gc_command, heap_flags, new_parser, run_main

JDK_VERSION = "25"
PEERS = {
    "g1": "-XX:+UseG1GC",
    # G1 without the floors on young and mixed pauses that keep it from meeting a small target.
    "g1-tuned": "-XX:+UseG1GC -XX:+UnlockExperimentalVMOptions -XX:G1NewSizePercent=0 -XX:G1MixedGCCountTarget=64",
    "parallel": "-XX:+UseParallelGC",
    "serial": "-XX:+UseSerialGC",
    "zgc": "-XX:+UseZGC",
    "shenandoah": "-XX:+UseShenandoahGC",
    "shen-gen": "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational",
}
TAKE_A_TARGET = ["g1", "g1-tuned"]
# HotSpot at its best: huge pages and 8-byte headers, beside its 4-byte references.
JVM_FLAGS = ["-XX:+UseTransparentHugePages", "-XX:+UseCompactObjectHeaders"]


def find_jdk(given: str | None) -> Path:
    """The folder of java and javac, from the first of --jdk, JAVA_HOME and PATH that is set."""
    advice = f"give the folder of a JDK {JDK_VERSION} with --jdk or JAVA_HOME"
    if home := given or os.environ.get("JAVA_HOME"):
        source, named = "--jdk" if given else "JAVA_HOME", Path(home).expanduser()
        java = next(filter(None, map(shutil.which, [named / "bin" / "java", named / "java", named])), None)
    else:
        source, java = "PATH", shutil.which("java")
    if not java:
        raise UsageError(f"there is no java in {source}{f' ({home})' if home else ''}; {advice}")
    folder = Path(java).resolve().parent
    settings = subprocess.run([folder / "java", "-XshowSettings:properties", "-version"], capture_output=True).stderr
    if not (version := re.search(rb"java\.specification\.version = (\S+)", settings)):
        raise UsageError(f"{java}, from {source}, does not report its version; {advice}")
    if (number := version[1].decode()) != JDK_VERSION:
        raise UsageError(f"{java}, from {source}, is Java {number}; {advice}")
    if not shutil.which(folder / "javac"):
        raise UsageError(f"{folder}, from {source}, has no javac; {advice}")
    return folder


def heap(args: argparse.Namespace, case: Case) -> list[str]:
    return heap_flags(case, fixed=not args.cold, touched=not args.cold)


def peer_command(args: argparse.Namespace, java: list[str], peer: str, case: Case) -> list[str]:
    target = [f"-XX:MaxGCPauseMillis={args.target_ms:.0f}"] if peer in TAKE_A_TARGET else []
    work = [*case.words(args.seed), "--threads", str(case.threads), "--target-ms", str(args.target_ms)]
    return [*java, *PEERS[peer].split(), *heap(args, case), *target, "Workloads", *work]


def main(args: argparse.Namespace) -> int:
    peers = choose("peer", [args.peers], list(PEERS), [peer for peer in PEERS if peer != "g1-tuned"])
    if not args.target_ms.is_integer() and set(peers) & set(TAKE_A_TARGET):
        others = ",".join(peer for peer in PEERS if peer not in TAKE_A_TARGET)
        raise UsageError(f"HotSpot's G1 takes only whole milliseconds; for {args.target_ms} ms use --peers {others}")
    cases, jdk = chosen_cases(args), find_jdk(args.jdk)
    with tempfile.TemporaryDirectory() as classes:
        if subprocess.run([jdk / "javac", "-d", classes, Path(__file__).with_name("Workloads.java")]).returncode:
            raise UsageError("Workloads.java does not compile")
        java = [str(jdk / "java"), "-cp", classes, *JVM_FLAGS]
        commands = {peer: partial(peer_command, args, java, peer) for peer in peers}
        return compare(
            args, cases, lambda case: g1gc_command(args, case, heap(args, case)), commands, {"best peer": peers}
        )


if __name__ == "__main__":
    parser = new_parser(__doc__)
    parser.add_argument("--jdk", metavar="DIR", help=f"a JDK {JDK_VERSION} (default: JAVA_HOME, or else java on PATH)")
    parser.add_argument("--peers", default="g1", help=f"all, or some of {','.join(PEERS)} (default: g1)")
    parser.add_argument("--cold", action="store_true", help="leave out -Xms and AlwaysPreTouch")
    run_main(parser, main)

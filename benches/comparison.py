"""What the two comparisons share: the cases, running systems in turn, and the table of results."""

import argparse
import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

FIGURES = ["wall_s", "cpu_s", "stalls", "stall_total_ms", "stall_max_ms", "stalls_over_target", "mmu", "rss_mb"]
RATIOS = {"wall_s": "wall/g1gc", "cpu_s": "cpu/g1gc"}
# What only some collectors report about themselves.
OWN_MEDIANS = ["collections", "young_pauses", "mixed_pauses", "marking_cycles", "pause_p99_ms"]
OWN_WORST = ["full_pauses", "pause_max_ms"]
SHORTEST_STALL_MS = 0.5
TIMED_OUT = 124


class UsageError(Exception):
    """Something that the user must put right."""


@dataclass(frozen=True)
class Case:
    workload: str
    size: int
    ops: int
    heap_mb: int
    threads: int = 1

    def words(self, seed: int) -> list[str]:
        return [self.workload, "--size", str(self.size), "--ops", str(self.ops), "--seed", str(seed)]


@dataclass(frozen=True)
class Result:
    """One run, or the summary of several."""

    figures: dict[str, float]
    checksums: list[str]


@dataclass(frozen=True)
class Row:
    """A case, and each system's result on it: None if any of its runs failed."""

    case: Case
    systems: dict[str, Result | None]


Command = Callable[[Case], list[str]]


def positive(text: str) -> float:
    if "," in text:
        raise argparse.ArgumentTypeError(f"the comma in {text} is ambiguous: write 1.5 or 1500")
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above zero")
    return value


def count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return value


def executable(text: str) -> str:
    if not (path := shutil.which(os.path.expanduser(text))):
        raise argparse.ArgumentTypeError(f"there is no program at {text}")
    return path


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    add = parser.add_argument
    add("workloads", nargs="*", help="default: all")
    add("--g1gc", type=executable, metavar="PATH", help="the release binary; without it only the others run")
    add("--g1gc-flags", type=shlex.split, action="extend", default=[], metavar="FLAGS", help="more flags for g1gc")
    add("--target-ms", type=positive, default=200.0, metavar="MS", help="the pause target (default: 200)")
    add("--scale", type=positive, default=1.0, metavar="X", help="times the live data, the heap and the work")
    add("--longer", type=positive, default=1.0, metavar="X", help="times the work alone")
    add("--heap-scale", type=positive, default=1.0, metavar="X", help="times the heap alone")
    add("--runs", type=count, default=3, metavar="N", help="runs of each system on each workload (default: 3)")
    add("--seed", type=int, default=1, metavar="N")
    add("--timeout", type=count, default=600, metavar="S", help="seconds for one run (default: 600)")
    add("--cases", type=Path, default=Path(__file__).parent / "hotspot" / "cases.json", metavar="FILE")
    add("--out", type=Path, metavar="FILE", help="also write the results as JSON")
    return parser


def run_main(parser: argparse.ArgumentParser, main: Callable[[argparse.Namespace], int]) -> None:
    # argparse would take the dash in `--g1gc-flags -XX:+UseSerialGC` for the start of another option.
    given = iter(sys.argv[1:])
    args = parser.parse_intermixed_args([f"{w}={next(given, '')}" if w == "--g1gc-flags" else w for w in given])
    if args.g1gc_flags and not args.g1gc:
        parser.error("--g1gc-flags needs --g1gc")
    if args.out and (args.out.is_dir() or not os.access(args.out.parent, os.W_OK)):
        parser.error(f"cannot write {args.out}")
    try:
        sys.exit(main(args))
    except (UsageError, OSError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    except KeyboardInterrupt:
        sys.exit(130)


def choose(kind: str, given: Sequence[str], known: Sequence[str], everything: Sequence[str]) -> list[str]:
    """The names given, with or without commas, once each. No name, or `all`, stands for `everything`."""
    words = " ".join(given).replace(",", " ").lower().split() or ["all"]
    names = [name for word in words for name in (everything if word == "all" else [word])]
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"no {kind} is named {unknown[0]}; there are {', '.join(known)}")
    return list(dict.fromkeys(names))


def scaled(case: Case, args: argparse.Namespace) -> Case:
    size = case.size + math.log2(args.scale) if case.workload == "trees" else case.size * args.scale
    ops = case.ops * args.longer * (1 if case.workload == "phases" else args.scale)  # its rounds grow with its size
    heap_mb = case.heap_mb * args.scale * args.heap_scale
    return replace(case, size=max(1, round(size)), ops=max(1, round(ops)), heap_mb=max(1, round(heap_mb)))


def chosen_cases(args: argparse.Namespace, only: Sequence[str] | None = None) -> list[Case]:
    try:
        listed = [Case(**fields) for fields in json.loads(args.cases.read_bytes())]
        cases = {case.workload: scaled(case, args) for case in listed if only is None or case.workload in only}
    except (ValueError, TypeError) as error:
        raise UsageError(f"{args.cases} is not a list of cases: {error}") from error
    if not cases:
        raise UsageError(f"{args.cases} has no case that can be run")
    return [cases[name] for name in choose("workload", args.workloads, list(cases), list(cases))]


def heap_flags(case: Case, *, fixed: bool, touched: bool) -> list[str]:
    return [f"-Xmx{case.heap_mb}m"] + [f"-Xms{case.heap_mb}m"] * fixed + ["-XX:+AlwaysPreTouch"] * touched


def g1gc_command(args: argparse.Namespace, case: Case, heap: list[str]) -> list[str]:
    work = [*case.words(args.seed), "--threads", str(case.threads)]
    return [args.g1gc, "run", *work, "--json", *heap, f"-XX:MaxGCPauseMillis={args.target_ms}", *args.g1gc_flags]


def run(words: list[str], timeout_s: int) -> Result | None:
    """One run, or None when it failed, in which case standard error says why."""
    limited = ["timeout", "--foreground", "--kill-after=10", str(timeout_s), *words]
    with subprocess.Popen(limited, stdout=subprocess.PIPE, text=True, errors="replace") as child:
        lines = list(child.stdout or [])
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    problem = f"not done in {timeout_s} s" if child.returncode == TIMED_OUT else f"exit status {child.returncode}"
    if child.returncode == 0:
        try:
            printed = json.loads(lines[-1]) | {"rss_mb": usage.ru_maxrss / 1024}
            names = FIGURES + [name for name in OWN_MEDIANS + OWN_WORST if name in printed]
            return Result({name: float(printed[name]) for name in names}, [printed["checksum"]])
        except (LookupError, ValueError, TypeError) as error:
            problem = f"the last line is not a result ({error!r})"
    # The JVM reports its errors on standard output.
    print(*lines[-5:], f"{problem}: {shlex.join(words)}", sep="", file=sys.stderr)
    return None


def summary(runs: list[Result]) -> Result:
    def combined(name: str) -> float:
        values = [result.figures[name] for result in runs]
        return max(values) if name in OWN_WORST else statistics.median(values)

    checksums = {checksum for result in runs for checksum in result.checksums}
    return Result({name: combined(name) for name in runs[0].figures}, sorted(checksums))


def measure(case: Case, commands: Mapping[str, Command], args: argparse.Namespace) -> Row:
    """The systems take turns, so that a drift in the machine's speed hits all alike."""
    runs: dict[str, list[Result]] = {system: [] for system in commands}
    for _ in range(args.runs):
        for system in list(runs):
            if result := run(commands[system](case), args.timeout):
                runs[system].append(result)
            else:
                del runs[system]
    return Row(case, {system: summary(runs[system]) if system in runs else None for system in commands})


def ratio(theirs: Result, ours: Result | None, figure: str) -> float | None:
    """How many times better g1gc is; None if it did not run, or a run was too short for its clock."""
    if ours and ours.figures[figure] and theirs.figures[figure]:
        return theirs.figures[figure] / ours.figures[figure]
    return None


def cells(result: Result | None, ours: Result | None) -> str:
    if not result:
        return "    failed"
    columns = {title: ratio(result, ours, figure) for figure, title in RATIOS.items()}
    columns |= {name: result.figures[name] for name in FIGURES}
    shown = "".join(("-" if value is None else f"{value:.2f}").rjust(len(name) + 3) for name, value in columns.items())
    return shown + "".join(f" {name}={value:g}" for name, value in result.figures.items() if name not in FIGURES)


def ratio_lines(rows: Sequence[Row], label: str, group: Sequence[str]) -> list[str]:
    """The best of the group on each workload and figure, over g1gc."""
    finished = {
        row.case.workload: (theirs, ours)
        for row in rows
        if (ours := row.systems["g1gc"]) and (theirs := [result for name in group if (result := row.systems[name])])
    }
    lines = []
    for figure in RATIOS:
        ratios = {
            workload: value
            for workload, (theirs, ours) in finished.items()
            if (value := ratio(min(theirs, key=lambda result: result.figures[figure]), ours, figure))
        }
        parts = []
        if ratios:
            lowest, worst = min((value, workload) for workload, value in ratios.items())
            parts.append(f"geomean {statistics.geometric_mean(ratios.values()):.2f}, worst {lowest:.2f} ({worst})")
        if left_out := [row.case.workload for row in rows if row.case.workload not in ratios]:
            parts.append(f"leaves out {', '.join(left_out)}")
        lines.append(f"{label} / g1gc, {figure}: {'; '.join(parts)}")
    if finished:
        their_ms = sum(min(result.figures["stall_total_ms"] for result in theirs) for theirs, _ in finished.values())
        our_ms = sum(ours.figures["stall_total_ms"] for _, ours in finished.values())
        lines.append(f"{label} / g1gc, summed stall time: {their_ms / max(our_ms, SHORTEST_STALL_MS):.2f}")
    return lines


def faults(row: Row) -> list[str]:
    checksums = {system: result.checksums for system, result in row.systems.items() if result}
    found = []
    if "g1gc" in row.systems and "g1gc" not in checksums:
        found.append("g1gc failed")
    if not checksums.keys() - {"g1gc"}:
        found.append("no other system finished")
    if len({checksum for seen in checksums.values() for checksum in seen}) > 1:
        found.append(f"checksums differ: {checksums}")
    return [f"{row.case.workload}: {fault}" for fault in found]


def compare(
    args: argparse.Namespace,
    cases: Sequence[Case],
    g1gc: Command,
    others: Mapping[str, Command],
    groups: Mapping[str, Sequence[str]],
) -> int:
    """Measures, prints the table and the ratios to each system and each group's best, and returns the exit status."""
    commands = {"g1gc": g1gc, **others} if args.g1gc else others
    width = max(map(len, ["system", *commands])) + 1
    print(f"{'workload':9}{'system':{width}}" + "".join(f"   {name}" for name in [*RATIOS.values(), *FIGURES]))
    rows = []
    for case in cases:
        rows.append(row := measure(case, commands, args))
        for system, result in row.systems.items():
            print(f"{case.workload:9}{system:{width}}{cells(result, row.systems.get('g1gc'))}", flush=True)
        if args.out:
            saved = {"version": 1, "arguments": sys.argv[1:], "rows": [asdict(row) for row in rows]}
            args.out.write_text(json.dumps(saved, indent=1) + "\n")
    if args.g1gc:
        several = {label: group for label, group in groups.items() if len(group) > 1}
        for label, group in ({system: [system] for system in others} | several).items():
            print(*ratio_lines(rows, label, group), sep="\n")
    found = [fault for row in rows for fault in faults(row)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0

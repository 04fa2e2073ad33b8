//! A sweep picks up where it stopped, and never mixes two experiments.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::{calls, column, rows, sweep, with_program};

const GRID: &str = "--pause-ms 2,5 --runs 3";

#[test]
fn an_interrupted_sweep_writes_what_it_has_and_then_resumes() {
    for signal in ["INT", "TERM"] {
        let scratch = with_program(&format!("[ $call = 4 ] && kill -{signal} $PPID && sleep 600"));
        scratch.fails(&sweep(GRID), 1, "interrupted after 3 of 6 runs");
        let before = scratch.read("out/runs.csv");
        assert_eq!(before.lines().count(), 1 + 3);
        scratch.succeeds(&sweep(GRID));
        assert_eq!(calls(&scratch).len(), 7);
        assert!(scratch.read("out/runs.csv").starts_with(&before));
        assert_eq!(column(&rows(&scratch, "results.csv"), "runs"), ["3", "3"]);
    }
}

#[test]
fn a_sweep_under_nohup_outlives_its_terminal() {
    let scratch = with_program("kill -HUP $PPID");
    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_g1gc")).args(sweep(GRID).split(' ')).current_dir(scratch.path("."));
    assert!(nohup.output().unwrap().status.success());
    assert_eq!(calls(&scratch).len(), 6);
}

#[test]
fn a_sweep_killed_in_the_middle_of_a_line_resumes() {
    let scratch = with_program("[ $call = 4 ] && kill -KILL $PPID && exit");
    assert_eq!(scratch.command(&sweep(GRID)).output().unwrap().status.signal(), Some(9));
    let journal = scratch.read("out/journal.jsonl");
    scratch.write("out/journal.jsonl", &journal[..journal.len() - 20]);
    scratch.succeeds(&sweep(GRID));
    assert_eq!(calls(&scratch).len(), 4 + 4);
    assert_eq!(column(&rows(&scratch, "runs.csv"), "round"), ["1", "1", "2", "2", "3", "3"]);
}

#[test]
fn more_runs_extend_a_sweep_and_fewer_discard_nothing() {
    let scratch = with_program("");
    for (runs, made) in [(2, 2), (2, 2), (4, 4), (1, 4)] {
        scratch.succeeds(&sweep(&format!("--runs {runs}")));
        assert_eq!((calls(&scratch).len(), rows(&scratch, "runs.csv").len()), (made, made));
    }
}

#[test]
fn failed_runs_are_made_again_only_on_request() {
    let scratch = with_program("[ $call = 2 ] && exit 1");
    for (option, made, failed) in [("", 3, "1"), ("", 3, "1"), ("--retry-failed --timeout 900", 4, "0"), ("", 4, "0")] {
        scratch.succeeds(&sweep(&format!("--runs 3 {option}")));
        let row = &rows(&scratch, "results.csv")[0];
        assert_eq!((calls(&scratch).len(), &*row["runs"], &*row["failed"]), (made, "3", failed));
    }
}

#[test]
fn another_experiment_is_refused_and_the_results_stay() {
    let scratch = with_program("");
    scratch.succeeds(&sweep(GRID));
    let results = scratch.read("out/results.csv");
    scratch.fails(&sweep("--pause-ms 2,6"), 2, "other workloads, axes or flags");
    scratch.fails(&format!("{} extra", sweep(GRID)), 2, "another command");
    std::fs::remove_file(scratch.path("out/journal.jsonl")).unwrap();
    scratch.fails(&sweep(GRID), 2, "not this sweep's to overwrite");
    assert_eq!(scratch.read("out/results.csv"), results);
}

#[test]
fn a_rebuilt_program_is_another_experiment() {
    let scratch = with_program("");
    let build = |comment: &str| {
        // Written by a child, since a file that this process holds open cannot be run while other tests fork.
        let script = format!("printf '#!/bin/sh\\n. ./program # {comment}\\n' >runtime; chmod +x runtime");
        let mut shell = Command::new("sh");
        assert!(shell.args(["-c", &script]).current_dir(scratch.path(".")).status().unwrap().success());
    };
    build("first");
    scratch.succeeds("sweep --runs 1 --out out -- ./runtime");
    build("second");
    scratch.fails("sweep --runs 2 --out out -- ./runtime", 2, "another build");
}

#[test]
fn two_sweeps_cannot_share_a_folder() {
    let scratch = with_program(&format!("'{}' {} 2>second", env!("CARGO_BIN_EXE_g1gc"), sweep("--runs 1")));
    scratch.write("program", scratch.read("program").replace("call=", "unset G1GC_OPTIONS; call="));
    scratch.succeeds(&sweep("--runs 1"));
    assert!(scratch.read("second").contains("another sweep is running there"));
}

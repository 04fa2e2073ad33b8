//! A failed run is a row.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};

use crate::{column, rows, sweep, with_program};

#[test]
fn each_kind_of_failure_is_a_row_and_the_sweep_goes_on() {
    let scratch = with_program(
        r#"case $flags in
            *=1) echo 'out of memory, "really"' >&2; exit 3 ;;
            *=2) kill -KILL $$ ;;
            *=3) exit 0 ;;
            *=4) touch "$log.heap2" ;;
        esac"#,
    );
    scratch.succeeds(&sweep("--pause-ms 1,2,3,4,5 --runs 2"));
    let results = rows(&scratch, "results.csv");
    assert_eq!(column(&results, "failed"), ["2", "2", "2", "2", "0"]);
    assert_eq!(column(&results, "pause_max_ms"), ["", "", "", "", "8"]);
    let causes = [r#"exit status: 3: out of memory, "really""#, "SIGKILL", "no event log", "several heaps"];
    for (failure, cause) in column(&results, "failure").into_iter().zip(causes) {
        assert!(failure.contains(cause), "{failure}");
    }
    assert_eq!(rows(&scratch, "runs.csv").len(), 10);
}

#[test]
fn a_run_that_times_out_is_killed_with_its_children() {
    let scratch = with_program("exec 3>pipe; sleep 600 & wait");
    assert!(Command::new("mkfifo").arg(scratch.path("pipe")).status().unwrap().success());
    let mut command = scratch.command(&sweep("--timeout 2 --runs 1"));
    let sweep = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The pipe ends only when the script and its child are both gone.
    File::open(scratch.path("pipe")).unwrap().read_to_end(&mut Vec::new()).unwrap();
    sweep.wait_with_output().unwrap();
    assert_eq!(column(&rows(&scratch, "runs.csv"), "failure"), ["timed out after 2 s"]);
}

#[test]
fn a_sweep_with_only_failures_fails_but_still_writes_them() {
    let scratch = with_program("exit 1");
    scratch.fails(&sweep("--runs 2"), 1, "every run failed");
    assert_eq!(column(&rows(&scratch, "results.csv"), "failed"), ["2"]);
}

#[test]
fn text_does_not_become_a_spreadsheet_formula() {
    let scratch = with_program("");
    scratch.succeeds(&sweep("--vary AlwaysPreTouch=+,- --runs 1"));
    assert_eq!(column(&rows(&scratch, "results.csv"), "AlwaysPreTouch"), ["'+", "'-"]);
}

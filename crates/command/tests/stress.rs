//! `g1gc stress`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

fn stress(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_g1gc"));
    command.arg("stress").args(arguments.split(' ')).env_remove("G1GC_OPTIONS");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn texts(output: &Output) -> (String, String) {
    (String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn flags_replace_the_choices_of_the_seed() {
    let output = stress("--seconds 0 --seed 5 --threads 2 -Xmx5m -XX:+UseSerialGC").output().unwrap();
    let (printed, errors) = texts(&output);
    assert!(output.status.success(), "{errors}");
    assert_eq!(printed.matches("-Xmx").count(), 1, "{printed}");
    for expected in ["seed 5, threads 2", "1  round: Serial", "1  round: threads 2", "no failure; rounds: 1"] {
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
fn a_bad_flag_is_refused_before_any_round() {
    let output = stress("-Xmx1k").output().unwrap();
    let (printed, errors) = texts(&output);
    assert_eq!((output.status.code(), printed.as_str()), (Some(2), ""));
    assert!(errors.contains("-Xmx"), "{errors}");
}

#[test]
fn a_round_that_crashes_is_reported_with_its_replay() {
    let mut parent = stress("--seconds 600 --seed 7 --repeat -Xmx8m -Xlog:gc").spawn().unwrap();
    // Only the round's own process writes the log, so it has started by the second line.
    let mut lines = BufReader::new(parent.stdout.take().unwrap()).lines();
    while lines.nth(1).is_some() {
        let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", parent.id())).unwrap_or_default();
        children.split_whitespace().for_each(|child| _ = kill(Pid::from_raw(child.parse().unwrap()), Signal::SIGKILL));
    }
    let output = parent.wait_with_output().unwrap();
    let (_, errors) = texts(&output);
    assert_eq!(output.status.code(), Some(1));
    let (_, replay) = errors.split_once("replay it with: ").expect(&errors);
    assert_eq!(shlex::split(replay).unwrap(), ["g1gc", "stress", "--seed", "7", "-Xmx8m", "-Xlog:gc", "--repeat"]);
}

//! `g1gc stat`, against a live `g1gc run`.

#[path = "../report/support.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod support;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use support::Scratch;

/// A process that is killed when this is dropped.
struct Running(Child, Lines<BufReader<ChildStdout>>);

impl Running {
    /// Returns once it has printed a line.
    fn start(line: &str) -> Running {
        let mut child = Scratch::new().command(line).current_dir("/").stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut running = Running(child, lines);
        running.1.next().unwrap().unwrap();
        running
    }

    /// A workload that does not end, from its first pause on.
    fn workload(flags: &str) -> Running {
        let mut running = Running::start(&format!("run ring --size 100 --ops 999999999999 -Xmx16m -Xlog:gc {flags}"));
        running.1.find(|line| line.as_ref().unwrap().contains("Pause Young")).unwrap().unwrap();
        running
    }

    fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn rows(output: &str) -> Vec<HashMap<&str, &str>> {
    let header = || output.lines().next().unwrap().split_whitespace();
    output.lines().skip(1).map(|row| header().zip(row.split_whitespace()).collect()).collect()
}

#[test]
fn every_view_shows_a_running_workload() {
    let (run, scratch) = (Running::workload("-XX:MaxTenuringThreshold=9"), Scratch::new());
    for view in ["gc", "gcutil", "gccause", "gccapacity", "gcnew", "gcnewcapacity", "gcold", "gcoldcapacity"] {
        let output = scratch.succeeds(&format!("stat -{view} {}", run.pid()));
        let [row] = &rows(&output)[..] else { panic!("{output}") };
        assert!(row["YGC"].parse::<u64>().unwrap() > 0, "{output}");
        for (column, expected) in [("MTT", "9"), ("OGCMX", "16384.0"), ("M", "-"), ("MC", "-"), ("FGC", "0")] {
            assert!(row.get(column).is_none_or(|&found| found == expected), "{output}");
        }
    }
}

#[test]
fn rows_repeat_with_time_stamps_and_headers_and_counts_never_fall() {
    let run = Running::workload("");
    let output = Scratch::new().succeeds(&format!("stat -gcutil -t -h 2 {} 5ms 5", run.pid()));
    let (headers, rows): (Vec<_>, Vec<_>) = rows(&output).into_iter().partition(|row| row["YGC"] == "YGC");
    assert_eq!((headers.len(), rows.len()), (2, 5), "{output}");
    let column = |name| rows.iter().map(move |row| row[name].parse::<f64>().unwrap());
    assert!(["Timestamp", "YGC", "GCT"].into_iter().all(|name| column(name).is_sorted()), "{output}");
    assert!(column("E").all(|percent| (0.0..=100.0).contains(&percent)), "{output}");
}

#[test]
fn watching_ends_when_the_process_is_killed_and_nothing_is_left_to_read() {
    let run = Running::workload("");
    let (pid, mut watch) = (run.pid(), Running::start(&format!("stat -gcutil {} 5ms", run.pid())));
    drop(run);
    assert!(watch.1.by_ref().count() > 0 && watch.0.wait().unwrap().success());
    Scratch::new().fails(&format!("stat -gcutil {pid}"), 1, &format!("there is no process {pid}"));
}

#[test]
fn a_run_that_publishes_nothing_is_an_error_that_names_the_flag() {
    // Its log soon fills the pipe, and then it uses no more processor time.
    let run = Running::workload("-XX:-UsePerfData -Xlog:gc* -Xmn64k");
    Scratch::new().fails(&format!("stat -gc {}", run.pid()), 1, "-XX:+UsePerfData");
}

#[test]
fn bad_arguments_exit_with_2() {
    let (scratch, pid) = (Scratch::new(), std::process::id());
    scratch.fails(&format!("stat -gcutl {pid}"), 2, "-gcutil");
    scratch.fails("stat -gcutil me", 2, "<PID>");
    scratch.fails(&format!("stat -gcutil {pid} soon"), 2, "250ms");
}

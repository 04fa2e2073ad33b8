//! Long logs, fed through a pipe so that the reader's memory can be watched as they grow.

use std::io::{BufWriter, Write};
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Scratch, event_log};
use crate::{samples, traces_in};

/// Reads `heading` and then `count` pieces, which must take little more memory than the first tenth of them.
fn stream(heading: &str, count: u64, piece: impl Fn(u64) -> String) -> Value {
    let scratch = Scratch::new();
    let mut child = scratch.command("report /dev/stdin").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut pipe = BufWriter::new(child.stdin.take().unwrap());
    pipe.write_all(heading.as_bytes()).unwrap();
    let [early_kib, late_kib] = [0..count / 10, count / 10..count].map(|numbers| {
        numbers.for_each(|number| pipe.write_all(piece(number).as_bytes()).unwrap());
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap()
    });
    drop(pipe);
    assert!(child.wait().unwrap().success());
    assert!(late_kib < early_kib + 4096, "memory grew from {early_kib} KiB to {late_kib} KiB");
    let page = scratch.read("report.html");
    assert!(page.len() < 4 << 20);
    traces_in(&page).remove(0)
}

#[test]
fn a_long_unified_log_keeps_its_totals_and_its_longest_pause() {
    let trace = stream("", 500_000, |id| {
        let length_ms = if id == 333_333 { 9 } else { 1 };
        format!("[{}ms] GC({id}) Pause Young (Normal) (G1 Evacuation Pause) 9M->3M(64M) {length_ms}.000ms\n", 10 * id)
    });
    assert_eq!((trace["pauses"].as_u64(), trace["total_ms"].as_f64()), (Some(500_000), Some(500_008.0)));
    assert!(samples(&trace).any(|pause| pause["id"] == 333_333));
}

#[test]
fn a_long_event_log_keeps_a_bounded_number_of_maps() {
    let log = event_log([1]);
    let (heading, pause) = log.split_at(log.find("{\"event\":\"pause\"").unwrap());
    let trace = stream(heading, 20_000, |_| pause.to_owned());
    assert_eq!(trace["pauses"], 20_000);
    assert!((128..=256).contains(&trace["region_maps"].as_array().unwrap().len()));
}

#[test]
fn a_line_without_end_is_not_held_in_memory() {
    let trace = stream("GC(0) Pause Remark 9M->9M(64M) 1.000ms\n", 100, |_| "x".repeat(1 << 20));
    assert_eq!(trace["pauses"], 1);
}

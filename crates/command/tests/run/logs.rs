//! The logs of a real run agree with its results, and with each other.

use g1gc::telemetry::{Event, PauseKind};

use crate::{BUSY, Scratch, results};

fn count(log: &str, words: &str) -> u64 {
    log.lines().filter(|line| line.contains(words)).count() as u64
}

#[test]
fn all_three_logs_tell_of_the_same_pauses() {
    let scratch = Scratch::new();
    let flags = "-Xlog:gc:file=unified.log -Xloggc:classic.log -XX:+PrintGCDetails -XX:EventLog=events.jsonl";
    let results = results(&scratch.succeeds(&format!("{BUSY} --json {flags}")));
    let [young, mixed, full] =
        ["young_pauses", "mixed_pauses", "full_pauses"].map(|key| results[key].as_u64().unwrap());
    assert!(young > 0 && mixed > 0, "{results}");

    let (unified, classic) = (scratch.read("unified.log"), scratch.read("classic.log"));
    assert_eq!(
        ["Pause Young", "(Mixed)", "Pause Full"].map(|words| count(&unified, words)),
        [young + mixed, mixed, full]
    );
    assert_eq!(["(young)", "(mixed)", "[Full GC"].map(|words| count(&classic, words)), [young, mixed, full]);

    let events = scratch.read("events.jsonl");
    let events = events.lines().skip(1).map(|line| serde_json::from_str(line).unwrap());
    let pauses: Vec<_> =
        events.filter_map(|event| if let Event::Pause(pause) = event { Some(pause) } else { None }).collect();
    assert_eq!(pauses.iter().filter(|pause| pause.kind == PauseKind::Mixed).count() as u64, mixed);
    assert_eq!(pauses.len() as u64, count(&unified, " Pause "));
    for (pause, line) in pauses.iter().zip(unified.lines().filter(|line| line.contains(" Pause "))) {
        let millis: f64 = line.rsplit(' ').next().unwrap().trim_end_matches("ms").parse().unwrap();
        assert!(line.contains(&format!("GC({}) ", pause.id)), "{line}");
        assert!((millis - pause.duration.as_secs_f64() * 1e3).abs() <= 0.001, "{line}");
    }
}

#[test]
fn the_detailed_unified_log_goes_to_standard_output_before_the_results() {
    let output = Scratch::new().succeeds(&format!("{BUSY} --json -Xlog:gc*,gc+phases=debug::pid,tags"));
    assert_eq!(results(&output)["workload"], "cache");
    let parts =
        ["Using G1", "Eden regions:", "Object Copy (ms):", "Pause Remark", "Pause Cleanup", "Concurrent Mark", "User="];
    assert_eq!(parts.into_iter().find(|part| !output.contains(part)), None);
    assert!(output.lines().rev().skip(1).all(|line| line.starts_with('[') && line.contains("][gc")));
}

#[test]
fn the_jdk_8_log_has_stamps_worker_phases_generations_and_times() {
    let output =
        Scratch::new().succeeds(&format!("{BUSY} -XX:+PrintGCDetails -XX:+PrintGCDateStamps -XX:+PrintGCTimeStamps"));
    let stamps: Vec<_> = output.lines().next().unwrap().splitn(3, ": ").collect();
    assert!(jiff::Timestamp::strptime("%Y-%m-%dT%H:%M:%S%.3f%z", stamps[0]).is_ok(), "{stamps:?}");
    assert!(stamps[1].parse::<f64>().is_ok() && stamps[2].starts_with("[GC pause"), "{stamps:?}");
    let evacuations = count(&output, "[Parallel Time:");
    for phase in ["Ext Root Scanning", "Update RS", "Scan RS", "Object Copy", "Termination"] {
        assert!(evacuations > 0 && count(&output, &format!("[{phase} (ms): Min:")) == evacuations, "{phase}");
    }
    assert!(count(&output, "[Eden:") >= count(&output, "[GC pause") && count(&output, "[Times: user=") > evacuations);
}

#[test]
fn report_reads_what_run_writes() {
    let scratch = Scratch::new();
    scratch.succeeds(&format!("{BUSY} -Xlog:gc*:file=unified.log -XX:EventLog=events.jsonl"));
    scratch.succeeds("report unified.log events.jsonl --out report.html");
    let page = scratch.read("report.html");
    assert!(page.contains("unified.log") && page.contains("events.jsonl"));
}

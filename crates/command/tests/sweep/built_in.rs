//! Sweeps of `g1gc run`.

use crate::support::Scratch;
use crate::{column, rows};

#[test]
fn a_built_in_workload_is_measured_and_its_event_logs_make_a_report() {
    let scratch = Scratch::new();
    scratch.succeeds("sweep cache --size 5000 --ops 200000 -Xmx32m --pause-ms 2,20 --runs 2 --event-logs --out out");
    let results = rows(&scratch, "results.csv");
    assert_eq!(column(&results, "failed"), ["0", "0"]);
    for figure in ["wall_s", "young_pauses", "pause_max_ms"] {
        assert!(column(&results, figure).iter().all(|value| value.parse::<f64>().unwrap() > 0.0), "{figure}");
    }
    assert_eq!(rows(&scratch, "runs.csv")[0]["checksum"].len(), 16);
    assert!(scratch.succeeds("report out out/logs/1-1.jsonl").contains("over the target of 2 ms"));
}

#[test]
fn a_mistyped_workload_is_refused_before_anything_runs() {
    let scratch = Scratch::new();
    scratch.fails("sweep cahce --out out", 2, "cahce");
    assert!(!scratch.path("out").exists());
}

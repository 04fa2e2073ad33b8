//! What runs, and what is written about it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::event_log;
use crate::{calls, column, rows, sweep, with_program};

#[test]
fn each_round_runs_every_configuration_once_in_a_new_order() {
    let scratch = with_program("");
    scratch.succeeds(&sweep("--pause-ms 0.5,20 --collector G1,serial --runs 3"));
    let expected = ["G1", "Serial"]
        .map(|name| ["0.5", "20"].map(|target| format!("-XX:+Use{name}GC -XX:MaxGCPauseMillis={target}")));
    let calls = calls(&scratch);
    assert_eq!(calls.len(), 12);
    for round in calls.chunks(4) {
        assert_eq!(round.iter().collect::<BTreeSet<_>>(), expected.iter().flatten().collect());
    }
    assert!(calls.chunks(4).any(|round| *round != calls[..4]));
    let results = rows(&scratch, "results.csv");
    assert_eq!(column(&results, "collector"), ["g1", "g1", "serial", "serial"]);
    assert_eq!(column(&results, "pause_ms"), ["0.5", "20", "0.5", "20"]);
    assert_eq!(column(&results, "runs"), ["3"; 4]);
}

#[test]
fn axes_override_common_flags_which_override_the_environment() {
    let scratch = with_program("");
    let axes = "--heap 1g --vary Xmn=8m --vary -XX:SurvivorRatio=4 --vary G1PauseDeadline=OFF";
    let mut command = scratch.command(&sweep(&format!("{axes} -XX:+AlwaysPreTouch -Xmx2g --runs 1")));
    assert!(command.env("G1GC_OPTIONS", "-Xmx3g").output().unwrap().status.success());
    let flags = "-Xmx3g -XX:+AlwaysPreTouch -Xmx2g -Xms1g -Xmx1g -Xmn8m -XX:SurvivorRatio=4 -XX:-G1PauseDeadline";
    assert_eq!(calls(&scratch), [flags]);
}

#[test]
fn results_are_means_with_student_s_intervals() {
    let scratch = with_program("cp events-$call events");
    for call in 1..=3 {
        scratch.write(&format!("events-{call}"), event_log([1, 2, 3, 10 * call]));
    }
    let printed = scratch.succeeds(&sweep("--runs 3"));
    assert!(printed.contains("20.000 ± 24.841"), "{printed}");
    assert_eq!(column(&rows(&scratch, "runs.csv"), "pause_max_ms"), ["10", "20", "30"]);
    let row = &rows(&scratch, "results.csv")[0];
    let counts = ["pause_total_ms", "young_pauses", "mixed_pauses", "full_pauses", "pauses_over_target"];
    assert_eq!(counts.map(|name| &row[name]), ["26", "3", "1", "0", "1"]);
    assert!(row["pause_max_ms_ci95"].starts_with("24.841"));

    let results: Value = serde_json::from_str(&scratch.read("out/results.json")).unwrap();
    assert_eq!((results["format"].as_str(), results["version"].as_u64()), (Some("g1gc-sweep"), Some(1)));
    let longest = &results["cells"][0]["figures"]["pause_max_ms"];
    assert_eq!(["mean", "min", "max"].map(|name| &longest[name]), [20.0, 10.0, 30.0]);
    assert!(scratch.read("out/report.html").contains("\"pause_max_ms\":{\"mean\":20.0"));
}

#[test]
fn the_folder_s_name_may_need_quotes_and_the_program_may_change_folder() {
    let scratch = with_program("mkdir elsewhere; cp events elsewhere; cd elsewhere");
    scratch.succeeds(r#"sweep --runs 1 --out "it's here/100%" -- sh program"#);
    assert_eq!(scratch.read("it's here/100%/logs/1-1.jsonl"), scratch.read("events"));
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    let scratch = with_program("");
    let many = (1..=50).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    for (options, cause) in [
        ("--pause-ms 2,soon", "soon"),
        ("--pause-ms 2,2.0", "same configuration"),
        ("--pause-ms ,", "empty"),
        ("--collector zgc", "expected g1, serial, parallel or cms"),
        ("--vary SurvivorRation=4", "SurvivorRatio"),
        ("--vary SurvivorRatio", "FLAG=LIST"),
        ("-XX:EventLog=events", "--event-logs"),
        ("--runs 0", "--runs"),
        ("--timeout 0", "expected seconds"),
        (&format!("--pause-ms {many} --vary SurvivorRatio={many}"), "at most 2000"),
    ] {
        scratch.fails(&sweep(options), 2, cause);
    }
    scratch.fails("sweep --out out", 2, "name a workload");
    scratch.fails("sweep --out out -- ./missing", 2, "cannot run ./missing");
    scratch.fails("sweep --out 50%target -- sh program", 2, "%t");
    assert!(!scratch.path("out").exists() && !scratch.path("calls").exists());
}

//! Unified logs.

use serde_json::{Value, json};

use crate::{assert_near, lengths_ms, recorded, samples, trace, traces_with};

#[test]
fn every_pause_of_every_collector_is_read() {
    let collectors = [
        ("g1", "G1"),
        ("serial", "Serial"),
        ("parallel", "Parallel"),
        ("shenandoah", "Shenandoah"),
        ("z", "The Z Garbage Collector"),
    ];
    for (jdk, (file, collector)) in [17, 25].into_iter().flat_map(|jdk| collectors.map(|names| (jdk, names))) {
        let log = recorded(&format!("jdk{jdk}-{file}.log"));
        let trace = trace(&log);
        assert_eq!(trace["collector"], collector);
        let found: Vec<_> = samples(&trace).map(|pause| pause["duration_ms"].as_f64().unwrap()).collect();
        assert_eq!(found, lengths_ms(&log), "JDK {jdk}, {collector}");
        assert_near(&trace["total_ms"], found.iter().sum(), 1e-9);
    }
}

#[test]
fn g1_pauses_are_told_apart() {
    let kinds = [
        ("Mixed", "Pause Young (Mixed)"),
        ("Concurrent Start", "Pause Young (Concurrent Start)"),
        ("Remark", "Pause Remark"),
        ("Cleanup", "Pause Cleanup"),
        ("Full", "Pause Full"),
    ];
    for log in ["jdk17-g1.log", "jdk25-g1.log"].map(recorded) {
        let trace = trace(&log);
        for (kind, title) in kinds {
            let count = log.lines().filter(|line| line.contains(title) && line.ends_with("ms")).count();
            assert_eq!(trace["kinds"][kind]["count"], count, "{kind}");
        }
    }
}

#[test]
fn generations_add_up_to_the_heap() {
    // G1 counts whole regions, and the others round the heap down to whole MiB.
    for (collector, tolerance_mib) in [("g1", 6.0), ("serial", 1.0), ("parallel", 1.0)] {
        for jdk in [17, 25] {
            let log = recorded(&format!("jdk{jdk}-{collector}.log"));
            let trace = trace(&log);
            let split: Vec<_> = samples(&trace).filter(|pause| !pause["memory"]["generations"].is_null()).collect();
            assert_eq!(split.len(), log.matches(" Eden").count());
            for pause in split {
                let spaces = pause["memory"]["generations"].as_object().unwrap();
                for moment in [0, 1] {
                    let sum = spaces.values().map(|pair| pair[moment].as_f64().unwrap()).sum();
                    assert_near(&pause["memory"]["used"][moment], sum, tolerance_mib);
                }
            }
        }
    }
}

fn phase_names(file: &str, kind: &str) -> Vec<String> {
    let phases = trace(recorded(file))["kinds"][kind]["phases"].take();
    phases.as_array().unwrap().iter().map(|phase| phase[0].as_str().unwrap().to_owned()).collect()
}

#[test]
fn phases_are_the_top_level_steps_at_any_log_level() {
    let young = [
        "Pre Evacuate Collection Set",
        "Merge Heap Roots",
        "Evacuate Collection Set",
        "Post Evacuate Collection Set",
        "Other",
    ];
    let full = ["Mark live objects", "Prepare compaction", "Adjust pointers", "Compact heap", "Reset Metadata"];
    for file in ["jdk25-g1.log", "jdk25-debug.log"] {
        assert_eq!(phase_names(file, "Young"), young);
        assert_eq!(phase_names(file, "Full"), full);
    }
    assert_eq!(phase_names("jdk17-g1.log", "Young"), young);
    let parallel = ["Marking Phase", "Summary Phase", "Adjust Roots", "Compaction Phase", "Post Compact"];
    assert_eq!(phase_names("jdk17-parallel.log", "Full"), parallel);
}

#[test]
fn every_clock_gives_the_same_run() {
    let starts_ms = |trace: &Value| samples(trace).map(|pause| pause["start_ms"].as_f64().unwrap()).collect::<Vec<_>>();
    let expected = starts_ms(&trace(recorded("decorators/uptime.log")));
    for clock in ["time", "utctime", "timemillis", "uptimemillis", "timenanos", "uptimenanos", "all"] {
        let found = starts_ms(&trace(recorded(&format!("decorators/{clock}.log"))));
        assert_eq!(found.len(), expected.len());
        for (found_ms, expected_ms) in found.iter().zip(&expected) {
            assert_near(&json!(found_ms - found[0]), expected_ms - expected[0], 2.0);
        }
    }
}

#[test]
fn a_log_without_a_clock_keeps_its_pauses_and_claims_no_times() {
    for log in ["decorators/none.log", "decorators/clockless.log"].map(recorded) {
        let trace = trace(&log);
        assert_eq!(trace["pauses"], lengths_ms(&log).len());
        assert_eq!((&trace["span_ms"], &trace["utilisation"]), (&Value::Null, &json!([])));
    }
}

#[test]
fn the_log_s_own_target_comes_before_the_option() {
    let log = recorded("jdk17-g1.log");
    assert_eq!(trace(&log)["target_ms"], Value::Null);
    let given = &traces_with("--target-ms 2.5", &log)[0];
    assert_eq!(given["over_target"], lengths_ms(&log).iter().filter(|&&length| length > 2.5).count());
    assert_eq!(traces_with("--target-ms 2.5", recorded("jdk17-stdout.log"))[0]["target_ms"], 5.0);
    let ours = "[0.000s][info][gc] Using G1\n[0.000s][info][gc,init] Pause Target: 0.500ms\n\
                [0.020s][info][gc] GC(0) Pause Young (Normal) (Dirty Cards) 9M->3M(64M) 0.700ms\n";
    assert_eq!(traces_with("--target-ms 2.5", ours)[0]["target_ms"], 0.5);
}

#[test]
fn a_full_collection_inside_a_young_one_is_one_pause() {
    let trace = trace(
        "[1.009s] GC(5) Pause Full (Allocation Failure) 57M->20M(61M) 8.000ms\n\
         [1.010s] GC(4) Pause Young (Allocation Failure) 57M->20M(61M) 10.000ms\n",
    );
    assert_eq!(trace["kinds"], json!({"Full": {"count": 1, "total_ms": 10.0, "phases": []}}));
}

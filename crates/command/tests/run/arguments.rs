//! Options, output and exit statuses.

use crate::{Scratch, results};

const BRIEF: &str = "run ring --size 10 --ops 10";

/// The run must print nothing but one line on standard error.
#[track_caller]
fn assert_fails(line: &str, status: i32, words: &[&str]) {
    let output = Scratch::new().command(line).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(
        (output.status.code(), said.lines().count(), output.stdout.len()),
        (Some(status), 1, 0),
        "{line}: {said}"
    );
    assert!(words.iter().all(|word| said.contains(word)), "{line}: {said}");
}

#[test]
fn bad_options_exit_with_2_and_name_the_cause() {
    assert_fails("run", 2, &["<WORKLOAD>"]);
    assert_fails("run cahce", 2, &["cahce", "cache"]);
    assert_fails("run cache --sise 1", 2, &["--sise", "--size"]);
    assert_fails("run cache --size 0", 2, &["--size"]);
    assert_fails("run trees --size 99", 2, &["--size 99", "34"]);
    assert_fails("run cache --threads 0", 2, &["--threads"]);
    assert_fails("run cache --ops many", 2, &["--ops", "many"]);
    assert_fails("run cache -Xmx1q", 2, &["-Xmx"]);
    assert_fails("run cache -Xms64m -Xmx32m", 2, &["-Xms", "-Xmx32m"]);
    assert_fails("run cache -XX:MaxGCPauseMilis=5", 2, &["MaxGCPauseMilis", "MaxGCPauseMillis"]);
    assert_fails("run cache -Xlog:gc:file=absent/gc.log", 2, &["absent/gc.log"]);
}

#[test]
fn out_of_memory_exits_with_1_and_says_how_to_get_more() {
    for workload in ["trees --size 24", "ring", "queue", "splay", "cache", "graph", "blobs", "phases", "server"] {
        assert_fails(&format!("run {workload} -Xmx4m --threads 2"), 1, &["out of memory", "-Xmx"]);
    }
}

#[test]
fn json_has_every_measure() {
    let results = results(&Scratch::new().succeeds(&format!("{BRIEF} --json")));
    let measures = "wall_s cpu_s stalls stall_total_ms stall_max_ms stalls_over_target mmu young_pauses mixed_pauses \
                    full_pauses marking_cycles pause_p99_ms pause_max_ms";
    assert_eq!(measures.split(' ').find(|&key| !results[key].is_number()), None);
}

#[test]
fn without_json_it_prints_a_summary_of_the_same_run() {
    let scratch = Scratch::new();
    let (summary, json) = (scratch.succeeds(BRIEF), results(&scratch.succeeds(&format!("{BRIEF} --json"))));
    assert!(summary.starts_with("ring in a heap of") && summary.contains(json["checksum"].as_str().unwrap()));
}

#[test]
fn with_no_size_it_uses_the_standard_heap() {
    assert_eq!(results(&Scratch::new().succeeds("run CACHE --ops 10 --json"))["heap_bytes"], 384 << 20);
}

#[test]
fn the_command_line_overrides_the_environment() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&format!("{BRIEF} --json -Xmx8m"));
    let output = command.env("G1GC_OPTIONS", "-Xmx32m -XX:MaxGCPauseMillis=2.5").output().unwrap();
    let results = results(&String::from_utf8(output.stdout).unwrap());
    assert_eq!((&results["heap_bytes"], &results["target_ms"]), (&(8 << 20).into(), &2.5.into()));
}

#[test]
fn print_command_line_flags_gives_a_line_that_makes_the_same_heap() {
    let scratch = Scratch::new();
    let printed = |flags: &str| scratch.succeeds(&format!("{BRIEF} {flags}")).lines().next().unwrap().to_owned();
    let line = printed("-Xmx128m -XX:SurvivorRatio=3 -XX:+PrintCommandLineFlags");
    assert!(["-Xmx128m", "-XX:G1HeapRegionSize=64k", "-XX:SurvivorRatio=3"].iter().all(|flag| line.contains(flag)));
    assert_eq!(printed(&line), line);
}

#[test]
fn print_flags_final_lists_set_derived_and_default_values() {
    let output = Scratch::new().succeeds(&format!("{BRIEF} -Xmx128m -XX:SurvivorRatio=3 -XX:+PrintFlagsFinal"));
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in [
        "SurvivorRatio = 3 ",
        "G1HeapRegionSize = 65536 {product} {ergonomic}",
        "G1ReservePercent = 10 {product} {default}",
    ] {
        assert!(words.contains(row), "{output}");
    }
}

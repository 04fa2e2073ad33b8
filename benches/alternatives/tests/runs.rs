//! Every system computes what Java and g1gc do, through many collections, and refuses what it cannot run.

use std::process::{Command, Output};

use serde_json::Value;

const PLANS: [&str; 6] = ["gen-immix", "sticky-immix", "gen-copy", "immix", "semi-space", "concurrent-immix"];
const ARENAS: [&str; 2] = ["gc-arena", "gc-arena-full"];

/// With the checksums that `Workloads.java` and `g1gc run` print.
const CASES: [(&str, &str); 3] = [
    ("trees --size 15 --ops 2000000 --seed 7", "00000000005b8425"),
    ("splay --size 4000 --ops 100000 --seed 7", "bce7a80b7c0f25f8"),
    ("cache --size 10000 --ops 600000 --seed 7", "175df74a2643bfb1"),
];

fn run(line: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_alternatives")).args(line.split(' ')).output().unwrap()
}

/// Checks the checksum, and returns the number of collections.
fn collections_of_correct_run(system: &str, (case, checksum): (&str, &str), heap_mb: u32) -> u64 {
    let line = format!("{system} {case} --heap-mb {heap_mb}");
    let output = run(&line);
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    let figures: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(figures["checksum"], checksum, "{line}");
    figures["collections"].as_u64().unwrap()
}

fn assert_refused(line: &str, cause: &str) {
    let output = run(line);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && message.contains(cause), "{line}: {message}");
}

#[test]
fn collectors_keep_the_checksum_through_collections() {
    for system in PLANS.iter().chain(&ARENAS) {
        for case in CASES {
            assert!(collections_of_correct_run(system, case, 12) >= 3, "{system} {case:?}");
        }
    }
}

#[test]
fn box_and_rc_give_the_same_checksums() {
    for case in CASES {
        collections_of_correct_run("box", case, 12);
        collections_of_correct_run("rc", case, 12);
    }
}

#[test]
fn mmtk_runs_at_each_limit_of_its_address_layouts() {
    for heap_mb in [63, 64, 1024, 1025, 16384] {
        assert!(collections_of_correct_run("gen-immix --mmtk nursery=Fixed:4194304", CASES[2], heap_mb) >= 3);
    }
}

#[test]
fn live_data_beyond_the_heap_is_an_error() {
    for system in PLANS.iter().chain(&["gc-arena-full"]) {
        assert_refused(&format!("{system} trees --size 20 --ops 1 --heap-mb 12"), "out of memory");
    }
}

#[test]
fn bad_arguments_are_named() {
    assert_refused("box trees --size 35 --ops 1 --heap-mb 12", "--size 35");
    assert_refused("box cache --size 0 --ops 1 --heap-mb 12", "--size");
    assert_refused("box cache --size 1 --ops 1 --heap-mb 12 --target-ms 0", "--target-ms");
    assert_refused("immix cache --size 1 --ops 1 --heap-mb 16385", "--heap-mb");
    assert_refused("immix cache --size 1 --ops 1 --heap-mb 12 --mmtk threads=none", "threads=none");
}

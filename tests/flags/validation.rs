use std::num::NonZeroU32;
use std::time::Duration;

use g1gc::config::{Bytes, Options, Percent};

use crate::{assert_refused, parse};

#[test]
fn values_out_of_range_are_refused_with_the_range() {
    assert_refused("-Xmx1m", &["-Xmx", "4m to 512g"]);
    assert_refused("-Xmx99999999999999999999g", &["-Xmx", "4m to 512g"]);
    assert_refused("-XX:MaxTenuringThreshold=256", &["0 to 15"]);
    assert_refused("-XX:ParallelGCThreads=0", &["1 to 1024"]);
    assert_refused("-XX:ConcGCThreads=1025", &["0 to 1024"]);
    assert_refused("-XX:G1HeapWastePercent=-1", &["0 to 100"]);
    for target in ["0", "-5", "1e30", "inf"] {
        assert_refused(&format!("-XX:MaxGCPauseMillis={target}"), &["MaxGCPauseMillis", "0.001 to 86400000"]);
    }
}

#[test]
fn fields_are_held_to_the_same_ranges() {
    let refusal = |change: fn(&mut Options)| {
        let mut options = Options::default();
        change(&mut options);
        options.validate().unwrap_err().to_string()
    };
    assert!(refusal(|o| o.pause_target = Duration::MAX).starts_with("-XX:MaxGCPauseMillis"));
    assert!(refusal(|o| o.region_size = Some(Bytes::ZERO)).starts_with("-XX:G1HeapRegionSize"));
    assert!(refusal(|o| o.max_young = Percent(101)).starts_with("-XX:G1MaxNewSizePercent"));
    assert!(refusal(|o| o.parallel_threads = NonZeroU32::new(1025)).starts_with("-XX:ParallelGCThreads"));
    assert!(refusal(|o| o.incremental = true).starts_with("-Xincgc"));
}

#[test]
fn contradictions_name_both_flags() {
    assert_refused("-Xms128m -Xmx64m", &["-Xms", "-Xmx64m"]);
    assert_refused("-Xmn64m -Xmx64m", &["-Xmn", "-Xmx64m"]);
    assert_refused("-XX:GCPauseIntervalMillis=200", &["GCPauseIntervalMillis", "MaxGCPauseMillis=200"]);
    assert_refused("-XX:G1NewSizePercent=61", &["G1NewSizePercent", "G1MaxNewSizePercent=60"]);
    assert_refused("-XX:G1HeapRegionSize=3m", &["G1HeapRegionSize", "power of two", "2m"]);
    assert_refused("-Xmx7m -XX:G1HeapRegionSize=1m", &["G1HeapRegionSize", "-Xmx7m", "fewer than 8"]);
    assert_refused("-Xmx33g -XX:G1HeapRegionSize=32k", &["G1HeapRegionSize", "-Xmx33g", "more than 1048576"]);
}

#[test]
fn a_derived_region_size_suits_every_heap_and_target() {
    for (flags, region) in [
        ("-Xmx4m", Bytes::kib(32)),
        ("-Xmx3g", Bytes::mib(1)),
        ("-Xmx16g -XX:MaxGCPauseMillis=2", Bytes::kib(512)),
        ("-Xmx512g", Bytes::mib(64)),
        ("-Xmx300g -XX:MaxGCPauseMillis=0.001", Bytes::kib(512)),
    ] {
        assert_eq!(parse(flags).unwrap().effective_region_size(), region, "{flags}");
    }
}

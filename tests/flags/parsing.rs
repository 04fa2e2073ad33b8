use std::num::NonZeroU32;
use std::time::Duration;

use g1gc::config::{Bytes, Collector, Options, Percent};

use crate::{assert_refused, parse};

type Change = fn(&mut Options);

const EACH_FLAG: &[(&str, Change)] = &[
    ("-Xms8m", |o| o.min_heap = Some(Bytes::mib(8))),
    ("-Xmx2g", |o| o.max_heap = Some(Bytes::gib(2))),
    ("-XX:MaxHeapSize=67108864", |o| o.max_heap = Some(Bytes::mib(64))),
    ("-Xmn512k", |o| o.young_size = Some(Bytes::kib(512))),
    ("-XX:G1HeapRegionSize=1m", |o| o.region_size = Some(Bytes::mib(1))),
    ("-XX:+AlwaysPreTouch", |o| o.pre_touch = true),
    ("-XX:MaxGCPauseMillis=0.25", |o| o.pause_target = Duration::from_micros(250)),
    ("-XX:GCPauseIntervalMillis=500", |o| o.pause_interval = Some(Duration::from_millis(500))),
    ("-XX:InitiatingHeapOccupancyPercent=30", |o| o.initiating_occupancy = Percent(30)),
    ("-XX:-G1UseAdaptiveIHOP", |o| o.adaptive_initiation = false),
    ("-XX:MaxTenuringThreshold=0", |o| o.max_tenuring_threshold = 0),
    ("-XX:SurvivorRatio=4", |o| o.survivor_ratio = 4),
    ("-XX:G1NewSizePercent=5", |o| o.min_young = Percent(5)),
    ("-XX:G1MaxNewSizePercent=20", |o| o.max_young = Percent(20)),
    ("-XX:G1ReservePercent=25", |o| o.reserve = Percent(25)),
    ("-XX:G1HeapWastePercent=1", |o| o.heap_waste = Percent(1)),
    ("-XX:G1MixedGCLiveThresholdPercent=65", |o| o.mixed_live_threshold = Percent(65)),
    ("-XX:G1MixedGCCountTarget=8", |o| o.mixed_count_target = NonZeroU32::new(8)),
    ("-XX:ParallelGCThreads=3", |o| o.parallel_threads = NonZeroU32::new(3)),
    ("-XX:ConcGCThreads=2", |o| o.concurrent_threads = NonZeroU32::new(2)),
    ("-XX:+G1KeepAllRememberedSets", |o| o.keep_all_remembered_sets = true),
    ("-XX:-G1PromoteInPlace", |o| o.promote_in_place = false),
    ("-XX:-G1PauseDeadline", |o| o.pause_deadline = false),
    ("-XX:-G1PaceAllocation", |o| o.pace_allocation = false),
    ("-XX:+VerifyBeforeGC", |o| o.verify_before = true),
    ("-XX:+VerifyAfterGC", |o| o.verify_after = true),
    ("-XX:SafepointTimeoutDelay=100", |o| o.safepoint_warning = Duration::from_millis(100)),
    ("-XX:CollectEveryNthPoll=7", |o| o.stress.collect_every_nth_poll = NonZeroU32::new(7)),
    ("-XX:+PoisonFreedRegions", |o| o.stress.poison_freed_regions = true),
    ("-XX:EvacuationFailurePercent=50", |o| o.stress.evacuation_failures = Percent(50)),
    ("-XX:StressSeed=18446744073709551615", |o| o.stress.seed = u64::MAX),
    ("-XX:+UseSerialGC", |o| o.collector = Collector::Serial),
    ("-XX:+UseParallelGC", |o| o.collector = Collector::Parallel),
    ("-XX:+UseConcMarkSweepGC", |o| o.collector = Collector::Cms),
    ("-XX:+UseParallelOldGC", |o| o.collector = Collector::Parallel),
    ("-XX:-UseParallelOldGC", |o| o.parallel_old = false),
    ("-XX:-UseParNewGC", |o| o.parallel_new = false),
    ("-Xincgc", |o| (o.collector, o.incremental) = (Collector::Cms, true)),
    ("-XX:NewRatio=3", |o| o.new_ratio = Some(3)),
    ("-XX:CMSInitiatingOccupancyFraction=70", |o| o.cms_initiating_occupancy = Some(Percent(70))),
    ("-Xlog:gc*:file=gc.log", |o| o.logs.unified.push("gc*:file=gc.log".parse().unwrap())),
    ("-Xlog", |o| o.logs.unified.push("all".parse().unwrap())),
    ("-Xlog:gc -Xlog:disable -Xlog:async", |_| {}),
    ("-Xloggc:Old.log", |o| o.logs.classic.file = Some("Old.log".into())),
    ("-XX:EventLog=a=b.jsonl", |o| o.logs.events = Some("a=b.jsonl".into())),
    ("-verbose:gc", |o| o.logs.classic.pauses = true),
    ("-XX:+PrintGCDetails", |o| o.logs.classic.details = true),
    ("-XX:+PrintGCApplicationStoppedTime", |o| o.logs.classic.stopped_time = true),
    ("-XX:+PrintGCTimeStamps", |o| o.logs.classic.time_stamps = true),
    ("-XX:+PrintGCDateStamps", |o| o.logs.classic.date_stamps = true),
    ("-XX:+UsePerfData", |o| o.publish_counters = true),
    ("-XX:+PrintCommandLineFlags", |o| o.logs.print_flags = true),
    ("-XX:+PrintFlagsFinal", |o| o.logs.print_final_flags = true),
    ("-XX:+UnlockExperimentalVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+UseG1GC", |_| {}),
];

#[test]
fn each_flag_sets_its_option_and_no_other() {
    for (flag, change) in EACH_FLAG {
        let mut expected = Options::default();
        change(&mut expected);
        assert_eq!(parse(flag).unwrap(), expected, "{flag}");
    }
}

#[test]
fn printed_flags_give_the_same_heap() {
    for (flag, _) in EACH_FLAG {
        let mut options = parse(flag).unwrap();
        let reread = parse(&options.to_flags().join(" ")).unwrap();
        options.region_size = Some(options.effective_region_size());
        options.max_heap = Some(options.effective_max_heap());
        options.min_heap = Some(options.effective_min_heap());
        assert_eq!(reread, options, "{flag}");
    }
}

#[test]
fn flags_as_people_type_them_read_like_clean_ones() {
    let clean = parse("-Xmx1536m -XX:MaxGCPauseMillis=0.5 -XX:G1ReservePercent=20").unwrap();
    for typed in [
        "-XMX1536M -xx:maxgcpausemillis=0,5 -XX:G1ReservePercent=20%",
        "\u{feff}-Xmx1.5g\r\n  -XX:MaxGCPauseMillis=0.5ms\r -XX:G1ReservePercent=20",
        "-Xmx=1536MB -XX:MaxGCPauseMillis=0,500 -XX:G1ReservePercent=5 -XX:G1ReservePercent=20",
    ] {
        assert_eq!(parse(typed).unwrap(), clean, "{typed:?}");
    }
    assert_refused("-XX:MaxGCPauseMillis=1,000", &["ambiguous", "1000 or 1.000"]);
}

#[test]
fn an_unknown_flag_gets_the_nearest_suggested() {
    for (typed, nearest) in [
        ("-XX:MaxGCPauseMilis=5", "-XX:MaxGCPauseMillis"),
        ("-XX:MaxPause=5", "-XX:MaxGCPauseMillis"),
        ("MaxGCPauseMillis=5", "-XX:MaxGCPauseMillis"),
        ("\u{2013}XX:+UseG1GC", "-XX:+UseG1GC"),
        ("-XX:+UseSerialCG", "-XX:+UseSerialGC"),
        ("-XX:HeapRegionSize=1m", "-XX:G1HeapRegionSize"),
        ("--Xmx1g", "-Xmx"),
    ] {
        assert_refused(typed, &[typed, &format!("nearest is {nearest}")]);
    }
}

#[test]
fn a_malformed_flag_is_shown_its_form() {
    assert_refused("-XX:AlwaysPreTouch=true", &["-XX:+AlwaysPreTouch or -XX:-AlwaysPreTouch"]);
    assert_refused("-XX:+MaxGCPauseMillis", &["-XX:MaxGCPauseMillis=<ms>"]);
    assert_refused("-XX:SurvivorRatio=", &["-XX:SurvivorRatio=<n>"]);
    assert_refused("-Xmx", &["-Xmx<size>"]);
    assert_refused("-Xmxlots", &["-Xmxlots", "512m"]);
    assert_refused("-Xmx512", &["-Xmx512", "counts bytes"]);
    assert_refused("-Xmx1\ng", &["-Xmx1\\ng"]);
    assert_refused("-XX:ParallelGCThreads=1.5", &["whole number from 1 to 1024"]);
    assert_refused("-XX:MaxGCPauseMillis=NaN", &["expected milliseconds"]);
}

#[test]
fn two_collectors_are_refused() {
    assert_refused("-XX:+UseG1GC -XX:+UseSerialGC", &["-XX:+UseG1GC", "-XX:+UseSerialGC"]);
    assert_refused("-Xincgc -XX:+UseParallelGC", &["-Xincgc", "-XX:+UseParallelGC"]);
    assert_refused("-XX:-UseG1GC", &["-XX:-UseG1GC", "no collector"]);
}

#[test]
fn a_collector_can_be_taken_back() {
    assert_eq!(parse("-XX:+UseG1GC -XX:-UseG1GC -XX:+UseSerialGC").unwrap().collector, Collector::Serial);
    let mut options = parse("-XX:+UseSerialGC").unwrap();
    options.apply_flags(["-XX:+UseParallelGC"]).unwrap();
    assert_eq!(options.collector, Collector::Parallel);
    options.apply_flags(["-XX:-UseParallelGC"]).unwrap();
    assert_eq!(options.collector, Collector::G1);
}

#[test]
fn an_error_changes_nothing() {
    let mut options = Options::default();
    options.apply_flags(["-Xmx64m", "-XX:Nonsense"]).unwrap_err();
    assert_eq!(options, Options::default());
}

#[test]
fn a_malformed_log_flag_names_the_part_at_fault() {
    assert_refused("-Xlog:gc+haep", &["tag 'haep'", "nearest is heap"]);
    assert_refused("-Xlog:gc=debg", &["level 'debg'", "nearest is debug"]);
    assert_refused("-Xlog:gc::uptme", &["decorator 'uptme'", "nearest is uptime"]);
    assert_refused("-Xlog:gc:fiel=gc.log", &["file=NAME"]);
    assert_refused("-Xlog:gc:file=", &["file=NAME"]);
    assert_refused("-Xlog:gc:gc.log::filecount=many", &["filecount", "0 to 1000"]);
    assert_refused("-Xlog:gc:file=\"gc.log", &["quote"]);
    assert_refused("-Xloggc", &["-Xloggc:<file>"]);
    assert_refused("-Xlog:gc:gc.log -XX:EventLog=gc.log", &["-Xlog", "-XX:EventLog", "gc.log"]);
}

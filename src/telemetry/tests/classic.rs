use super::*;

fn entries(flags: &str, events: impl IntoIterator<Item = Event>) -> String {
    let log = log_of(&format!("-Xloggc:FILE {flags}"), events);
    let (header, entries) = log.split_once('\n').unwrap();
    assert!(header.starts_with("CommandLine flags: -Xms"), "{header}");
    entries.replace(" [Times: user=0.02 sys=0.00, real=0.01 secs] ", "TIMES")
}

#[test]
fn without_details_a_pause_is_one_line() {
    let events = [
        pause_of(PauseKind::ConcurrentStart, Cause::EdenFull),
        pause_of(PauseKind::Remark, Cause::ConcurrentCycle),
        pause_of(PauseKind::Cleanup, Cause::ConcurrentCycle),
        pause(|pause| (pause.kind, pause.outcome) = (PauseKind::Mixed, Outcome::ToSpaceExhausted)),
        pause_of(PauseKind::Full, Cause::AllocationFailure),
        concurrent(ConcurrentPhase::Mark),
    ];
    let expected = "\
1.000: [GC pause (G1 Evacuation Pause) (young) (initial-mark) 30720K->15360K(65536K), 0.0120000 secs]
1.000: [GC remark, 0.0120000 secs]
1.000: [GC cleanup 30720K->15360K(65536K), 0.0120000 secs]
1.000: [GC pause (G1 Evacuation Pause) (mixed)-- 30720K->15360K(65536K), 0.0120000 secs]
1.000: [Full GC (Allocation Failure)  30720K->15360K(65536K), 0.0120000 secs]
2.030: [GC concurrent-mark-end, 0.0300000 secs]
";
    assert_eq!(entries("", events), expected);
}

#[test]
fn details_spread_each_phase_over_the_workers() {
    let expected = "\
1.000: [GC pause (G1 Evacuation Pause) (young), 0.0120000 secs]
   [Parallel Time: 10.0 ms, GC Workers: 2]
      [Ext Root Scanning (ms): Min: 0.1, Avg: 0.2, Max: 0.3, Diff: 0.2, Sum: 0.4]
      [Update RS (ms): Min: 0.2, Avg: 0.4, Max: 0.6, Diff: 0.4, Sum: 0.8]
      [Scan RS (ms): Min: 0.3, Avg: 0.6, Max: 0.9, Diff: 0.6, Sum: 1.2]
      [Object Copy (ms): Min: 2.0, Avg: 4.0, Max: 6.0, Diff: 4.0, Sum: 8.0]
      [Termination (ms): Min: 0.4, Avg: 0.8, Max: 1.2, Diff: 0.8, Sum: 1.6]
      [GC Worker Total (ms): Min: 3.0, Avg: 6.0, Max: 9.0, Diff: 6.0, Sum: 12.0]
   [Other: 2.0 ms]
      [Choose CSet: 0.5 ms]
      [Free CSet: 0.3 ms]
   [Eden: 16384.0K(16384.0K)->0.0B(14336.0K) Survivors: 1024.0K->2048.0K Heap: 30720.0K(65536.0K)->15360.0K(65536.0K)]
TIMES
";
    assert_eq!(entries("-XX:+PrintGCDetails", [pause(|_| {})]), expected);
}

#[test]
fn serial_and_parallel_name_their_generations() {
    let events = || [pause(|_| {}), pause_of(PauseKind::Full, Cause::Explicit)];
    let (young, old, rest) =
        ("17408K->2048K(16384K)", "13312K->13312K(49152K)", "30720K->15360K(65536K), 0.0120000 secs]");
    let serial = format!(
        "1.000: [GC (Allocation Failure) 1.000: [DefNew: {young}, 0.0119000 secs] {rest}TIMES
1.000: [Full GC (System.gc()) 1.000: [Tenured: {old}, 0.0119000 secs] {rest}TIMES\n"
    );
    assert_eq!(entries("-XX:+PrintGCDetails -XX:+UseSerialGC", events()), serial);
    let parallel = format!(
        "1.000: [GC (Allocation Failure) [PSYoungGen: {young}] {rest}TIMES
1.000: [Full GC (System.gc()) [PSYoungGen: {young}] [ParOldGen: {old}] {rest}TIMES\n"
    );
    assert_eq!(entries("-XX:+PrintGCDetails -XX:+UseParallelGC", events()), parallel);
}

#[test]
fn cms_names_its_phases_and_failures() {
    let events = [
        pause_of(PauseKind::InitialMark, Cause::ConcurrentCycle),
        pause_of(PauseKind::Remark, Cause::ConcurrentCycle),
        pause(|pause| pause.outcome = Outcome::ToSpaceExhausted),
        pause_of(PauseKind::Full, Cause::ConcurrentModeFailure),
        concurrent(ConcurrentPhase::Sweep),
    ];
    let log = entries("-XX:+PrintGCDetails -XX:+UseConcMarkSweepGC", events);
    let beginnings = [
        "1.000: [GC (CMS Initial Mark) [1 CMS-initial-mark: 13312K(49152K)] 15360K(65536K), 0.0120000 secs]",
        "1.000: [GC (CMS Final Remark) [YG occupancy: 2048 K (16384 K)][1 CMS-remark: 13312K(49152K)] 15360K(",
        "1.000: [GC (Allocation Failure) 1.000: [ParNew (promotion failed): 17408K->",
        "1.000: [Full GC (Allocation Failure) 1.000: [CMS (concurrent mode failure): 13312K->",
        "2.030: [CMS-concurrent-sweep: 0.021/0.030 secs]",
    ];
    assert_eq!(log.lines().count(), beginnings.len());
    log.lines().zip(beginnings).for_each(|(line, beginning)| assert!(line.starts_with(beginning), "{line}"));
}

#[test]
fn date_stamps_and_stopped_time_are_added_on_request() {
    let log = entries("-XX:+PrintGCDateStamps -XX:+PrintGCApplicationStoppedTime", [pause(|_| {})]);
    let (date, rest) = log.lines().last().unwrap().split_once(": ").unwrap();
    assert!(jiff::Timestamp::strptime("%Y-%m-%dT%H:%M:%S%.3f%z", date).is_ok(), "{log}");
    let expected = "1.012: Total time for which application threads were stopped: 0.0120000 seconds, \
        Stopping threads took: 0.0001000 seconds";
    assert_eq!(rest, expected);
}

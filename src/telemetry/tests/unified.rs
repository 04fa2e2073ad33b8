use super::*;

fn collection_lines(flags: &str, events: impl IntoIterator<Item = Event>) -> Vec<String> {
    log_of(flags, events).lines().filter(|line| line.contains("GC(")).map(str::to_owned).collect()
}

#[test]
fn plain_gc_has_a_line_for_each_pause_and_cycle() {
    let events = [
        pause_of(PauseKind::ConcurrentStart, Cause::HumongousAllocation),
        pause_of(PauseKind::Remark, Cause::ConcurrentCycle),
        pause(|pause| (pause.kind, pause.outcome) = (PauseKind::Mixed, Outcome::ToSpaceExhausted)),
        pause_of(PauseKind::Full, Cause::AllocationFailure),
        concurrent(ConcurrentPhase::Mark),
        concurrent(ConcurrentPhase::Cycle),
    ];
    let expected = "\
[0.000s][info][gc] Using G1
[1.012s][info][gc] GC(7) Pause Young (Concurrent Start) (G1 Humongous Allocation) 30M->15M(64M) 12.000ms
[1.012s][info][gc] GC(7) Pause Remark 30M->15M(64M) 12.000ms
[1.012s][info][gc] GC(7) To-space exhausted
[1.012s][info][gc] GC(7) Pause Young (Mixed) (G1 Evacuation Pause) 30M->15M(64M) 12.000ms
[1.012s][info][gc] GC(7) Pause Full (G1 Compaction Pause) 30M->15M(64M) 12.000ms
[2.030s][info][gc] GC(8) Concurrent Mark Cycle 30.000ms
";
    assert_eq!(log_of("-Xlog:gc:file=FILE", events), expected);
}

#[test]
fn the_wildcard_adds_phases_regions_and_processor_time() {
    let expected = "\
[1.000s][info][gc,start] GC(7) Pause Young (Normal) (G1 Evacuation Pause)
[1.000s][info][gc,task ] GC(7) Using 2 workers of 4 for evacuation
[1.012s][info][gc,phases] GC(7)   Pre Evacuate Collection Set: 0.50ms
[1.012s][info][gc,phases] GC(7)   Evacuate Collection Set: 10.00ms
[1.012s][info][gc,phases] GC(7)   Post Evacuate Collection Set: 0.30ms
[1.012s][info][gc,phases] GC(7)   Other: 1.20ms
[1.012s][info][gc,heap  ] GC(7) Eden regions: 32->0(28)
[1.012s][info][gc,heap  ] GC(7) Survivor regions: 2->4(4)
[1.012s][info][gc,heap  ] GC(7) Old regions: 20->24
[1.012s][info][gc,heap  ] GC(7) Humongous regions: 6->2
[1.012s][info][gc       ] GC(7) Pause Young (Normal) (G1 Evacuation Pause) 30M->15M(64M) 12.000ms
[1.012s][info][gc,cpu   ] GC(7) User=0.02s Sys=0.00s Real=0.01s";
    assert_eq!(collection_lines("-Xlog:gc*:FILE", [pause(|_| {})]).join("\n"), expected);
}

#[test]
fn what_was_not_measured_is_not_printed() {
    let bare = pause(|pause| (pause.steps, pause.workers, pause.cpu) = (vec![], vec![], None));
    assert_eq!(log_of("-Xlog:gc+phases=debug,gc+cpu,gc+task:FILE", [bare]), "");
}

#[test]
fn each_collector_has_its_own_names() {
    for (flags, collector, young, old) in [
        ("-XX:+UseSerialGC", "Serial", "DefNew", "Tenured"),
        ("-XX:+UseParallelGC", "Parallel", "PSYoungGen", "ParOldGen"),
        ("-XX:+UseParallelGC -XX:-UseParallelOldGC", "Parallel", "PSYoungGen", "PSOldGen"),
        ("-XX:+UseConcMarkSweepGC", "Concurrent Mark Sweep", "ParNew", "CMS"),
        ("-XX:+UseConcMarkSweepGC -XX:-UseParNewGC", "Concurrent Mark Sweep", "DefNew", "CMS"),
    ] {
        let expected = format!(
            "Using {collector}
GC(7) {young}: 17408K(18432K)->2048K(16384K) Eden: 16384K(16384K)->0K(14336K) From: 1024K(2048K)->2048K(2048K)
GC(7) {old}: 13312K(47104K)->13312K(49152K)
GC(7) Pause Young (Allocation Failure) 30M->15M(64M) 12.000ms
"
        );
        assert_eq!(log_of(&format!("{flags} -Xlog:gc,gc+heap:FILE:none"), [pause(|_| {})]), expected);
    }
}

#[test]
fn cms_lists_its_phases_under_the_plain_tag() {
    let phases = [ConcurrentPhase::AbortablePreclean, ConcurrentPhase::ClearBitmap, ConcurrentPhase::Cycle];
    let lines = collection_lines("-XX:+UseConcMarkSweepGC -Xlog:gc:FILE:none", phases.map(concurrent));
    assert_eq!(lines, ["GC(8) Concurrent Abortable Preclean 30.000ms", "GC(8) Concurrent Reset 30.000ms"]);
}

#[test]
fn debug_shows_decisions_and_later_selections_win() {
    let decided = pause(|pause| {
        pause.predicted = Some(micros(4000));
        pause.decisions = vec![Decision { name: "eden\nbytes".into(), value: 9.0, inputs: vec![("rate".into(), 0.5)] }];
    });
    let lines = collection_lines("-Xlog:gc*=debug:FILE -Xlog:all=off,gc+ergo*=debug:FILE:level", [decided]);
    let expected = ["Predicted: 4.000ms, actual: 12.000ms", "Chose eden bytes: 9, rate: 0.5"];
    assert_eq!(lines, expected.map(|line| format!("[debug] GC(7) {line}")));
}

#[test]
fn decorators_come_in_a_fixed_order() {
    let line = collection_lines("-Xlog:gc:FILE:tags,pid,un,uptimemillis,utc", [pause(|_| {})]).remove(0);
    let (date, rest) = line[1..].split_once(']').unwrap();
    assert!(jiff::Timestamp::strptime("%Y-%m-%dT%H:%M:%S%.3f%z", date).is_ok(), "{line}");
    assert!(rest.starts_with(&format!("[1012ms][1012000000ns][{}][gc] GC(7)", std::process::id())), "{line}");
}

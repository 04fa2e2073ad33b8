use super::*;

#[test]
fn without_counters_occupancy_is_never_computed() {
    telemetry("").unwrap().note_occupancy(|| unreachable!());
}

// One test, because every heap of this process that publishes counters is found.
#[test]
fn counters_follow_each_heap_until_it_is_dropped() {
    let [first, second] = ["-XX:+UsePerfData"; 2].map(|flags| telemetry(flags).unwrap());
    let readers = CounterReader::find(std::process::id()).unwrap();
    assert_eq!(CounterReader::find(std::process::id()).unwrap().len(), 2, "readers are not heaps");

    first.emit(&pause_of(PauseKind::Mixed, Cause::EdenFull));
    first.emit(&pause_of(PauseKind::Young, Cause::HumongousAllocation));
    first.emit(&pause_of(PauseKind::Full, Cause::Explicit));
    first.emit(&pause_of(PauseKind::Remark, Cause::ConcurrentCycle));
    let counters = readers[0].sample().unwrap().unwrap();
    let pauses = |count| PauseCount { count, time: micros(12_000 * count) };
    assert_eq!((counters.young, counters.full, counters.concurrent), (pauses(2), pauses(1), Some(pauses(1))));
    assert_eq!((counters.tenuring_threshold, counters.last_cause.as_deref()), (6, Some("System.gc()")));
    assert_eq!(counters.occupancy, occupancy([0, 2, 12, 1, 14]));

    second.note_occupancy(|| occupancy([1, 2, 3, 4, 5]));
    drop(first);
    assert_eq!(readers[0].sample().unwrap(), None);
    let counters = readers[1].sample().unwrap().unwrap();
    assert_eq!((counters.occupancy, counters.young.count, counters.last_cause), (occupancy([1, 2, 3, 4, 5]), 0, None));
}

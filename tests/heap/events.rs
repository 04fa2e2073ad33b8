//! What listeners and statistics say of a real heap.

use std::time::Duration;

use g1gc::telemetry::{ConcurrentPhase, Event, Listener, PauseKind};
use g1gc::{Bytes, Collection};

use crate::support::*;

#[test]
fn statistics_are_the_totals_of_the_events() {
    with_heap("", |heap, m| {
        let _old = Fragmented::new(m);
        collect_every_way(m);
        let (totals, pauses) = (heap.statistics(), heap.pauses());
        assert_eq!(heap.events()[0], Event::Created(heap.layout().clone()));
        assert_eq!((totals.pauses, totals.full_pauses, totals.marking_cycles), (pauses.len() as u64, 2, 1));
        assert_eq!(totals.mixed_pauses, heap.pauses_of(PauseKind::Mixed).len() as u64);
        assert_eq!(totals.pause_total, pauses.iter().map(|pause| pause.duration).sum::<Duration>());
        assert_eq!(totals.copied, pauses.iter().map(|pause| pause.copied).sum::<Bytes>());
    });
}

#[test]
fn the_events_of_each_cycle_come_in_order() {
    with_built(steady("-XX:ConcGCThreads=2"), |heap, m| {
        let _kept = list(m, Bytes::kib(64));
        (0..100).for_each(|_| m.collect(Collection::Concurrent));
        m.verify().unwrap();
        let name = |event| match event {
            Event::Pause(pause) => Some(format!("{:?}", pause.kind)),
            Event::Concurrent(it) if it.phase != ConcurrentPhase::RebuildRememberedSets => {
                Some(format!("{:?}", it.phase))
            }
            _ => None,
        };
        let mut names: Vec<_> = heap.events().into_iter().filter_map(name).collect();
        // A remark that runs out of time is tried again.
        names.dedup();
        let cycles = names.join(" ").replace("Remark Mark", "Mark");
        let expected = "ConcurrentStart ScanRootRegions Mark Remark ClearReferences Cleanup ClearBitmap";
        assert_eq!(cycles.split_terminator(" Cycle").map(str::trim).find(|cycle| *cycle != expected), None);
    });
}

#[test]
fn a_pause_records_its_prediction_and_each_decision_with_its_inputs() {
    with_heap("", |heap, m| {
        let _old = Fragmented::new(m);
        m.collect(Collection::Concurrent);
        let pause = &heap.pauses_of(PauseKind::Mixed)[0];
        let decision = |name: &str| pause.decisions.iter().find(|decision| decision.name == name).unwrap();
        assert!(pause.predicted.is_some() && pause.decisions.iter().all(|decision| !decision.inputs.is_empty()));
        assert_eq!(decision("old_regions").value, pause.old_regions as f64);
        assert_eq!(decision("eden_bytes").value, pause.after.eden_capacity.0 as f64);
    });
}

#[test]
fn the_target_can_change_while_running_but_not_to_nonsense() {
    with_heap("", |heap, m| {
        heap.set_pause_target(Duration::from_micros(500)).unwrap();
        for nonsense in [Duration::ZERO, Duration::MAX] {
            assert!(heap.set_pause_target(nonsense).unwrap_err().to_string().contains("MaxGCPauseMillis"));
        }
        m.collect(Collection::Young);
        assert_eq!(heap.last_collection().target, Duration::from_micros(500));
    });
}

#[test]
fn a_listener_that_panics_is_dropped_and_one_that_asks_gets_region_maps() {
    struct Faulty;
    impl Listener for Faulty {
        fn on_event(&mut self, event: &Event) {
            std::assert_matches!(event, Event::Created(_));
        }

        fn wants_region_maps(&self) -> bool {
            true
        }
    }
    with_built(verified("").listener(Faulty), |heap, m| {
        let _kept = (rooted(m, 0), m.new_array::<u8>(50_000));
        (0..2).for_each(|_| m.collect(Collection::Young));
        let maps: Vec<_> = heap.pauses().into_iter().map(|pause| pause.regions.unwrap()).collect();
        assert!(
            maps.len() == 2 && maps.iter().all(|map| map.len() == 512 && map.replace('.', "") == "SHH"),
            "{maps:?}"
        );
    });
}

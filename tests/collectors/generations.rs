//! Fixed generations, ages, lanes, and falling back to a full collection.

use std::time::Duration;

use g1gc::telemetry::{Cause, Outcome, PauseKind};
use g1gc::{Bytes, Collection, RegionKind};

use crate::support::{churn, count_intact, list, rooted, size_of_list, table, turn_over, with_heap};
use crate::{CMS, PARALLEL, SERIAL, under_each};

#[test]
fn the_ratios_and_xmn_size_eden_and_the_survivor_spaces() {
    for (flags, eden, survivors) in [
        ("-Xmx30m", Bytes::mib(8), Bytes::mib(1)),
        ("-Xmx40m -XX:NewRatio=7 -XX:SurvivorRatio=3", Bytes::mib(3), Bytes::mib(1)),
        ("-Xmx40m -Xmn8m -XX:SurvivorRatio=2", Bytes::mib(4), Bytes::mib(2)),
    ] {
        under_each(flags, |heap, m| {
            churn(m, eden * 3 + Bytes::mib(1));
            assert_eq!(heap.pauses().len(), 3);
            for pause in heap.pauses() {
                assert_eq!((pause.after.eden_capacity, pause.after.survivor_capacity), (eden, survivors));
            }
        });
    }
}

#[test]
fn an_object_becomes_old_at_the_tenuring_threshold() {
    under_each("-XX:MaxTenuringThreshold=2", |_, m| {
        let object = rooted(m, 1);
        let kinds = [(); 3].map(|()| {
            m.collect(Collection::Young);
            let region = m.region_of(object.get(m));
            m.regions()[region].kind
        });
        assert_eq!(kinds, [RegionKind::Survivor, RegionKind::Survivor, RegionKind::Old]);
    });
}

#[test]
fn the_pause_target_changes_nothing() {
    under_each("-XX:+G1PromoteInPlace", |heap, m| {
        heap.set_pause_target(Duration::from_millis(1)).unwrap();
        let _kept = list(m, Bytes::mib(9));
        let young = heap.pauses_of(PauseKind::Young);
        assert!(!young.is_empty());
        assert!(young.iter().all(|pause| pause.outcome == Outcome::Completed && pause.copied > Bytes::mib(4)));
    });
}

#[test]
fn each_collector_copies_on_its_own_number_of_lanes() {
    for (collector, lanes, workers) in
        [(SERIAL, 1, 0), (PARALLEL, 3, 0), ("-XX:+UseConcMarkSweepGC", 3, 1), ("-Xincgc -XX:-UseParNewGC", 1, 1)]
    {
        with_heap(&format!("{collector} -XX:ParallelGCThreads=3 -XX:-VerifyAfterGC"), |heap, m| {
            let _kept = list(m, Bytes::mib(2));
            m.collect(Collection::Young);
            assert_eq!(heap.pauses()[0].workers.len(), lanes, "{collector}");
            assert_eq!(heap.layout().concurrent_threads, workers, "{collector}");
        });
    }
}

#[test]
fn a_full_collection_comes_before_promotion_would_fail() {
    for collector in [SERIAL, PARALLEL] {
        with_heap(collector, |heap, m| {
            let table = table(m, 30_000);
            turn_over(m, &table, Bytes::mib(40));
            assert!(heap.statistics().full_pauses > 0 && heap.statistics().young_pauses > 0);
            assert_eq!(heap.statistics().abandoned_pauses, 0);
        });
    }
}

#[test]
fn a_promotion_failure_is_followed_by_a_full_collection_and_loses_nothing() {
    for collector in [SERIAL, PARALLEL, CMS] {
        with_heap(collector, |heap, m| {
            let ballast = m.new_array::<u8>(Bytes::mib(9).0).unwrap();
            m.collect(Collection::Full);
            drop(ballast);
            // Nothing so far suggests that all of eden will survive.
            let kept = list(m, Bytes::mib(6));
            let [_, young, full, ..] = &heap.pauses()[..] else { panic!("{:?}", heap.pauses()) };
            assert_eq!((young.kind, young.outcome), (PauseKind::Young, Outcome::ToSpaceExhausted));
            assert_eq!((full.kind, full.cause), (PauseKind::Full, Cause::PromotionFailure));
            assert_eq!((full.id, full.start), (young.id + 1, young.end()));
            assert_eq!(size_of_list(m, &kept), Bytes::mib(6));
        });
    }
}

#[test]
fn evacuations_that_fail_at_any_point_lose_nothing() {
    under_each("-Xmn1m -XX:EvacuationFailurePercent=30", |heap, m| {
        let table = table(m, 10_000);
        for _ in 0..6 {
            turn_over(m, &table, Bytes::mib(2));
            m.collect(Collection::Concurrent);
        }
        assert!(heap.statistics().abandoned_pauses > 0);
        assert_eq!(count_intact(m, &table), 10_000);
    });
}

#[test]
fn the_heap_grows_with_the_live_objects_and_shrinks_when_asked() {
    under_each("-Xmx1g -XX:-VerifyBeforeGC -XX:-VerifyAfterGC", |heap, m| {
        let kept = list(m, Bytes::mib(100));
        assert!(heap.statistics().occupancy.capacity > Bytes::mib(100));
        assert!(heap.statistics().full_pauses < 4);
        drop(kept);
        m.collect(Collection::Full);
        assert_eq!(heap.statistics().occupancy.capacity, Bytes::mib(64));
    });
}

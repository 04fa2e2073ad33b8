//! Evacuations that run out of room or time, or are made to fail, lose nothing.

use g1gc::config::MarkingPhase;
use g1gc::telemetry::{Outcome, PauseKind};
use g1gc::{Bytes, Collection, FinalizationQueue, Mutator, Ref, TaggedValue, WeakQueue};

use crate::support::*;

/// Runs `test` with many points of failure, of which some must fall in a pause of `kind`.
fn with_failures_in(kind: PauseKind, flags: &str, test: impl Fn(&Observed, &mut Mutator)) {
    let failures = |seed| {
        with_heap(&format!("-XX:EvacuationFailurePercent=100 -XX:StressSeed={seed} {flags}"), |heap, m| {
            test(heap, m);
            heap.pauses_of(kind).iter().filter(|pause| pause.outcome == Outcome::InjectedFailure).count()
        })
    };
    assert!((0..12).map(failures).sum::<usize>() >= 3);
}

#[test]
fn running_out_of_to_space_loses_nothing() {
    with_heap("-Xmx8m -Xmn7m", |heap, m| {
        let kept = list(m, Bytes::mib(5));
        let hash = kept.get(m).unwrap().identity_hash(m);
        m.collect(Collection::Young);
        assert_eq!(heap.last_collection().outcome, Outcome::ToSpaceExhausted);
        churn(m, Bytes::mib(8));
        assert_eq!((size_of_list(m, &kept), kept.get(m).unwrap().identity_hash(m)), (Bytes::mib(5), hash));
    });
}

#[test]
fn a_target_that_nothing_can_meet_loses_nothing_and_still_finishes() {
    with_built(steady("-Xmx8m -XX:MaxGCPauseMillis=0.001 -XX:+G1PromoteInPlace"), |_, m| {
        let table = table(m, 15_000);
        turn_over(m, &table, Bytes::mib(16));
        assert_eq!((count_intact(m, &table), m.verify()), (15_000, Ok(())));
    });
}

#[test]
fn a_failed_young_pause_keeps_edges_from_old_objects_and_to_humongous_ones() {
    with_failures_in(PauseKind::Young, "", |_, m| {
        let (from_old, large) = (table(m, 3_000), m.new_slice(&[7u64; 5_000]).unwrap());
        let holder = m.root(m.alloc_array::<Ref<[u64]>>(1, |_| Some(large.get(m))).unwrap());
        drop(large);
        (0..3).for_each(|_| m.collect(Collection::Young));
        assert_eq!(count_intact(m, &from_old), 3_000);
        assert_eq!(*holder.get(m)[0].get(m).unwrap(), [7; 5_000]);
    });
}

#[test]
fn a_failed_mixed_pause_keeps_the_edges_into_candidates() {
    for flags in ["", "-XX:+G1KeepAllRememberedSets"] {
        with_failures_in(PauseKind::Mixed, flags, |heap, m| {
            let old = Fragmented::new(m);
            heap.mark_until(m, MarkingPhase::AfterStart);
            heap.finish_marking(m);
            let young = m.root(node(m, 0, Some(old.take(m, 800))));
            old.table.get(m)[1_600].get(m).unwrap().next.set(m, Some(node(m, 1, Some(old.take(m, 2_400)))));
            for _ in 0..4 {
                m.collect(Collection::Young);
                m.advance_marking();
            }
            let through_young = old.table.get(m)[1_600].get(m).unwrap().next.get(m).unwrap().next.get(m);
            assert_eq!([young.get(m).next.get(m), through_young].map(value_of), [800, 2_400]);
            assert_eq!(count_intact(m, &old.table), Fragmented::LIVE - 2);
        });
    }
}

#[test]
fn a_failure_at_the_start_of_marking_loses_no_root() {
    with_failures_in(PauseKind::ConcurrentStart, "", |_, m| {
        let old = rooted(m, 1);
        m.collect(Collection::Full);
        let (kept, young) = (table(m, 2_000), m.root(node(m, 0, Some(old.get(m)))));
        drop(old);
        m.collect(Collection::Concurrent);
        assert_eq!((count_intact(m, &kept), value_of(young.get(m).next.get(m))), (2_000, 1));
    });
}

#[test]
fn a_failure_while_reviving_objects_finalizes_and_clears_each_once() {
    with_failures_in(PauseKind::Young, "", |_, m| {
        let (finals, cleared) = (m.root(FinalizationQueue::new(m).unwrap()), m.root(WeakQueue::new(m).unwrap()));
        let watch = |value| {
            let object = node(m, value, (0..50).fold(None, |next, _| Some(node(m, value, next))));
            finals.get(m).register(m, object).unwrap();
            m.root(cleared.get(m).watch(m, object, TaggedValue::NULL).unwrap())
        };
        let _watches: Vec<_> = (0..40).map(watch).collect();
        collect_every_way(m);
        let revived = std::iter::from_fn(|| finals.get(m).pop(m));
        let lists = revived.map(|first| std::iter::successors(Some(first), |it| it.next.get(m)).map(value_of).sum());
        let mut sums: Vec<u64> = lists.collect();
        sums.sort_unstable();
        assert!(sums.into_iter().eq((0..40).map(|value| value * 51)));
        assert_eq!(std::iter::from_fn(|| cleared.get(m).pop(m)).count(), 40);
    });
}

#[test]
fn a_cycle_ends_in_a_cramped_heap_where_every_evacuation_fails() {
    with_built(steady("-XX:EvacuationFailurePercent=100 -XX:G1ReservePercent=50"), |heap, m| {
        let old = Fragmented::new(m);
        let ballast: Vec<_> = std::iter::from_fn(|| {
            (heap.statistics().occupancy.used() < Bytes::mib(14)).then(|| m.new_array::<u8>(200_000).unwrap())
        })
        .collect();
        m.collect(Collection::Concurrent);
        assert!(!heap.pauses_of(PauseKind::Mixed).is_empty() && !ballast.is_empty());
        assert!(count_intact(m, &old.table) > 0);
    });
}

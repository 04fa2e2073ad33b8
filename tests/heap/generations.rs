//! Young pauses, ages, promotion, and the full collection.

use g1gc::telemetry::{Cause, Outcome, PauseKind};
use g1gc::{Bytes, Collection, RegionKind};

use crate::support::*;

#[test]
fn an_object_goes_from_eden_through_the_survivors_to_old() {
    with_heap("-XX:MaxTenuringThreshold=2", |_, m| {
        let object = rooted(m, 7);
        for kind in [RegionKind::Eden, RegionKind::Survivor, RegionKind::Survivor, RegionKind::Old] {
            assert_eq!((kind_of(m, &object), value_of(object.get(m))), (kind, 7));
            let before = address(object.get(m));
            m.collect(Collection::Young);
            assert_eq!(address(object.get(m)) == before, kind == RegionKind::Old);
        }
    });
}

#[test]
fn the_tenuring_threshold_falls_when_survivors_crowd_and_rises_again() {
    with_heap("-Xmn4608k", |heap, m| {
        let crowd = list(m, Bytes::kib(400));
        m.collect(Collection::Young);
        assert_eq!(heap.last_collection().tenuring_threshold, 1);
        drop(crowd);
        m.collect(Collection::Young);
        assert_eq!(heap.last_collection().tenuring_threshold, 15);
    });
}

#[test]
fn a_young_pause_copies_only_what_lives() {
    with_heap("", |heap, m| {
        let kept = list(m, Bytes::kib(100));
        churn(m, Bytes::mib(64));
        assert_eq!(size_of_list(m, &kept), Bytes::kib(100));
        assert!(heap.pauses().len() >= 7);
        for pause in heap.pauses() {
            assert_eq!((pause.kind, pause.cause, pause.after.eden), (PauseKind::Young, Cause::EdenFull, Bytes::ZERO));
            assert!(pause.copied <= Bytes::kib(100) && pause.after.used() < Bytes::mib(1), "{pause:?}");
        }
    });
}

#[test]
fn an_object_with_many_referrers_is_copied_once_by_many_workers() {
    with_heap("-XX:ParallelGCThreads=8", |heap, m| {
        let (table, shared) = (table(m, 10_000), rooted(m, 1));
        table.get(m).iter().for_each(|slot| slot.get(m).unwrap().next.set(m, Some(shared.get(m))));
        m.collect(Collection::Young);
        assert!(table.get(m).iter().all(|slot| slot.get(m).unwrap().next.get(m) == Some(shared.get(m))));
        assert_eq!((heap.last_collection().workers.len(), heap.last_collection().copied), (8, NODE * 10_001));
    });
}

#[test]
fn the_first_card_of_the_heap_keeps_a_young_object_alive() {
    with_heap("", |_, m| {
        let first = rooted(m, 0);
        m.collect(Collection::Full);
        assert!(m.region_of(first.get(m)) == 0 && address(first.get(m)).ends_with("000"));
        first.get(m).next.set(m, Some(node(m, 1, None)));
        for _ in 0..3 {
            m.collect(Collection::Young);
            assert_eq!(value_of(first.get(m).next.get(m)), 1);
        }
    });
}

#[test]
fn a_promoted_object_keeps_its_younger_child_alive() {
    with_heap("-XX:MaxTenuringThreshold=2", |_, m| {
        let parent = rooted(m, 0);
        (0..2).for_each(|_| m.collect(Collection::Young));
        parent.get(m).next.set(m, Some(node(m, 1, None)));
        for child_kind in [RegionKind::Survivor, RegionKind::Survivor, RegionKind::Old] {
            m.collect(Collection::Young);
            let child = m.root(parent.get(m).next.get(m).unwrap());
            assert_eq!((kind_of(m, &parent), kind_of(m, &child)), (RegionKind::Old, child_kind));
            assert_eq!(value_of(child.get(m)), 1);
        }
    });
}

#[test]
fn an_eden_that_mostly_survives_is_promoted_in_place_unless_that_is_off() {
    for (flag, is_on) in [("-XX:+G1PromoteInPlace", true), ("-XX:-G1PromoteInPlace", false)] {
        with_heap(&format!("-Xmn1m {flag}"), |heap, m| {
            let kept = list(m, Bytes::mib(4));
            assert_eq!(size_of_list(m, &kept), Bytes::mib(4));
            assert_eq!(heap.pauses().iter().any(|pause| pause.outcome == Outcome::PromotedInPlace), is_on);
        });
    }
}

#[test]
fn a_full_collection_packs_what_lives() {
    for threads in [1, 4] {
        with_heap(&format!("-XX:ParallelGCThreads={threads}"), |heap, m| {
            let old = Fragmented::new(m);
            m.collect(Collection::Full);
            let pause = heap.last_collection();
            assert_eq!((pause.kind, pause.cause), (PauseKind::Full, Cause::Explicit));
            assert!(pause.after.old <= NODE * Fragmented::LIVE + Bytes::kib(32) * threads, "{pause:?}");
            assert_eq!((pause.after.young_used(), count_intact(m, &old.table)), (Bytes::ZERO, Fragmented::LIVE));
        });
    }
}

#[test]
fn collecting_at_every_nth_poll_pauses_that_often() {
    with_heap("-XX:CollectEveryNthPoll=5", |heap, m| {
        let kept = list(m, NODE * 100);
        assert_eq!(size_of_list(m, &kept), NODE * 100);
        let count = heap.pauses().iter().filter(|pause| pause.cause == Cause::Stress).count();
        assert!((19..=20).contains(&count), "{count}");
    });
}

//! Objects of half a region or more.

use g1gc::config::MarkingPhase;
use g1gc::telemetry::PauseKind;
use g1gc::{Any, Bytes, Collection, Mut, MutSlice, Ref, RegionKind};

use crate::support::*;

const LARGE: usize = 100_000;

#[test]
fn half_a_region_is_humongous_and_a_word_less_is_not() {
    with_heap("", |_, m| {
        for (length, kind) in [(2_045, RegionKind::Eden), (2_046, RegionKind::HumongousStart)] {
            let array = m.new_array::<u64>(length).unwrap();
            assert_eq!(kind_of(m, &array), kind);
        }
        let array = m.new_array::<u8>(LARGE).unwrap();
        let first = m.region_of(array.get(m));
        assert!(m.regions()[first + 1..first + 4].iter().all(|region| region.kind == RegionKind::HumongousRest));
    });
}

#[test]
fn dead_ones_are_freed_by_a_young_pause_even_if_they_hold_references() {
    with_heap("", |heap, m| {
        drop(m.new_array::<u8>(LARGE));
        drop(table(m, 5_000));
        let cyclic = m.new_array::<Ref<Any>>(LARGE).unwrap();
        cyclic.get(m)[LARGE - 1].set(m, Some(cyclic.get(m).erase()));
        drop(cyclic);
        m.collect(Collection::Young);
        let pause = heap.last_collection();
        assert_eq!((pause.kind, pause.humongous_freed, pause.after.humongous), (PauseKind::Young, 3, Bytes::ZERO));
        collect_every_way(m);
    });
}

#[test]
fn one_lives_exactly_as_long_as_its_only_referrer_holds_it() {
    for holder_collection in [None, Some(Collection::Young), Some(Collection::Concurrent), Some(Collection::Full)] {
        with_heap("-XX:MaxTenuringThreshold=2", |heap, m| {
            let holder = m.new_array::<Ref<[u8]>>(1).unwrap();
            let large = m.new_slice(&[7u8; LARGE]).unwrap();
            holder.get(m)[0].set(m, Some(large.get(m)));
            drop(large);
            holder_collection.into_iter().for_each(|collection| m.collect(collection));
            heap.finish_marking(m);
            (0..4).for_each(|_| m.collect(Collection::Young));
            assert_eq!(*holder.get(m)[0].swap(m, None).unwrap(), [7; LARGE]);
            m.collect(Collection::Young);
            assert_eq!(heap.last_collection().humongous_freed, 1, "{holder_collection:?}");
        });
    }
}

#[test]
fn passing_ones_need_no_marking_and_start_as_zeros() {
    with_heap("", |heap, m| {
        for _ in 0..100 {
            let array = m.new_array::<Mut<u8>>(Bytes::mib(1).0).unwrap();
            assert!(array.get(m).iter().step_by(509).all(|byte| byte.get() == 0));
            array.get(m).fill_with_value(0xff);
        }
        assert!(heap.pauses().iter().all(|pause| pause.kind == PauseKind::Young));
        assert!(heap.statistics().humongous_freed >= 84);
    });
}

#[test]
fn one_that_the_marker_has_yet_to_scan_is_not_freed_under_it() {
    for is_behind_an_overwritten_slot in [false, true] {
        with_heap("", |heap, m| {
            let (holder, large) = (m.new_array::<Ref<[Ref<Node>]>>(1).unwrap(), table(m, 5_000));
            holder.get(m)[0].set(m, Some(large.get(m)));
            let on_the_mark_stack = (!is_behind_an_overwritten_slot).then_some(large);
            heap.mark_until(m, MarkingPhase::AfterStart);
            let rescued = m.root(holder.get(m)[0].swap(m, None).unwrap()[4_000].get(m));
            drop(on_the_mark_stack);
            m.collect(Collection::Young);
            drop(m.new_slice(&[u64::MAX - 7; 5_000]));
            heap.finish_marking(m);
            assert_eq!(value_of(rescued.get(m)), 4_000);
            m.collect(Collection::Young);
            assert_eq!(heap.last_collection().after.humongous, Bytes::ZERO);
        });
    }
}

#[test]
fn one_freed_in_any_phase_leaves_no_mark_for_the_next_in_its_place() {
    for phase in PHASES {
        with_heap("", |heap, m| {
            let marked = table(m, 5_000);
            heap.mark_until(m, phase);
            drop((marked, m.new_array::<u8>(LARGE)));
            m.collect(Collection::Young);
            let during = table(m, 5_000);
            heap.finish_marking(m);
            m.collect(Collection::Young);
            let after = table(m, 5_000);
            m.collect(Collection::Concurrent);
            assert_eq!((count_intact(m, &during), count_intact(m, &after)), (5_000, 5_000));
            assert_eq!(heap.statistics().humongous_freed, 2, "{phase:?}");
        });
    }
}

#[test]
fn one_built_from_young_objects_keeps_them() {
    with_heap("", |_, m| {
        let table = m.root(m.alloc_array::<Ref<Node>>(5_000, |index| Some(node(m, index as u64, None))).unwrap());
        assert_eq!(kind_of(m, &table), RegionKind::HumongousStart);
        collect_every_way(m);
        assert_eq!(count_intact(m, &table), 5_000);
    });
}

//! The runtime's features, under each baseline and each collection of the old generation.

use std::sync::Arc;

use g1gc::{Bytes, Collection, Error, FinalizationQueue, Mutator, TaggedValue, WeakQueue};

use crate::support::{
    Node, Observed, PHASES, churn, collect_every_way, count_intact, list, node, rooted, size_of_list, table, turn_over,
    value_of,
};
use crate::under_each;

/// Runs `test` with a collection that finds dead old objects.
fn with_old_collection(test: impl Fn(&Observed, &mut Mutator, Collection)) {
    for collection in [Collection::Concurrent, Collection::Full] {
        under_each("", |heap, m| test(heap, m, collection));
    }
}

#[test]
fn a_table_survives_many_times_the_heap_in_turnover() {
    under_each("", |heap, m| {
        let table = table(m, 30_000);
        turn_over(m, &table, Bytes::mib(48));
        assert_eq!(count_intact(m, &table), 30_000);
        assert!(heap.statistics().full_pauses + heap.statistics().marking_cycles > 0);
    });
}

#[test]
fn a_weak_reference_is_cleared_and_queued_only_when_its_referent_dies() {
    with_old_collection(|_, m, collection| {
        let (queue, referent) = (m.root(WeakQueue::<Node>::new(m).unwrap()), rooted(m, 7));
        let weak = m.root(queue.get(m).watch(m, referent.get(m), TaggedValue::NULL).unwrap());
        collect_every_way(m);
        assert_eq!(value_of(weak.get(m).get(m)), 7);
        assert!(queue.get(m).pop(m).is_none());
        drop(referent);
        m.collect(collection);
        assert!(weak.get(m).get(m).is_none());
        assert!(queue.get(m).pop(m).is_some());
    });
}

#[test]
fn an_ephemeron_holds_its_value_for_as_long_as_its_key_lives() {
    with_old_collection(|_, m, collection| {
        let key = rooted(m, 1);
        let value = node(m, 2, Some(key.get(m)));
        let (ephemeron, watch) = (m.root(m.ephemeron(key.get(m), value).unwrap()), m.root(m.weak(value).unwrap()));
        collect_every_way(m);
        assert_eq!(value_of(ephemeron.get(m).get(m).unwrap().1), 2);
        drop(key);
        m.collect(collection);
        assert!(ephemeron.get(m).get(m).is_none() && watch.get(m).get(m).is_none());
    });
}

#[test]
fn a_finalized_object_comes_back_with_all_that_it_refers_to() {
    with_old_collection(|_, m, collection| {
        let queue = m.root(FinalizationQueue::<Node>::new(m).unwrap());
        let object = m.root(node(m, 1, Some(node(m, 2, None))));
        queue.get(m).register(m, object.get(m)).unwrap();
        collect_every_way(m);
        assert!(queue.get(m).pop(m).is_none());
        drop(object);
        m.collect(collection);
        churn(m, Bytes::mib(6));
        let revived = queue.get(m).pop(m).unwrap();
        assert_eq!((value_of(revived), value_of(revived.next.get(m))), (1, 2));
    });
}

#[test]
fn an_owned_value_is_dropped_when_its_old_owner_dies() {
    with_old_collection(|_, m, collection| {
        let value = Arc::new(());
        let owner = m.root(m.alloc_owned(value.clone(), Bytes::ZERO).unwrap());
        collect_every_way(m);
        assert_eq!(Arc::strong_count(&value), 2);
        drop(owner);
        m.collect(collection);
        assert_eq!(Arc::strong_count(&value), 1);
    });
}

#[test]
fn a_pinned_object_stays_put_and_keeps_what_it_refers_to() {
    under_each("", |_, m| {
        let pin = m.pin(node(m, 1, None)).unwrap();
        churn(m, Bytes::kib(256));
        pin.get(m).next.set(m, Some(node(m, 2, None)));
        collect_every_way(m);
        assert!(std::ptr::eq(pin.as_ptr(), pin.get(m).view()));
        assert_eq!(value_of(pin.get(m).next.get(m)), 2);
    });
}

#[test]
fn humongous_objects_that_die_young_need_no_full_collection() {
    under_each("", |heap, m| {
        (0..100).for_each(|_| drop(m.new_array::<u8>(Bytes::kib(500).0).unwrap()));
        assert!(heap.statistics().humongous_freed > 80);
        assert_eq!(heap.statistics().full_pauses, 0);
    });
}

#[test]
fn an_old_humongous_object_is_freed_once_it_is_dead() {
    with_old_collection(|heap, m, collection| {
        let table = table(m, 10_000);
        collect_every_way(m);
        assert_eq!((count_intact(m, &table), heap.statistics().humongous_freed), (10_000, 0));
        drop(table);
        m.collect(collection);
        assert_eq!(heap.statistics().humongous_freed, 1);
    });
}

#[test]
fn holding_a_cycle_at_any_point_loses_nothing() {
    for phase in PHASES {
        under_each("", |heap, m| {
            let table = table(m, 10_000);
            heap.mark_until(m, phase);
            turn_over(m, &table, Bytes::mib(6));
            heap.finish_marking(m);
            turn_over(m, &table, Bytes::mib(2));
            assert_eq!(count_intact(m, &table), 10_000);
        });
    }
}

#[test]
fn live_objects_may_fill_nearly_the_whole_heap_before_it_is_out_of_memory() {
    under_each("-Xmx8m", |_, m| {
        let kept = list(m, Bytes::mib(7));
        assert_eq!(m.new_array::<u8>(Bytes::mib(2).0).err(), Some(Error::OutOfMemory));
        assert_eq!(size_of_list(m, &kept), Bytes::mib(7));
        drop(kept);
        assert!(m.new_array::<u8>(Bytes::mib(6).0).is_ok());
    });
}

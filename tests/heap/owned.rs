//! Objects that own Rust values, and memory outside the heap.

use std::sync::Arc;

use g1gc::telemetry::{Cause, PauseKind};
use g1gc::{Bytes, Collection, FinalizationQueue};

use crate::support::*;

#[test]
fn a_value_is_dropped_once_when_its_owner_dies_or_else_with_the_heap() {
    for collection in COLLECTIONS {
        let token = Arc::new(7);
        with_heap("", |heap, m| {
            let own = || m.alloc_owned(token.clone(), Bytes(10)).unwrap();
            let kept = m.root(own());
            (0..1_000).for_each(|_| _ = own());
            assert_eq!((Arc::strong_count(&token), heap.off_heap()), (1_002, Bytes(10_010)));
            m.collect(collection);
            assert_eq!((Arc::strong_count(&token), heap.off_heap()), (2, Bytes(10)));
            collect_every_way(m);
            assert_eq!((Arc::strong_count(&token), ***kept.get(m)), (2, 7));
            std::mem::forget(kept);
        });
        assert_eq!(Arc::strong_count(&token), 1);
    }
}

#[test]
fn a_value_outlasts_the_finalization_of_its_owner() {
    for collection in COLLECTIONS {
        let token = Arc::new(7);
        with_heap("", |_, m| {
            let queue = m.root(FinalizationQueue::new(m).unwrap());
            queue.get(m).register(m, m.alloc_owned(token.clone(), Bytes::ZERO).unwrap()).unwrap();
            m.collect(collection);
            collect_every_way(m);
            assert_eq!((***queue.get(m).pop(m).unwrap(), Arc::strong_count(&token)), (7, 2));
            m.collect(Collection::Concurrent);
            assert_eq!(Arc::strong_count(&token), 1);
        });
    }
}

#[test]
fn a_value_may_hold_a_root_which_goes_with_it() {
    with_heap("", |_, m| {
        let large = m.new_array::<u8>(Bytes::mib(10).0).unwrap();
        m.alloc_owned(m.global(large.get(m)).unwrap(), Bytes::ZERO).unwrap();
        drop(large);
        let large = m.new_array::<u8>(Bytes::mib(10).0).unwrap();
        std::mem::forget(m.root(m.alloc_owned(m.global(large.get(m)).unwrap(), Bytes::ZERO).unwrap()));
    });
}

#[test]
fn off_heap_bytes_of_passing_owners_start_young_pauses() {
    with_heap("", |heap, m| {
        for _ in 0..1_000 {
            m.poll().unwrap();
            m.alloc_owned((), Bytes::mib(1)).unwrap();
            assert!(heap.off_heap() <= Bytes::mib(100));
        }
        assert!(heap.pauses().iter().all(|pause| pause.cause == Cause::OffHeapGrowth));
    });
}

#[test]
fn off_heap_bytes_of_owners_that_die_old_start_cycles() {
    with_heap("-XX:MaxTenuringThreshold=0", |heap, m| {
        let mut window = std::collections::VecDeque::new();
        for _ in 0..2_000 {
            m.poll().unwrap();
            window.push_front(m.root(m.alloc_owned((), Bytes::mib(1)).unwrap()));
            window.truncate(50);
            m.advance_marking();
            assert!(heap.off_heap() <= Bytes::mib(500), "{}", heap.off_heap());
        }
        assert!(heap.pauses_of(PauseKind::Full).is_empty());
    });
}

#[test]
fn reported_bytes_count_until_they_are_released() {
    with_heap("", |heap, m| {
        m.report_off_heap(Bytes::mib(100));
        m.release_off_heap(Bytes::mib(99));
        m.poll().unwrap();
        assert_eq!((heap.off_heap(), heap.pauses().len()), (Bytes::mib(1), 0));
        m.report_off_heap(Bytes(usize::MAX));
        m.poll().unwrap();
        assert_eq!(heap.last_collection().cause, Cause::OffHeapGrowth);
        (0..2).for_each(|_| m.release_off_heap(Bytes(usize::MAX)));
        assert_eq!(heap.off_heap(), Bytes::ZERO);
    });
}

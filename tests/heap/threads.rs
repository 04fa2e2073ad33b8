//! Several threads on a heap, and several heaps in a process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use g1gc::{Bytes, Collection, Heap, Mut, Mutator};

use crate::support::*;

#[test]
fn threads_push_onto_one_list_and_count_in_one_field_while_all_collect() {
    let heap = Observed::new(verified("-Xmn512k"));
    let (head, count) = heap.attach(|m| {
        let count = m.new_array::<Mut<u64>>(1).unwrap();
        (m.global(None).unwrap(), m.global(count.get(m)).unwrap())
    });
    let push = |m: &mut Mutator, value: u64| {
        m.poll().unwrap();
        let (new, counter) = (node(m, value, head.get(m)), &count.get(m).view()[0]);
        while let Err(other) = head.slot(m).compare_exchange(m, new.next.get(m), Some(new)) {
            new.next.set(m, other);
        }
        let mut seen = counter.get();
        while let Err(other) = counter.compare_exchange(seen, seen + 1) {
            seen = other;
        }
        if value.is_multiple_of(1_000) {
            m.collect(COLLECTIONS[value as usize % 3]);
        }
    };
    let work = |first: u64| heap.attach(|m| (first..first + 2_000).for_each(|value| push(m, value)));
    thread::scope(|scope| (0..4).for_each(|index| _ = scope.spawn(move || work(index * 2_000))));
    heap.attach(|m| {
        let mut values: Vec<_> = std::iter::successors(head.get(m), |it| it.next.get(m)).map(value_of).collect();
        values.sort_unstable();
        assert!(values.into_iter().eq(0..8_000));
        assert_eq!(count.get(m)[0].get(), 8_000);
    });
}

#[test]
fn pauses_go_ahead_during_a_blocking_section_and_update_its_roots() {
    with_heap("", |heap, m| {
        let kept = rooted(m, 7);
        let before = address(kept.get(m));
        m.blocking(|| thread::scope(|scope| _ = scope.spawn(|| heap.attach(|m| m.collect(Collection::Young)))));
        assert_ne!(address(kept.get(m)), before);
        assert_eq!(value_of(kept.get(m)), 7);
    });
}

#[test]
fn threads_attach_and_detach_while_another_collects() {
    let (heap, is_over) = (Observed::new(verified("-Xmx4m")), AtomicBool::new(false));
    let visit = |m: &mut Mutator| {
        let kept = list(m, Bytes::kib(4));
        m.blocking(thread::yield_now);
        assert_eq!(size_of_list(m, &kept), Bytes::kib(4));
    };
    let keep_visiting = || {
        while !is_over.load(Ordering::Relaxed) {
            heap.attach(visit);
        }
    };
    thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(keep_visiting));
        heap.attach(|m| (0..5).for_each(|_| collect_every_way(m)));
        is_over.store(true, Ordering::Relaxed);
    });
    assert_eq!(heap.attach(|m| m.census()), []);
}

#[test]
fn a_pause_in_one_heap_neither_stops_nor_waits_for_another() {
    let other = Observed::new(verified(""));
    with_heap("", |heap, m| {
        let kept = node(m, 1, None);
        let work = |m: &mut Mutator| {
            let kept = list(m, Bytes::kib(64));
            collect_every_way(m);
            size_of_list(m, &kept)
        };
        assert_eq!(thread::scope(|scope| scope.spawn(|| other.attach(work)).join().unwrap()), Bytes::kib(64));
        assert_eq!((value_of(kept), heap.pauses().len()), (1, 0));
        assert_eq!(m.blocking(|| other.attach(work)), Bytes::kib(64));
    });
}

#[test]
fn a_thread_that_never_polls_is_named_in_a_warning() {
    let heap = Observed::new(steady("-XX:SafepointTimeoutDelay=1"));
    let (attached, wait) = mpsc::channel();
    let hog = |_: &mut Mutator| {
        attached.send(()).unwrap();
        eventually(|| !heap.warnings().is_empty());
    };
    thread::scope(|scope| {
        thread::Builder::new().name("the hog".into()).spawn_scoped(scope, || Heap::attach(&heap, hog)).unwrap();
        wait.recv().unwrap();
        heap.attach(|m| m.collect(Collection::Young));
    });
    let warning = &heap.warnings()[0];
    assert!(warning.contains("the hog") && !warning.contains("never_polls"), "{warning}");
    assert_eq!(heap.pauses().len(), 1);
}

//! Finalization queues, and resurrection.

use g1gc::{Collection, FinalizationQueue};

use crate::support::*;

#[test]
fn a_dead_object_is_queued_once_with_all_that_it_refers_to() {
    for collection in COLLECTIONS {
        with_heap("", |_, m| {
            let (queue, live) = (m.root(FinalizationQueue::new(m).unwrap()), rooted(m, 0));
            let dead = node(m, 1, Some(node(m, 2, None)));
            let weak = m.root(m.weak(dead).unwrap());
            [live.get(m), dead].into_iter().for_each(|object| queue.get(m).register(m, object).unwrap());
            m.collect(collection);
            let revived = m.root(queue.get(m).pop(m).unwrap());
            assert_eq!(weak.get(m).get(m), None);
            collect_every_way(m);
            assert_eq!([Some(revived.get(m)), revived.get(m).next.get(m)].map(value_of), [1, 2]);
            drop(revived);
            collect_every_way(m);
            assert_eq!(queue.get(m).pop(m), None);
        });
    }
}

#[test]
fn a_resurrected_object_can_be_registered_again() {
    with_heap("", |_, m| {
        let queue = m.root(FinalizationQueue::new(m).unwrap());
        queue.get(m).register(m, node(m, 1, None)).unwrap();
        for collection in COLLECTIONS.into_iter().chain([Collection::Concurrent]) {
            m.collect(collection);
            let revived = queue.get(m).pop(m).unwrap();
            assert_eq!((value_of(revived), queue.get(m).pop(m)), (1, None));
            queue.get(m).register(m, revived).unwrap();
        }
    });
}

#[test]
fn a_dead_cycle_is_queued_whole_and_once_for_each_registration() {
    with_heap("", |_, m| {
        let (queue, one) = (m.root(FinalizationQueue::new(m).unwrap()), node(m, 1, None));
        let other = node(m, 10, Some(one));
        one.next.set(m, Some(other));
        [one, one, other].into_iter().for_each(|object| queue.get(m).register(m, object).unwrap());
        collect_every_way(m);
        assert_eq!(std::iter::from_fn(|| queue.get(m).pop(m)).map(|it| value_of(it.next.get(m))).sum::<u64>(), 21);
    });
}

#[test]
fn an_old_object_is_revived_whatever_interrupts_the_cycle_that_finds_it() {
    let interruptions = PHASES.into_iter().flat_map(|phase| [(phase, Collection::Young), (phase, Collection::Full)]);
    for (phase, interruption) in interruptions {
        with_heap("", |heap, m| {
            let (old, queue) = (Fragmented::new(m), m.root(FinalizationQueue::new(m).unwrap()));
            let dead = old.take(m, 800);
            dead.next.set(m, Some(old.take(m, 8_000)));
            queue.get(m).register(m, dead).unwrap();
            heap.mark_until(m, phase);
            m.collect(interruption);
            heap.finish_marking(m);
            m.collect(Collection::Young);
            let revived = queue.get(m).pop(m).unwrap();
            assert_eq!((value_of(revived), value_of(revived.next.get(m)), queue.get(m).pop(m)), (800, 8_000, None));
        });
    }
}

#[test]
fn a_humongous_object_is_revived_and_not_freed_early() {
    with_heap("", |_, m| {
        let queue = m.root(FinalizationQueue::new(m).unwrap());
        queue.get(m).register(m, m.alloc_slice(&[7u64; 5_000]).unwrap()).unwrap();
        collect_every_way(m);
        assert_eq!(*queue.get(m).pop(m).unwrap(), [7; 5_000]);
    });
}

//! Weak and soft references, and the queue of cleared ones.

use g1gc::config::MarkingPhase;
use g1gc::{Bytes, Collection, Error, Mutator, RegionKind, TaggedValue, WeakQueue};

use crate::support::*;

#[test]
fn a_weak_reference_follows_a_live_object_and_is_cleared_with_a_dead_one() {
    for collection in COLLECTIONS {
        with_heap("", |_, m| {
            let live = rooted(m, 1);
            let [to_live, to_dead] = [live.get(m), node(m, 2, None)].map(|object| m.root(m.weak(object).unwrap()));
            let to_humongous = m.root(m.weak(m.alloc_blank::<u8>(50_000).unwrap()).unwrap());
            m.collect(collection);
            assert_eq!((to_live.get(m).get(m), to_dead.get(m).get(m)), (Some(live.get(m)), None));
            m.collect(Collection::Concurrent);
            assert_eq!(to_humongous.get(m).get(m), None);
            collect_every_way(m);
            assert_eq!(to_live.get(m).get(m), Some(live.get(m)));
            drop(live);
            m.collect(Collection::Concurrent);
            assert_eq!(to_live.get(m).get(m), None);
        });
    }
}

#[test]
fn a_weak_read_during_marking_keeps_the_referent_and_after_remark_finds_nothing() {
    for (index, phase) in PHASES.into_iter().enumerate() {
        with_heap("", |heap, m| {
            let (holder, target) = (rooted(m, 0), m.root(node(m, 1, Some(node(m, 2, None)))));
            let weak = m.root(m.weak(target.get(m)).unwrap());
            m.collect(Collection::Full);
            drop(target);
            heap.mark_until(m, phase);
            holder.get(m).next.set(m, weak.get(m).get(m));
            heap.finish_marking(m);
            collect_every_way(m);
            let kept = holder.get(m).next.get(m);
            assert_eq!(kept.map(|target| value_of(target.next.get(m))), (index < 2).then_some(2), "{phase:?}");
            assert_eq!(weak.get(m).get(m), kept);
        });
    }
}

#[test]
fn a_weak_reference_made_during_marking_never_dangles() {
    for phase in PHASES {
        with_heap("", |heap, m| {
            let target = rooted(m, 1);
            heap.mark_until(m, phase);
            let weak = m.root(m.weak(target.get(m)).unwrap());
            drop(target);
            m.collect(Collection::Young);
            heap.finish_marking(m);
            m.collect(Collection::Concurrent);
            assert_eq!(weak.get(m).get(m), None);
        });
    }
}

fn drain(m: &Mutator, queue: &WeakQueue<Node>) -> Vec<u64> {
    let mut tokens: Vec<_> =
        std::iter::from_fn(|| queue.pop(m)).map(|weak| value_of(weak.token(m).downcast())).collect();
    tokens.sort_unstable();
    tokens
}

#[test]
fn each_cleared_reference_joins_its_queue_once_unless_it_is_dead_itself() {
    for collection in COLLECTIONS {
        with_heap("", |_, m| {
            let (queue, live) = (m.root(WeakQueue::new(m).unwrap()), rooted(m, 0));
            let watch = |object, token| queue.get(m).watch(m, object, node(m, token, None).into()).unwrap();
            let _kept: Vec<_> = (0..600).map(|token| m.root(watch(node(m, 0, None), token))).collect();
            let (_uncleared, _) = (m.root(watch(live.get(m), 600)), watch(node(m, 0, None), 601));
            m.collect(collection);
            assert!(drain(m, &queue.get(m)).into_iter().eq(0..600));
            collect_every_way(m);
            assert_eq!(drain(m, &queue.get(m)), [0u64; 0]);
        });
    }
}

#[test]
fn a_young_reference_that_waits_only_in_an_old_queue_is_kept_in_every_phase() {
    for phase in PHASES {
        with_heap("", |heap, m| {
            let queue = m.root(WeakQueue::new(m).unwrap());
            heap.mark_until(m, phase);
            assert_eq!(kind_of(m, &queue), RegionKind::Old);
            for token in 0..3 {
                let _weak = m.root(queue.get(m).watch(m, node(m, 0, None), node(m, token, None).into()).unwrap());
                m.collect(Collection::Young);
            }
            heap.finish_marking(m);
            collect_every_way(m);
            assert_eq!(drain(m, &queue.get(m)), [0, 1, 2]);
        });
    }
}

#[test]
fn references_cleared_by_marking_reach_the_queue_whatever_interrupts_it() {
    let interruptions = PHASES.into_iter().flat_map(|phase| [(phase, Collection::Young), (phase, Collection::Full)]);
    for (phase, interruption) in interruptions {
        with_heap("", |heap, m| {
            let (queue, target) = (m.root(WeakQueue::new(m).unwrap()), rooted(m, 0));
            let _weak = m.root(queue.get(m).watch(m, target.get(m), node(m, 7, None).into()).unwrap());
            m.collect(Collection::Full);
            drop(target);
            heap.mark_until(m, phase);
            m.collect(interruption);
            heap.finish_marking(m);
            assert_eq!(drain(m, &queue.get(m)), [7], "{phase:?}, {interruption:?}");
        });
    }
}

#[test]
fn references_taken_from_a_queue_that_marking_has_yet_to_scan_are_kept() {
    with_heap("", |heap, m| {
        let queue = m.root(WeakQueue::new(m).unwrap());
        let watch = |token| m.root(queue.get(m).watch(m, node(m, 0, None), node(m, token, None).into()).unwrap());
        let watches = [1, 2, 3].map(watch);
        m.collect(Collection::Full);
        drop(watches);
        heap.mark_until(m, MarkingPhase::AfterStart);
        let taken = [(); 2].map(|()| m.root(queue.get(m).pop(m).unwrap()));
        heap.finish_marking(m);
        let tokens = taken.iter().map(|weak| value_of(weak.get(m).token(m).downcast()));
        assert_eq!(tokens.chain(drain(m, &queue.get(m))).sum::<u64>(), 6);
    });
}

#[test]
fn a_soft_reference_is_cleared_only_when_memory_runs_out() {
    with_heap("", |_, m| {
        let (cached, strong) = (m.new_array::<u8>(Bytes::mib(9).0).unwrap(), rooted(m, 1));
        let (soft, weak) = (m.root(m.soft(cached.get(m)).unwrap()), m.root(m.weak(cached.get(m)).unwrap()));
        let soft_to_strong = m.root(m.soft(strong.get(m)).unwrap());
        drop(cached);
        collect_every_way(m);
        churn(m, Bytes::mib(16));
        assert!(soft.get(m).get(m).is_some() && weak.get(m).get(m).is_some());
        assert_eq!(weak.get(m).token(m), TaggedValue::NULL);
        assert_eq!(m.new_array::<u8>(Bytes::mib(9).0).err(), None::<Error>);
        assert_eq!((soft.get(m).get(m), weak.get(m).get(m)), (None, None));
        assert_eq!(value_of(soft_to_strong.get(m).get(m)), 1);
    });
}

#[test]
fn a_weak_reference_in_a_survivor_region_never_dangles_when_its_old_referent_dies() {
    for phase in PHASES {
        with_heap("-XX:InitiatingHeapOccupancyPercent=0", |heap, m| {
            let target = m.new_slice(&[7u64; 5_000]).unwrap();
            m.collect(Collection::Full);
            heap.finish_marking(m);
            let (weak, keeps_it_from_young_pauses) =
                (m.root(m.weak(target.get(m)).unwrap()), m.new_array(3_000).unwrap());
            g1gc::Ref::<[u64]>::set(&keeps_it_from_young_pauses.get(m)[0], m, Some(target.get(m)));
            drop((target, keeps_it_from_young_pauses));
            heap.hold_marking(Some(phase));
            m.collect(Collection::Young);
            assert_eq!(kind_of(m, &weak), RegionKind::Survivor);
            m.advance_marking();
            m.collect(Collection::Young);
            heap.finish_marking(m);
            assert!(weak.get(m).get(m).is_none_or(|target| *target == [7; 5_000]));
            (0..2).for_each(|_| m.collect(Collection::Concurrent));
            assert_eq!(weak.get(m).get(m), None);
        });
    }
}

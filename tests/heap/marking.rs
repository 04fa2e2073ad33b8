//! The concurrent cycle, and what the program may do in each of its phases.

use g1gc::config::MarkingPhase;
use g1gc::telemetry::{ConcurrentPhase, Event, PauseKind};
use g1gc::{Bytes, Collection, Gc, Heap, Mutator, Ref, RegionKind, SlotSlice};

use crate::support::*;

#[test]
fn a_cycle_frees_wholly_dead_regions_without_copying() {
    with_heap("", |heap, m| {
        let (kept, dead) = (list(m, Bytes::mib(1)), list(m, Bytes::mib(2)));
        m.collect(Collection::Full);
        drop(dead);
        m.collect(Collection::Concurrent);
        heap.finish_marking(m);
        let mut pauses = heap.pauses().split_off(1);
        // A remark that runs out of time is tried again.
        pauses.dedup_by_key(|pause| pause.kind);
        let kinds: Vec<_> = pauses.iter().map(|pause| pause.kind).collect();
        assert_eq!(kinds, [PauseKind::ConcurrentStart, PauseKind::Remark, PauseKind::Cleanup]);
        assert!(pauses[2].before.old >= Bytes::mib(3) && pauses[2].after.old <= Bytes::kib(1024 + 64));
        assert_eq!((heap.statistics().copied, heap.statistics().marking_cycles), (Bytes::ZERO, 1));
        assert_eq!(size_of_list(m, &kept), Bytes::mib(1));
    });
}

#[test]
fn workers_finish_a_cycle_while_the_program_does_nothing() {
    with_heap("-XX:InitiatingHeapOccupancyPercent=0", |heap, m| {
        let kept = list(m, Bytes::mib(2));
        m.collect(Collection::Young);
        m.blocking(|| eventually(|| heap.statistics().marking_cycles == 1));
        assert!(heap.statistics().assist_time.is_zero() && !heap.statistics().worker_time.is_zero());
        assert_eq!(size_of_list(m, &kept), Bytes::mib(2));
    });
}

#[test]
fn a_reference_moved_out_of_an_unscanned_object_is_not_lost() {
    type Take = for<'m> fn(&'m Mutator, &[Ref<Node>]) -> Option<Gc<'m, Node>>;
    let ways: [Take; 5] = [
        |m, slots| (slots[0].get(m), slots[0].set(m, None)).0,
        |m, slots| slots[0].swap(m, None),
        |m, slots| slots[0].compare_exchange(m, slots[0].get(m), None).unwrap(),
        |m, slots| (slots[0].get(m), slots.fill_with_value(m, None)).0,
        |m, slots| (slots[0].get(m), slots[..1].copy_from(m, &slots[1..])).0,
    ];
    for take in ways {
        with_heap("", |heap, m| {
            let unscanned = table(m, 2);
            let watch = m.root(m.weak(unscanned.get(m)[0].get(m).unwrap()).unwrap());
            heap.mark_until(m, MarkingPhase::AfterStart);
            let never_scanned = m.root(node(m, 9, take(m, &unscanned.get(m))));
            heap.finish_marking(m);
            assert_eq!(value_of(never_scanned.get(m).next.get(m)), 0);
            assert_eq!(value_of(watch.get(m).get(m)), 0);
        });
    }
}

#[test]
fn what_a_thread_overwrote_just_before_detaching_is_marked() {
    with_heap("", |heap, m| {
        let (holder, rescued) = (m.global(node(m, 0, Some(node(m, 1, None)))).unwrap(), m.global(None).unwrap());
        heap.mark_until(m, MarkingPhase::AfterStart);
        m.blocking(|| heap.attach(|m| rescued.set(m, Some(node(m, 2, holder.get(m).next.swap(m, None))))));
        heap.finish_marking(m);
        assert_eq!(value_of(rescued.get(m).unwrap().next.get(m)), 1);
    });
}

#[test]
fn an_old_object_held_only_by_a_survivor_is_marked_even_if_that_moves() {
    for moves in [0, 2] {
        with_heap("-XX:InitiatingHeapOccupancyPercent=0", |heap, m| {
            let old = rooted(m, 1);
            m.collect(Collection::Full);
            let survivor = m.root(node(m, 0, Some(old.get(m))));
            drop(old);
            heap.hold_marking(Some(MarkingPhase::AfterStart));
            m.collect(Collection::Young);
            assert_eq!(heap.last_collection().kind, PauseKind::ConcurrentStart);
            assert_eq!(kind_of(m, &survivor), RegionKind::Survivor);
            (0..moves).for_each(|_| m.collect(Collection::Young));
            heap.finish_marking(m);
            assert_eq!(value_of(survivor.get(m).next.get(m)), 1);
        });
    }
}

#[test]
fn objects_made_and_promoted_in_any_phase_survive_the_cycle() {
    for phase in PHASES {
        with_heap("-XX:MaxTenuringThreshold=0", |heap, m| {
            drop(list(m, Bytes::kib(50)));
            heap.mark_until(m, phase);
            let (small, large) = (list(m, Bytes::kib(200)), table(m, 3_000));
            m.collect(Collection::Young);
            heap.finish_marking(m);
            collect_every_way(m);
            assert_eq!((size_of_list(m, &small), count_intact(m, &large)), (Bytes::kib(200), 3_000));
        });
    }
}

#[test]
fn a_full_collection_aborts_a_cycle_in_any_phase_and_the_next_starts_clean() {
    for phase in PHASES {
        with_heap("", |heap, m| {
            let (old, dies_later) = (Fragmented::new(m), rooted(m, 0));
            let watch = m.root(m.weak(dies_later.get(m)).unwrap());
            heap.mark_until(m, phase);
            drop(dies_later);
            m.collect(Collection::Full);
            assert_eq!(watch.get(m).get(m), None, "marks from before were trusted at {phase:?}");
            let was_aborted = |event: &Event| matches!(event, Event::Concurrent(it) if it.phase == ConcurrentPhase::Cycle && it.aborted);
            assert!(heap.events().iter().any(was_aborted));
            heap.finish_marking(m);
            collect_every_way(m);
            assert_eq!((count_intact(m, &old.table), heap.statistics().marking_cycles), (Fragmented::LIVE, 1));
        });
    }
}

#[test]
fn a_full_collection_may_race_with_bitmap_clearing_and_the_return_of_memory() {
    with_built(steady("-Xmx256m -XX:-PoisonFreedRegions -XX:ConcGCThreads=2"), |heap, m| {
        let kept = list(m, Bytes::kib(300));
        for _ in 0..10 {
            let passing = m.new_array::<u8>(Bytes::mib(120).0).unwrap();
            heap.mark_until(m, MarkingPhase::BeforeBitmapClear);
            drop(passing);
            heap.hold_marking(None);
            m.collect(Collection::Full);
            assert_eq!((size_of_list(m, &kept), m.verify()), (Bytes::kib(300), Ok(())));
        }
    });
}

#[test]
fn a_program_with_old_garbage_gets_cycles_unasked_with_the_default_options() {
    with_built(Heap::builder().max_heap(Bytes::mib(16)), |heap, m| {
        let table = table(m, 40_000);
        turn_over(m, &table, Bytes::mib(64));
        assert_eq!((count_intact(m, &table), m.verify()), (40_000, Ok(())));
        assert!(!heap.pauses_of(PauseKind::Cleanup).is_empty() && !heap.pauses_of(PauseKind::Mixed).is_empty());
    });
}

#[test]
fn a_cleanup_that_outlasts_its_pause_goes_on_in_others_and_frees_as_much() {
    let cleaned = |flag: &str| {
        with_built(steady(flag), |heap, m| {
            let (kept, dropped) = (list(m, Bytes::mib(1)), list(m, Bytes::mib(6)));
            m.collect(Collection::Full);
            drop(dropped);
            m.collect(Collection::Concurrent);
            m.verify().unwrap();
            let cleanups = heap.pauses_of(PauseKind::Cleanup);
            (cleanups.len(), (cleanups.last().unwrap().after.old, size_of_list(m, &kept)))
        })
    };
    let roomy = "-Xmn12m -XX:G1HeapRegionSize=32k";
    let (whole, in_parts) = (cleaned(roomy), cleaned(&format!("{roomy} -XX:MaxGCPauseMillis=0.001")));
    assert!(whole.0 == 1 && in_parts.0 > 1);
    assert!(in_parts.1.0 < Bytes::mib(2) && in_parts.1.1 == whole.1.1);
}

#[test]
fn a_cycle_is_counted_by_the_time_that_collecting_it_returns() {
    let heap = Heap::with_flags(["-Xmx4m"]).unwrap();
    heap.attach(|m| {
        for cycles in 1..=300 {
            m.collect(Collection::Concurrent);
            assert_eq!(heap.statistics().marking_cycles, cycles);
        }
    });
}

//! Pauses led from a thread pool, and pauses under unusual options.

use g1gc::{Collection, Mut, MutSlice, Ref, TaggedValue, Weak, WeakQueue};
use rayon::prelude::*;

use crate::heap;

#[test]
fn a_pause_led_from_the_programs_rayon_pool_runs_none_of_its_jobs() {
    let heap = heap(&["-XX:ParallelGCThreads=2"]);
    let _enough_for_two_lanes: Vec<_> =
        heap.attach(|m| (0..100).map(|_| m.new_array::<u8>(100_000).and_then(|it| m.global(it.get(m)))).collect());
    (0..64).into_par_iter().for_each(|_| heap.attach(|m| m.collect(Collection::Full)));
    assert_eq!(heap.statistics().full_pauses, 64);
}

#[test]
fn a_cycle_ends_though_every_mixed_pause_fails_and_must_take_several_regions() {
    let heap = heap(&["-XX:EvacuationFailurePercent=100", "-XX:G1HeapWastePercent=0", "-XX:G1MixedGCCountTarget=4"]);
    heap.attach(|m| {
        let all: Vec<_> = (0..300).map(|_| m.new_array::<u8>(100_000).unwrap()).collect();
        m.collect(Collection::Full);
        let _kept: Vec<_> = all.into_iter().step_by(10).collect();
        m.collect(Collection::Concurrent);
    });
    assert!(heap.statistics().mixed_pauses > 0);
}

#[test]
fn references_queued_by_a_full_collection_leave_no_remembered_slots_behind() {
    let flags = ["-XX:+G1KeepAllRememberedSets", "-XX:G1HeapWastePercent=0", "-XX:G1MixedGCLiveThresholdPercent=20"];
    heap(&[&flags[..], &["-XX:ConcGCThreads=1", "-XX:ParallelGCThreads=1", "-Xmn40m"]].concat()).attach(|m| {
        const WEAKS: usize = 60_000;
        // When this goes, the integers slide down over the queue's old place.
        let garbage = m.root(m.alloc_blank::<u8>(200_000).unwrap());
        let queue = m.root(WeakQueue::<u64>::new(m).unwrap());
        let integers = m.root(m.alloc_blank::<Mut<u64>>(50_000).unwrap());
        let _padding = [(); 2].map(|()| m.root(m.alloc_blank::<u8>(300_000).unwrap()));
        let target = m.root(m.alloc(7u64).unwrap());
        let watch = |_| queue.get(m).watch(m, target.get(m), TaggedValue::NULL).ok();
        let weaks = m.root(m.alloc_array::<Ref<Weak<u64>>>(WEAKS, watch).unwrap());
        m.collect(Collection::Full);
        drop((garbage, target));
        m.collect(Collection::Full);
        assert_eq!(std::iter::from_fn(|| queue.get(m).pop(m)).count(), WEAKS);
        let kept = m.root(weaks.get(m)[WEAKS / 2].get(m).unwrap());
        drop(weaks);
        let address = u64::from_str_radix(&format!("{:p}", kept.get(m))[2..], 16).unwrap();
        integers.get(m).fill_with_value(address);
        m.collect(Collection::Concurrent);
        assert!(integers.get(m).iter().all(|integer| integer.get() == address));
    });
}

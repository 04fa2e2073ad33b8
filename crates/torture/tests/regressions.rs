//! Faults that the torture test found, each cut down to a small program.

use g1gc::config::MarkingPhase;
use g1gc::{Collection, FinalizationQueue, Heap, Ref};

#[test]
fn the_verifier_accepts_a_heap_in_which_revival_is_half_done() {
    // Whether a pause falls between the steps is up to the scheduler.
    (0..10).for_each(|_| verify_during_revival());
}

fn verify_during_revival() {
    const OBJECTS: usize = 20_000;
    // So short a target lets a pause in after each step of reference processing.
    let heap = Heap::with_flags(["-Xmx16m", "-XX:+G1KeepAllRememberedSets", "-XX:MaxGCPauseMillis=0.001"]).unwrap();
    heap.attach(|m| {
        let objects = m.new_array::<Ref<[u64; 8]>>(OBJECTS).unwrap();
        objects.get(m).iter().for_each(|slot| slot.set(m, Some(m.alloc([7; 8]).unwrap())));
        m.collect(Collection::Full);
        let queue = m.root(FinalizationQueue::new(m).unwrap());
        objects.get(m).iter().for_each(|slot| queue.get(m).register(m, slot.get(m).unwrap()).unwrap());
        m.collect(Collection::Full);
        drop(objects);
        heap.hold_marking(Some(MarkingPhase::BeforeClearingReferences));
        m.collect(Collection::Concurrent);
        heap.hold_marking(None);
        while queue.get(m).pop(m).is_none() {
            m.verify().unwrap();
        }
    });
}

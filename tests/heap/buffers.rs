//! However threads give their buffers back, the memory is used again and counts toward the next pause.

use std::sync::Arc;

use g1gc::{Bytes, Heap, Mutator};

use crate::support::*;

/// Runs `test` under each collector, with regions as small as a budget and larger, and with no other flag.
fn in_each_heap(test: impl Fn(&Observed)) {
    for collector in COLLECTORS {
        for size in ["-Xmx32m", "-Xmx2g"] {
            println!("{collector} {size}");
            test(&Observed::new(Heap::builder().flags([collector, size])));
        }
    }
}

/// Makes `calls`, which each allocate one node that dies.
fn costs_only_its_objects(calls: usize, call: impl Fn(&Heap)) {
    in_each_heap(|heap| {
        (0..calls).for_each(|_| call(heap));
        let (eden, slack) = (heap.statistics().occupancy.eden, heap.layout().region_size + Bytes::kib(384));
        assert!(heap.pauses().is_empty() && eden <= NODE * calls + slack, "{eden}");
    });
}

fn one_node(m: &mut Mutator) {
    node(m, 0, None);
}

#[test]
fn attaching_for_each_call_costs_only_what_is_allocated() {
    costs_only_its_objects(3000, |heap| heap.attach(one_node));
}

#[test]
fn a_thread_for_each_call_costs_only_what_is_allocated() {
    costs_only_its_objects(300, |heap| std::thread::scope(|scope| drop(scope.spawn(|| heap.attach(one_node)))));
}

#[test]
fn attachments_that_overlap_cost_only_what_is_allocated() {
    costs_only_its_objects(3000, |heap| {
        heap.attach(|m| {
            m.alloc([0u64; 7]).unwrap();
            m.blocking(|| heap.attach(|m| _ = m.alloc([0u64; 7]).unwrap()));
        });
    });
}

#[test]
fn hundreds_of_blocking_attachments_hold_only_a_few_buffers() {
    fn nest(heap: &Heap, depth: usize) {
        heap.attach(|m| {
            one_node(m);
            m.blocking(|| (depth > 0).then(|| nest(heap, depth - 1)));
        });
    }
    let cores = std::thread::available_parallelism().unwrap().get();
    for collector in COLLECTORS {
        let heap = Observed::new(Heap::builder().flags([collector, "-Xmx2g", "-Xmn512m"]));
        nest(&heap, 400);
        let (eden, held) = (heap.statistics().occupancy.eden, Bytes::kib(192) * (cores + 2));
        assert!(heap.pauses().is_empty() && eden <= held + heap.layout().region_size, "{collector}: {eden}");
    }
}

#[test]
fn stopping_the_world_without_collecting_costs_only_what_is_allocated() {
    costs_only_its_objects(200, |heap| {
        heap.attach(|m| {
            one_node(m);
            m.regions();
        });
    });
}

const CALLS: usize = 8000;
const EACH_CALL: Bytes = Bytes::kib(12);

/// The program never polls. It must get its pauses when eden is full, and not when the heap is.
fn has_its_pauses_in_time(program: impl Fn(&Heap)) {
    in_each_heap(|heap| {
        program(heap);
        let (pauses, region) = (heap.pauses(), heap.layout().region_size);
        assert!(!pauses.is_empty());
        for pause in pauses {
            // A pause may be put off for a moment, to let the program run or to fault in memory.
            assert!(pause.before.eden <= pause.before.eden_capacity * 2 + region * 2, "{pause:?}");
        }
    });
}

#[test]
fn attaching_for_each_call_brings_pauses_without_a_poll() {
    has_its_pauses_in_time(|heap| {
        (0..CALLS).for_each(|_| heap.attach(|m| _ = m.alloc_blank::<u8>(EACH_CALL.0).unwrap()));
    });
}

#[test]
fn blocking_for_each_call_brings_pauses_without_a_poll() {
    has_its_pauses_in_time(|heap| {
        heap.attach(|m| {
            for _ in 0..CALLS {
                m.blocking(|| ());
                m.alloc_blank::<u8>(EACH_CALL.0).unwrap();
            }
        });
    });
}

#[test]
fn the_ends_of_regions_that_nothing_fits_count_toward_the_pause() {
    for collector in COLLECTORS {
        with_built(steady(&format!("-Xmn4m {collector}")), |heap, m| {
            while heap.pauses().is_empty() {
                m.poll().unwrap();
                // Two fill a region to two thirds.
                m.alloc_blank::<u8>(11_000).unwrap();
            }
            let before = heap.pauses()[0].before;
            assert!(before.eden <= before.eden_capacity + Bytes::kib(128), "{collector}: {before:?}");
        });
    }
}

#[test]
fn attaching_for_each_call_drops_owned_values_without_a_poll() {
    in_each_heap(|heap| {
        let (token, mut most) = (Arc::new(()), 0);
        for _ in 0..CALLS {
            heap.attach(|m| _ = m.alloc_owned(token.clone(), Bytes::mib(1)).unwrap());
            most = most.max(Arc::strong_count(&token));
        }
        assert!(most < CALLS / 4, "{most}");
    });
}

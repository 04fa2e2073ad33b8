//! What the flags for memory and threads do to a real heap.

use g1gc::{Bytes, Collection, RegionKind};

use crate::support::*;

#[test]
fn xmx_is_the_most_that_can_be_allocated() {
    for (flag, fitting) in [("-Xmx8m", 7), ("-Xmx24m", 23)] {
        with_built(steady(flag), |_, m| {
            let arrays: Vec<_> = std::iter::from_fn(|| m.new_array::<u8>(Bytes::mib(1).0).ok()).collect();
            assert_eq!(arrays.len(), fitting);
        });
    }
}

#[test]
fn xms_is_the_least_that_the_heap_shrinks_to() {
    let sizes = |flag: &str| {
        with_built(steady(&format!("-Xmx512m {flag}")), |heap, m| {
            let at_first = heap.statistics().occupancy.capacity;
            m.collect(Collection::Full);
            at_first.min(heap.statistics().occupancy.capacity)
        })
    };
    assert_eq!(sizes("-Xms300m"), Bytes::mib(300));
    assert!(sizes("") < Bytes::mib(100));
}

#[test]
fn the_region_size_sets_the_count_and_what_is_humongous() {
    for (size, count, kind) in [("64k", 256, RegionKind::HumongousStart), ("1m", 16, RegionKind::Eden)] {
        with_heap(&format!("-XX:G1HeapRegionSize={size}"), |_, m| {
            let array = m.new_array::<u8>(100_000).unwrap();
            assert_eq!((m.regions().len(), kind_of(m, &array)), (count, kind));
        });
    }
}

#[test]
fn always_pre_touch_commits_the_minimum_heap_at_creation() {
    in_own_process("resources::always_pre_touch_commits_the_minimum_heap_at_creation", || {
        let committed = |flag: &str| {
            let (before, _heap) = (resident(), steady(&format!("-Xms64m -Xmx256m {flag}")).build().unwrap());
            resident() - before
        };
        assert!(committed("") < Bytes::mib(16));
        assert!((Bytes::mib(63)..Bytes::mib(96)).contains(&committed("-XX:+AlwaysPreTouch")));
    });
}

#[test]
fn parallel_threads_work_in_a_pause() {
    for threads in [1, 3] {
        with_heap(&format!("-XX:ParallelGCThreads={threads}"), |heap, m| {
            let _kept = table(m, 10_000);
            m.collect(Collection::Young);
            assert_eq!(heap.last_collection().workers.len(), threads);
        });
    }
}

#[test]
fn concurrent_threads_start_with_the_heap() {
    in_own_process("resources::concurrent_threads_start_with_the_heap", || {
        let start = |threads: usize| {
            let (before, heap) = (process_status("Threads"), steady(&format!("-XX:ConcGCThreads={threads}")).build());
            assert_eq!(process_status("Threads") - before, threads);
            heap
        };
        let _heaps = [1, 5].map(start);
    });
}

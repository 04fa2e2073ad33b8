//! Regions, the range of heap sizes, growing, and giving memory back.

use g1gc::{Always, Bytes, Collection, Heap, Mut, MutSlice, Mutator, Ref, RegionKind, Root};

use crate::support::*;

#[test]
fn heaps_from_64_mib_up_have_2048_to_4095_regions() {
    let cases = [(4, 32, 128), (63, 32, 2016), (64, 32, 2048), (127, 32, 4064), (128, 64, 2048), (1000, 256, 4000)];
    for (heap_mib, region_kib, count) in cases.into_iter().chain([(16 << 10, 8 << 10, 2048)]) {
        let heap = Heap::builder().max_heap(Bytes::mib(heap_mib)).build().unwrap();
        assert_eq!(heap.layout().region_size, Bytes::kib(region_kib), "{heap_mib} MiB");
        assert_eq!(heap.attach(|m| m.regions().len()), count, "{heap_mib} MiB");
    }
}

#[test]
fn the_smallest_heap_runs_half_full_with_few_regions_or_many() {
    for region in ["32k", "512k"] {
        let flags = ["-Xmx4m", &format!("-XX:G1HeapRegionSize={region}"), "-XX:+PoisonFreedRegions"];
        Heap::with_flags(flags).unwrap().attach(|m| {
            let table = table(m, 15_000);
            turn_over(m, &table, Bytes::mib(12));
            assert_eq!((count_intact(m, &table), m.verify()), (15_000, Ok(())));
        });
    }
}

#[test]
fn references_cross_a_16_gib_heap_in_both_directions() {
    with_built(steady("-Xmx16g -XX:+G1KeepAllRememberedSets"), |heap, m| {
        let (far, near) = (m.new_array::<Ref<Node>>(1 << 20).unwrap(), rooted(m, 0));
        let far_region = m.region_of(far.get(m));
        assert!(heap.layout().region_size * far_region > Bytes::gib(15));
        let way_back = m.root(m.alloc_array::<Ref<[Ref<Node>]>>(1, |_| Some(far.get(m))).unwrap());
        drop(far);
        let last = (1 << 20) - 1;
        for (round, collection) in (1..).zip(COLLECTIONS) {
            let far = way_back.get(m)[0].get(m).unwrap();
            far[0].set(m, Some(near.get(m)));
            far[last].set(m, Some(node(m, round, None)));
            m.collect(collection);
            let far = way_back.get(m)[0].get(m).unwrap();
            assert_eq!((far[0].get(m), value_of(far[last].get(m))), (Some(near.get(m)), round));
            if collection == Collection::Concurrent {
                let cards = m.remembered_set(m.region_of(near.get(m))).unwrap();
                let first_card = heap.layout().region_size.0 * far_region / 512;
                assert!(cards.iter().any(|entry| entry.card == first_card), "{cards:?}");
            }
        }
    });
}

fn touched(m: &mut Mutator, mebibytes: usize) -> Vec<Root<Always<[Mut<u8>]>>> {
    let one = |_| {
        let array = m.new_array::<Mut<u8>>(Bytes::mib(4).0 - 64).unwrap();
        array.get(m).fill_with_value(1);
        array
    };
    (0..mebibytes / 4).map(one).collect()
}

#[test]
fn the_heap_grows_and_gives_memory_back() {
    in_own_process("sizes::the_heap_grows_and_gives_memory_back", || {
        let before = resident();
        with_built(steady("-Xmx1g -XX:-PoisonFreedRegions"), |heap, m| {
            assert!(resident() - before < Bytes::mib(32), "reserving commits next to nothing");
            for collection in [Collection::Full, Collection::Concurrent] {
                let data = touched(m, 200);
                assert!(heap.statistics().occupancy.capacity >= Bytes::mib(200));
                assert!(resident() - before >= Bytes::mib(190));
                drop(data);
                // A cycle shrinks the heap by a step, and a full collection all at once.
                let steps = if collection == Collection::Full { 1 } else { 10 };
                (0..steps).for_each(|_| m.collect(collection));
                assert_eq!(heap.statistics().occupancy.capacity, Bytes::mib(64), "{collection:?}");
                m.blocking(|| eventually(|| resident() - before < Bytes::mib(120)));
            }
            let reused = m.new_array::<u64>(Bytes::mib(160).0 / 8).unwrap();
            assert!(reused.get(m).iter().step_by(512).all(|&word| word == 0));
        });
    });
}

#[test]
fn dropping_a_heap_frees_its_memory_and_ends_its_threads() {
    in_own_process("sizes::dropping_a_heap_frees_its_memory_and_ends_its_threads", || {
        let (memory, threads) = (resident(), process_status("Threads"));
        for phase in PHASES {
            let outliving_root = with_heap("-Xmx64m -XX:ParallelGCThreads=4 -XX:ConcGCThreads=2", |heap, m| {
                let data = touched(m, 32);
                heap.mark_until(m, phase);
                assert!(process_status("Threads") >= threads + 5 && resident() - memory > Bytes::mib(30));
                m.global(data[0].get(m)).unwrap()
            });
            eventually(|| process_status("Threads") == threads);
            assert!(resident() - memory < Bytes::mib(16));
            drop(outliving_root);
        }
    });
}

#[test]
fn a_new_heap_has_only_free_regions_and_the_budget() {
    with_heap("", |_, m| {
        let in_use: Vec<_> = m.regions().into_iter().filter(|region| region.kind != RegionKind::Free).collect();
        assert!(in_use.iter().all(|region| region.kind == RegionKind::Eden) && in_use.len() <= 2, "{in_use:?}");
    });
}

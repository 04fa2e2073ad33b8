//! What a thread does between safepoints, through each interface.

/// A benchmark for each `name: kernel, state`, with a row for each size and interface.
macro_rules! benchmarks {
    ($group:ident, sizes $sizes:tt, batches $batches:literal { $($name:ident: $kernel:ident, $state:ident;)* }) => {
        mod $group {
            use crate::fixture::{INTERFACES, Interface, Kernels, State, run};
            $(
                #[divan::bench(consts = $sizes, args = INTERFACES, sample_count = 50, sample_size = $batches)]
                fn $name<const COUNT: usize>(bencher: divan::Bencher, interface: Interface) {
                    let kernels = Kernels(crate::safe::$kernel, crate::raw::$kernel, crate::c::$kernel);
                    run(bencher, kernels, interface, State::$state, COUNT);
                }
            )*
        }
    };
}

// A sample allocates most of an eden or more, so that pauses are counted in.
benchmarks!(allocation, sizes [1000], batches 1000 {
    cell: allocate_cells, Allocating;
    array_of_8: allocate_arrays, Allocating;
});

benchmarks!(access, sizes [1000], batches 100 {
    poll: poll_often, OldToOld;
    read_two_fields: read_fields, OldToOld;
    identity_hash: hash_cells, OldToOld;
});

// Few batches, since nothing drains the log of a marking that is held.
benchmarks!(barrier, sizes [1000, 10000], batches 20 {
    null: write_slots, NullSources;
    same_region: write_slots, SameRegion;
    young_to_young: write_slots, YoungToYoung;
    old_to_old: write_slots, OldToOld;
    old_to_young: write_slots, OldToYoung;
    marking: write_slots, Marking;
    swap: swap_slots, OldToOld;
    compare_exchange: exchange_slots, OldToOld;
});

benchmarks!(bulk, sizes [1000, 10000], batches 20 {
    copy_young: copy_slots, YoungToYoung;
    copy_old_to_old: copy_slots, OldToOld;
    copy_old_to_young: copy_slots, OldToYoung;
    copy_marking: copy_slots, Marking;
    fill_old_to_young: fill_slots, OldToYoung;
});

benchmarks!(roots, sizes [1000], batches 20 {
    global_make_read_release: cycle_globals, Allocating;
    pin_and_unpin: cycle_pins, Allocating;
});

benchmarks!(references, sizes [1000], batches 20 {
    weak_make: make_weaks, Allocating;
    weak_read: read_weak, Allocating;
    ephemeron_make_and_read: cycle_ephemerons, Allocating;
    finalizer_register: register_finalizers, Allocating;
});

/// Only the safe interface has these: the others report their own slots.
mod local_roots {
    use divan::Bencher;
    use divan::counter::ItemsCount;
    use g1gc::{Always, Stack};

    use crate::fixture::warm_heap;

    #[divan::bench]
    fn root_make_read_drop(bencher: Bencher) {
        warm_heap().attach(|m| {
            let one = m.alloc(1_u64).unwrap();
            let cycle = || assert!(divan::black_box(m.root(one)).get(m) == one);
            bencher.counter(ItemsCount::new(1_u8)).bench_local(cycle);
        });
    }

    #[divan::bench(args = [1000, 10000])]
    fn stack_push_and_pop(bencher: Bencher, count: usize) {
        warm_heap().attach(|m| {
            let (one, mut stack) = (m.alloc(1_u64).unwrap(), Stack::<Always<u64>>::new(m));
            bencher.counter(ItemsCount::new(count)).bench_local(|| {
                (0..count).for_each(|_| stack.push(m, one));
                let stack = divan::black_box(&mut stack);
                assert_eq!(std::iter::from_fn(|| stack.pop(m)).filter(|&popped| popped == one).count(), count);
            });
        });
    }
}

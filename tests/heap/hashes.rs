//! Identity hashes, and the header bits that belong to the runtime.

use std::collections::HashSet;

use g1gc::{Collection, Mut, Mutator};

use crate::support::*;

fn hashes(m: &Mutator, table: &Table) -> Vec<u64> {
    table.get(m).iter().filter_map(|slot| slot.get(m)).map(|object| object.identity_hash(m)).collect()
}

#[test]
fn a_hash_survives_every_kind_of_move_without_pinning() {
    for first in COLLECTIONS {
        with_heap("", |_, m| {
            churn(m, NODE * 100);
            let table = table(m, 1_000);
            let place = |m: &Mutator| address(table.get(m)[0].get(m).unwrap());
            let (before, first_place) = (hashes(m, &table), place(m));
            m.collect(first);
            assert_ne!(place(m), first_place);
            collect_every_way(m);
            assert_eq!((hashes(m, &table), count_intact(m, &table)), (before, 1_000));
        });
    }
}

#[test]
fn hashes_taken_of_old_objects_survive_mixed_pauses_and_compaction() {
    for (phase, collection) in PHASES.into_iter().zip([Collection::Young, Collection::Full].into_iter().cycle()) {
        with_heap("", |heap, m| {
            let old = Fragmented::new(m);
            heap.mark_until(m, phase);
            let before = hashes(m, &old.table);
            heap.finish_marking(m);
            m.collect(collection);
            assert!(heap.last_collection().after.old < heap.last_collection().before.old / 2);
            assert_eq!((hashes(m, &old.table), count_intact(m, &old.table)), (before, Fragmented::LIVE));
        });
    }
}

#[test]
fn a_packed_heap_of_hashed_objects_can_slide_by_one_word() {
    with_heap("", |_, m| {
        let (gap, table) = (m.root(m.alloc(()).unwrap()), table(m, 20_000));
        m.collect(Collection::Full);
        let before = hashes(m, &table);
        drop(gap);
        collect_every_way(m);
        assert_eq!((hashes(m, &table), count_intact(m, &table)), (before, 20_000));
    });
}

#[test]
fn a_hash_survives_at_the_edges_of_being_humongous() {
    with_heap("", |_, m| {
        let arrays = [2_044, 2_045, 2_046, 4_093, 4_094].map(|length| m.new_slice(&vec![7u64; length]).unwrap());
        let before = arrays.each_ref().map(|array| array.get(m).identity_hash(m));
        collect_every_way(m);
        // The last resort moves humongous objects too.
        assert!(m.new_array::<u8>(g1gc::Bytes::kib(16 * 1024 - 64).0).is_err());
        assert_eq!(arrays.each_ref().map(|array| array.get(m).identity_hash(m)), before);
        assert!(arrays.iter().all(|array| array.get(m).iter().all(|&word| word == 7)));
    });
}

#[test]
fn objects_born_at_one_address_hash_apart_and_low_bits_are_spread() {
    with_heap("", |_, m| {
        let mut seen = HashSet::new();
        for _ in 0..20 {
            seen.extend((0..200).map(|value| node(m, value, None).identity_hash(m)));
            m.collect(Collection::Young);
        }
        assert_eq!(seen.len(), 4_000);
        assert!(seen.iter().map(|hash| hash % 256).collect::<HashSet<_>>().len() > 250);
    });
}

#[test]
fn runtime_bits_start_as_zero_and_survive_moves() {
    with_heap("", |_, m| {
        let object = rooted(m, 7);
        object.get(m).update_runtime_bits(|bits| bits + 0xfd);
        collect_every_way(m);
        assert_eq!((object.get(m).runtime_bits(), value_of(object.get(m))), (0xd, 7));
    });
}

#[test]
fn runtime_bits_lock_an_object_while_it_is_hashed_and_moved() {
    const THREADS: u64 = 4;
    const TURNS: u64 = 5000;
    let heap = Observed::new(steady(""));
    let counter = heap.attach(|m| m.global(m.alloc_blank::<Mut<u64>>(1).unwrap()).unwrap());
    let take_turns = |m: &mut Mutator| {
        for turn in 0..TURNS {
            while let Err(found) = counter.get(m).compare_exchange_runtime_bits(0, 1) {
                assert_eq!(found, 1);
                counter.get(m).identity_hash(m);
                m.blocking(std::thread::yield_now);
            }
            let before = counter.get(m)[0].get();
            if turn % 500 == 0 {
                m.collect(Collection::Young);
            }
            counter.get(m)[0].set(before + 1);
            assert_eq!(counter.get(m).compare_exchange_runtime_bits(1, 0x10), Ok(1));
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(|| heap.attach(take_turns)))));
    heap.attach(|m| assert_eq!((counter.get(m)[0].get(), counter.get(m).runtime_bits()), (THREADS * TURNS, 0)));
}

//! Arrays, strings, and bulk writes.

use g1gc::config::MarkingPhase;
use g1gc::{Collection, Mut, MutSlice, Ref, SlotSlice};

use crate::support::*;

#[test]
fn data_of_every_length_survives() {
    with_heap("", |_, m| {
        let text = |length: usize| "aé✓".chars().cycle().take(length).collect::<String>();
        let lengths = (0..20).chain([8_180, 8_184, 8_188, 16_376, 16_380, 50_000]);
        let strings: Vec<_> = lengths.map(|length| (length, m.new_str(&text(length)).unwrap())).collect();
        let odd = m.root(m.alloc_tailed::<_, u16>(7u8, 5, |index| index as u16).unwrap());
        collect_every_way(m);
        assert!(strings.iter().all(|(length, string)| *string.get(m) == text(*length)));
        assert_eq!((odd.get(m).head, &odd.get(m).tail), (7, &[0, 1, 2, 3, 4][..]));
    });
}

#[test]
fn objects_and_elements_of_no_size_are_distinct_and_keep_their_length() {
    with_heap("", |_, m| {
        let units: Vec<_> = (0..100).map(|_| m.root(m.alloc(()).unwrap())).collect();
        let endless = m.new_array::<()>(usize::MAX).unwrap();
        let hash = units[0].get(m).identity_hash(m);
        collect_every_way(m);
        assert!(units.windows(2).all(|pair| pair[0].get(m) != pair[1].get(m)));
        assert_eq!((endless.get(m).len(), units[0].get(m).identity_hash(m)), (usize::MAX, hash));
    });
}

#[test]
fn blank_arrays_are_blank_in_reused_memory() {
    with_heap("", |_, m| {
        churn(m, g1gc::Bytes::mib(1));
        m.collect(Collection::Young);
        assert!(m.alloc_blank::<Ref<Node>>(1_000).unwrap().iter().all(|slot| slot.get(m).is_none()));
        assert!(m.alloc_blank::<Mut<u8>>(1_001).unwrap().iter().all(|byte| byte.get() == 0));
    });
}

/// From, to and length.
const COPIES: [(usize, usize, usize); 6] = [(0, 1, 199), (1, 0, 199), (0, 70, 130), (70, 0, 130), (5, 5, 9), (9, 3, 0)];

#[test]
fn an_overlapping_copy_of_references_runs_both_barriers() {
    for (from, to, length) in COPIES {
        with_heap("", |heap, m| {
            let array = table(m, 200);
            heap.mark_until(m, MarkingPhase::AfterStart);
            // Roots made now are not in the snapshot, so only the barrier can save what the copy overwrites.
            let originals: Vec<_> = array.get(m).iter().map(|slot| m.root(slot.get(m))).collect();
            (1..200).step_by(67).for_each(|index| array.get(m)[index].set(m, Some(node(m, index as u64, None))));
            m.collect(Collection::Young);
            array.get(m)[to..to + length].copy_from(m, &array.get(m)[from..from + length]);
            m.collect(Collection::Young);
            heap.finish_marking(m);
            let mut expected: Vec<u64> = (0..200).collect();
            expected.copy_within(from..from + length, to);
            assert!(array.get(m).iter().map(|slot| value_of(slot.get(m))).eq(expected));
            assert!(originals.iter().map(|root| value_of(root.get(m))).eq(0..200));
        });
    }
}

#[test]
fn filling_an_old_array_with_a_young_object_updates_every_slot() {
    with_heap("", |_, m| {
        let array = m.new_array::<Ref<Node>>(10_000).unwrap();
        array.get(m)[1..9_999].fill_with_value(m, Some(node(m, 7, None)));
        collect_every_way(m);
        let (slots, filler) = (array.get(m), array.get(m)[1].get(m));
        assert!(value_of(filler) == 7 && slots[1..9_999].iter().all(|slot| slot.get(m) == filler));
        assert_eq!((slots[0].get(m), slots[9_999].get(m)), (None, None));
    });
}

#[test]
fn bulk_writes_of_data_act_as_they_do_on_a_slice() {
    fn check<T: g1gc::Scalar + From<u8> + PartialEq + std::fmt::Debug>(m: &g1gc::Mutator) {
        for (from, to, length) in COPIES {
            let mut expected: Vec<T> = (0..200).map(T::from).collect();
            let (array, mut found) = (m.alloc_array::<Mut<T>>(200, |_| 0.into()).unwrap(), expected.clone());
            array.write(&expected);
            array[to..to + length].copy_from(&array[from..from + length]);
            expected.copy_within(from..from + length, to);
            array[150..190].fill_with_value(9.into());
            expected[150..190].fill(9.into());
            array.read(&mut found);
            assert_eq!(found, expected);
        }
    }
    with_heap("", |_, m| (check::<u8>(m), check::<u32>(m), check::<f64>(m)));
}

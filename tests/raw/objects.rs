//! Shapes, allocation, hashes and pins.

use g1gc::raw::{ShapeError, ShapeLayout, SlotValue, Tail};
use g1gc::{Bytes, Collection, Error};

use crate::support::{COLLECTIONS, checked_heap, run};

#[test]
fn impossible_shapes_are_refused_with_the_reason() {
    let cases: [(usize, &[usize], Tail, ShapeError); 6] = [
        (2, &[0, 2], Tail::None, ShapeError::SlotOutside(2)),
        (600, &[510], Tail::None, ShapeError::SlotTooFar(510)),
        (0, &[], Tail::Data(0), ShapeError::ElementSize),
        (0, &[], Tail::Slots(0), ShapeError::ElementSize),
        (0, &[], Tail::Slots(1 << 29), ShapeError::ElementSize),
        (usize::MAX, &[], Tail::None, ShapeError::TooLarge),
    ];
    run(&checked_heap(&[]), |runtime| {
        for (words, slots, tail, error) in cases {
            assert_eq!(runtime.thread.define_shape("bad", ShapeLayout { words, slots, tail }).err(), Some(error));
        }
    });
}

#[test]
fn only_the_slots_of_a_shape_are_traced() {
    run(&checked_heap(&[]), |runtime| unsafe {
        let layout = ShapeLayout { words: 510, slots: &[509], tail: Tail::Slots(2) };
        let object = runtime.thread.allocate_zeroed(&runtime.thread.define_shape("wide", layout).unwrap(), 3).unwrap();
        let lookalike = SlotValue::from(runtime.cell(0)).bits();
        object.fields().add(508).write(lookalike);
        runtime.thread.write(object.slot_at(2 + 509), runtime.cell(1).into());
        runtime.thread.write(object.slot_at(2 + 510 + 5), runtime.cell(2).into());
        runtime.registers.set(0, object);
        COLLECTIONS.into_iter().for_each(|collection| runtime.collect(collection));
        assert_eq!(runtime.live_cells(), 2);
        let object = runtime.registers.get(0);
        assert_eq!((object.fields().add(508).read(), object.tail_length()), (lookalike, Some(3)));
        assert_eq!(runtime.number(object.slot_at(2 + 509).load()), 1);
        assert_eq!(runtime.number(SlotValue::from_bits(object.tail().cast::<usize>().add(5).read())), 2);
    });
}

#[test]
fn a_humongous_object_made_from_words_keeps_young_objects_alive() {
    run(&checked_heap(&["-XX:G1HeapRegionSize=32k"]), |runtime| unsafe {
        let mut words = vec![0; 5000];
        let layout = ShapeLayout { words: words.len(), slots: &[0], tail: Tail::None };
        words[0] = SlotValue::from(runtime.cell(7)).bits();
        let shape = runtime.thread.define_shape("large", layout).unwrap();
        runtime.registers.set(0, runtime.thread.allocate_with(&shape, &words).unwrap());
        runtime.collect(Collection::Young);
        assert_eq!(runtime.number(runtime.registers.get(0).slot_at(1).load()), 7);
    });
}

#[test]
fn allocation_without_polls_fails_cleanly_and_a_poll_makes_room() {
    run(&checked_heap(&[]), |runtime| unsafe {
        assert_eq!(runtime.thread.allocate_zeroed(&runtime.array, usize::MAX), Err(Error::TooLarge));
        assert_eq!(runtime.thread.allocate_collecting(&runtime.array, 1 << 21), Err(Error::TooLarge));
        let failure = (0..100_000).find_map(|_| runtime.thread.allocate_zeroed(&runtime.array, 100).err());
        assert_eq!(failure, Some(Error::BudgetExceeded));
        runtime.thread.reserve(Bytes::mib(1)).unwrap();
        (0..1000).for_each(|_| _ = runtime.thread.allocate_zeroed(&runtime.array, 100).unwrap());
    });
}

#[test]
fn hashes_and_runtime_bits_survive_moves() {
    run(&checked_heap(&[]), |runtime| {
        runtime.registers.set(0, runtime.cell(7));
        runtime.registers.get(0).update_runtime_bits(|_| 9);
        let hash = runtime.thread.identity_hash(runtime.registers.get(0));
        COLLECTIONS.into_iter().for_each(|collection| runtime.collect(collection));
        let cell = runtime.registers.get(0);
        assert_eq!((runtime.thread.identity_hash(cell), cell.runtime_bits()), (hash, 9));
    });
}

#[test]
fn a_pin_alone_keeps_an_object_alive_and_in_place() {
    run(&checked_heap(&[]), |runtime| {
        let (_garbage, cell) = (runtime.cell(0), runtime.cell(7));
        let pin = runtime.thread.pin(cell).unwrap();
        COLLECTIONS.into_iter().for_each(|collection| runtime.collect(collection));
        assert_eq!((runtime.number(pin.object()), runtime.live_cells()), (7, 1));
        drop(pin);
        assert_eq!(runtime.live_cells(), 0);
    });
}

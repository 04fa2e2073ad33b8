//! Root callbacks and global roots.

use std::sync::mpsc;
use std::thread;

use g1gc::Collection;
use g1gc::raw::SlotValue;

use crate::support::{COLLECTIONS, Registers, checked_heap, run};

#[test]
fn reported_slots_follow_moves_and_keep_their_tags_and_immediates() {
    for collection in COLLECTIONS {
        run(&checked_heap(&[]), |runtime| unsafe {
            let (_garbage, cell) = (runtime.cell(0), SlotValue::from(runtime.cell(7)));
            runtime.registers.set(0, SlotValue::from_bits(cell.bits() | 0b110));
            runtime.registers.set(1, SlotValue::from_bits(cell.bits() | 1));
            runtime.collect(collection);
            assert_ne!(runtime.registers.get(0), cell.object());
            assert_eq!((runtime.number(runtime.registers.value(0)), runtime.registers.value(0).bits() & 7), (7, 6));
            assert_eq!(runtime.registers.value(1).bits(), cell.bits() | 1);
        });
    }
}

#[test]
fn a_slot_may_be_reported_twice() {
    for flags in [&[][..], &["-XX:EvacuationFailurePercent=100"]] {
        run(&checked_heap(flags), |runtime| {
            unsafe { runtime.thread.add_heap_roots(runtime.registers.reporter()) };
            for (number, collection) in COLLECTIONS.into_iter().enumerate() {
                (0..8).for_each(|register| runtime.registers.set(register, runtime.cell(number + register)));
                runtime.collect(collection);
                (0..8).for_each(|register| {
                    assert_eq!(runtime.number(runtime.registers.get(register)), number + register)
                });
            }
        });
    }
}

#[test]
fn the_callback_of_a_blocking_thread_runs_on_the_thread_that_collects() {
    let (heap, (sender, callers)) = (checked_heap(&[]), mpsc::channel());
    run(&heap, |runtime| unsafe {
        let mut report = runtime.registers.reporter();
        runtime.thread.set_thread_roots(move |visit| {
            sender.send(thread::current().id()).unwrap();
            report(visit);
        });
        runtime.registers.set(0, runtime.cell(7));
        let before = runtime.registers.value(0);
        runtime.thread.begin_blocking();
        let collect = || run(&heap, |other| (other.collect(Collection::Young), thread::current().id()).1);
        let collector = thread::scope(|scope| scope.spawn(collect).join().unwrap());
        runtime.thread.end_blocking();
        assert_eq!(callers.try_recv(), Ok(collector));
        assert_ne!(runtime.registers.value(0), before);
        assert_eq!(runtime.number(runtime.registers.value(0)), 7);
    });
}

#[test]
fn heap_roots_outlast_their_thread_until_they_are_removed() {
    let (heap, shared) = (checked_heap(&[]), Registers::default());
    let key = run(&heap, |runtime| {
        runtime.registers.set(0, runtime.cell(1));
        shared.set(0, runtime.cell(7));
        unsafe { runtime.thread.add_heap_roots(shared.reporter()) }
    });
    run(&heap, |runtime| {
        COLLECTIONS.into_iter().for_each(|collection| runtime.collect(collection));
        assert_eq!((runtime.number(shared.get(0)), runtime.live_cells()), (7, 1));
        assert!(runtime.thread.remove_heap_roots(key));
        assert!(!runtime.thread.remove_heap_roots(key));
        assert_eq!(runtime.live_cells(), 0);
    });
}

#[test]
fn a_cleared_callback_keeps_nothing() {
    run(&checked_heap(&[]), |runtime| {
        runtime.registers.set(0, runtime.cell(7));
        assert_eq!(runtime.live_cells(), 1);
        runtime.thread.clear_thread_roots();
        assert_eq!(runtime.live_cells(), 0);
    });
}

#[test]
fn a_global_root_keeps_its_latest_value_until_it_is_released() {
    run(&checked_heap(&[]), |runtime| unsafe {
        let key = runtime.thread.new_global(SlotValue::NULL).unwrap();
        for (number, collection) in COLLECTIONS.into_iter().cycle().take(6).enumerate() {
            runtime.thread.write(runtime.thread.global_slot(key), runtime.cell(number).into());
            runtime.collect(collection);
            assert_eq!(runtime.number(runtime.thread.global_slot(key).load()), number);
        }
        runtime.thread.release_global(key);
        assert_eq!(runtime.live_cells(), 0);
    });
}

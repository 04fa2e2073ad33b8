//! Weak and soft references, ephemerons and finalization.

use g1gc::raw::{ObjectKind, SlotValue};

use crate::support::{COLLECTIONS, checked_heap, run};

#[test]
fn a_dead_referent_clears_and_queues_its_weak_reference_but_not_a_soft_one() {
    for collection in COLLECTIONS {
        run(&checked_heap(&[]), |runtime| unsafe {
            let (thread, registers) = (runtime.thread, &runtime.registers);
            registers.set(0, thread.new_weak_queue().unwrap());
            registers.set(1, thread.new_weak(runtime.cell(1), Some(registers.get(0)), runtime.cell(2).into()).unwrap());
            registers.set(2, thread.new_soft(runtime.cell(3), None, SlotValue::NULL).unwrap());
            registers.set(3, runtime.cell(4));
            registers.set(4, thread.new_weak(registers.get(3), Some(registers.get(0)), SlotValue::NULL).unwrap());
            runtime.collect(collection);
            assert!(registers.get(2).is(ObjectKind::Weak) && !registers.get(0).is(ObjectKind::Weak));
            assert_eq!(thread.read_weak(registers.get(1)), SlotValue::NULL);
            assert_eq!(thread.pop_cleared(registers.get(0)), Some(registers.get(1)));
            assert_eq!(thread.pop_cleared(registers.get(0)), None);
            assert_eq!(runtime.number(thread.weak_token(registers.get(1))), 2);
            assert_eq!(runtime.number(thread.read_weak(registers.get(2))), 3);
            assert_eq!(thread.read_weak(registers.get(4)), registers.value(3));
        });
    }
}

#[test]
fn an_ephemeron_holds_its_value_only_while_its_key_lives() {
    for collection in COLLECTIONS {
        run(&checked_heap(&[]), |runtime| unsafe {
            let (thread, registers) = (runtime.thread, &runtime.registers);
            registers.set(0, runtime.cell(1));
            registers.set(1, thread.new_ephemeron(registers.get(0), SlotValue::NULL).unwrap());
            assert!(thread.write_ephemeron(registers.get(1), runtime.cell(2).into()));
            runtime.collect(collection);
            let (key, value) = thread.read_ephemeron(registers.get(1)).unwrap();
            assert_eq!((key, runtime.number(value)), (registers.get(0), 2));
            registers.set(0, SlotValue::NULL);
            runtime.collect(g1gc::Collection::Concurrent);
            assert_eq!(thread.read_ephemeron(registers.get(1)), None);
            assert!(!thread.write_ephemeron(registers.get(1), runtime.cell(3).into()));
            assert_eq!(runtime.live_cells(), 0);
        });
    }
}

#[test]
fn a_dead_registered_object_is_handed_back_once() {
    for collection in COLLECTIONS {
        run(&checked_heap(&[]), |runtime| unsafe {
            let (thread, registers) = (runtime.thread, &runtime.registers);
            registers.set(0, thread.new_finalization_queue().unwrap());
            thread.register_finalizer(registers.get(0), runtime.cell(7)).unwrap();
            assert_eq!(thread.pop_finalized(registers.get(0)), None);
            runtime.collect(collection);
            assert_eq!(thread.pop_finalized(registers.get(0)).map(|cell| runtime.number(cell)), Some(7));
            runtime.collect(collection);
            assert_eq!(thread.pop_finalized(registers.get(0)), None);
        });
    }
}

//! Atomic and bulk stores.

use g1gc::Collection;
use g1gc::raw::{SlotRange, SlotValue};

use crate::support::{checked_heap, run};

#[test]
fn every_kind_of_store_into_an_old_object_keeps_a_young_one_alive() {
    run(&checked_heap(&[]), |runtime| unsafe {
        runtime.old_array(0, 9);
        let (thread, slot) = (runtime.thread, |index| runtime.element(0, index));
        let range = |first, count| SlotRange::from_raw_parts(slot(first).as_ptr(), count);
        thread.write(slot(0), runtime.cell(10).into());
        assert_eq!(thread.swap(slot(1), runtime.cell(11).into()), SlotValue::NULL);
        assert_eq!(thread.compare_exchange(slot(2), SlotValue::NULL, runtime.cell(12).into()), Ok(SlotValue::NULL));
        assert_eq!(thread.compare_exchange(slot(2), SlotValue::NULL, SlotValue::NULL), Err(slot(2).load()));
        thread.fill(range(3, 2), runtime.cell(13).into());
        let mut outside = [14, 15].map(|number| SlotValue::from(runtime.cell(number)).bits());
        thread.copy(SlotRange::from_raw_parts(outside.as_mut_ptr(), 2), range(5, 2));
        thread.copy(range(4, 3), range(6, 3));
        runtime.collect(Collection::Young);
        let numbers: Vec<_> = (0..9).map(|index| runtime.number(slot(index).load())).collect();
        assert_eq!(numbers, [10, 11, 12, 13, 13, 14, 13, 14, 15]);
    });
}

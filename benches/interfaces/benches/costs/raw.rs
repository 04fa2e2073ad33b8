//! The kernels in the raw interface.
//!
//! Each is called with fresh operands, whose slots hold cells or null, and that is what its `unsafe` rests on.
#![expect(unsafe_op_in_unsafe_fn, reason = "every line of a kernel has the one argument above")]

use std::sync::Arc;

use g1gc::raw::{Context, Shape, ShapeLayout, Slot, SlotRange, SlotValue, Tail};
use g1gc::{Error, Mutator};

use crate::fixture::{Cells, Fixture};

pub type Kernel = unsafe fn(Context<'_>, Operands, &Shapes) -> Result<usize, Error>;

/// The fixture's two arrays, until the next safepoint.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Operands {
    sources: *mut usize,
    targets: *mut usize,
    count: usize,
}

impl Operands {
    pub fn new(m: &Mutator, fixture: &Fixture) -> Operands {
        let start = |cells: &Cells| cells.get(m).as_ptr().cast_mut().cast();
        let count = fixture.sources.get(m).len();
        Operands { sources: start(&fixture.sources), targets: start(&fixture.targets), count }
    }

    unsafe fn first(self) -> SlotValue {
        Slot::from_ptr(self.sources).load()
    }

    /// Counts the sources whose cell passes `operation`.
    #[inline(always)]
    unsafe fn count_cells(
        self,
        mut operation: impl FnMut(SlotValue, Slot) -> Result<bool, Error>,
    ) -> Result<usize, Error> {
        (0..self.count).try_fold(0, |done, index| {
            let (source, target) = (Slot::from_ptr(self.sources.add(index)), Slot::from_ptr(self.targets.add(index)));
            Ok(done + usize::from(operation(source.load(), target)?))
        })
    }
}

pub struct Shapes {
    cell: Arc<Shape>,
    array: Arc<Shape>,
}

impl Shapes {
    pub fn new(m: &Mutator) -> Shapes {
        // SAFETY: defining a shape touches no object.
        let define = |name, layout| unsafe { m.raw() }.define_shape(name, layout).unwrap();
        Shapes {
            cell: define("cell", ShapeLayout { words: 2, slots: &[1], tail: Tail::None }),
            array: define("array", ShapeLayout { words: 0, slots: &[], tail: Tail::Slots(1) }),
        }
    }
}

pub unsafe fn allocate_cells(thread: Context<'_>, operands: Operands, shapes: &Shapes) -> Result<usize, Error> {
    let link =
        |next: SlotValue, number| thread.allocate_with(&shapes.cell, &[number, next.bits()]).map(SlotValue::from);
    Ok((1..=operands.count).try_fold(SlotValue::NULL, link)?.object().fields().read())
}

pub unsafe fn allocate_arrays(thread: Context<'_>, operands: Operands, shapes: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|_, _| Ok(thread.allocate_zeroed(&shapes.array, 8)?.as_ptr().add(1).read() == 8))
}

pub unsafe fn poll_often(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    (0..operands.count).try_fold(0, |done, _| thread.poll().map(|()| done + 1))
}

pub unsafe fn read_fields(_: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, _| {
        let is_right =
            || cell.object().as_ptr().add(1).read() == 1 && cell.object().slot_at(2).load() == SlotValue::NULL;
        Ok(cell != SlotValue::NULL && is_right())
    })
}

pub unsafe fn hash_cells(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, _| Ok(thread.identity_hash(cell.object()) != 0))
}

pub unsafe fn write_slots(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, target| {
        thread.write(target, cell);
        Ok(true)
    })
}

pub unsafe fn swap_slots(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, target| Ok([SlotValue::NULL, cell].contains(&thread.swap(target, cell))))
}

pub unsafe fn exchange_slots(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, target| Ok(thread.compare_exchange(target, target.load(), cell).is_ok()))
}

pub unsafe fn copy_slots(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    let Operands { sources, targets, count } = operands;
    thread.copy(SlotRange::from_raw_parts(sources, count), SlotRange::from_raw_parts(targets, count));
    Ok(count)
}

pub unsafe fn fill_slots(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    thread.fill(SlotRange::from_raw_parts(operands.targets, operands.count), operands.first());
    Ok(operands.count)
}

pub unsafe fn cycle_globals(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, _| {
        let key = thread.new_global(cell)?;
        let held = thread.global_slot(key).load();
        thread.release_global(key);
        Ok(held == cell)
    })
}

pub unsafe fn cycle_pins(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, _| Ok(thread.pin(cell.object())?.object() == cell.object()))
}

pub unsafe fn make_weaks(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, _| thread.new_weak(cell.object(), None, SlotValue::NULL).map(|_| true))
}

pub unsafe fn read_weak(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    let weak = thread.new_weak(operands.first().object(), None, SlotValue::NULL)?;
    operands.count_cells(|_, _| Ok(thread.read_weak(weak) != SlotValue::NULL))
}

pub unsafe fn cycle_ephemerons(thread: Context<'_>, operands: Operands, _: &Shapes) -> Result<usize, Error> {
    operands.count_cells(|cell, _| {
        Ok(thread.read_ephemeron(thread.new_ephemeron(cell.object(), cell)?).is_some_and(|(_, held)| held == cell))
    })
}

pub unsafe fn register_finalizers(thread: Context<'_>, operands: Operands, shapes: &Shapes) -> Result<usize, Error> {
    let queue = thread.new_finalization_queue()?;
    operands.count_cells(|_, _| {
        thread.register_finalizer(queue, thread.allocate_with(&shapes.cell, &[1, 0])?).map(|()| true)
    })
}

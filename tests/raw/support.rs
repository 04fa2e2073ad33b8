//! A small runtime: registers that a callback reports, and numbered cells.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use g1gc::raw::{Context, Object, Shape, ShapeLayout, Slot, SlotValue, Tail};
use g1gc::{Collection, Heap};

pub const COLLECTIONS: [Collection; 3] = [Collection::Young, Collection::Concurrent, Collection::Full];
/// The offsets, in words, of a cell's parts, and of an array's first element.
pub const NUMBER: usize = 1;
pub const NEXT: usize = 2;
pub const ELEMENTS: usize = 2;

/// A heap that is checked at every pause.
pub fn checked_heap(flags: &[&str]) -> Heap {
    let checks = ["-Xmx16m", "-XX:+VerifyBeforeGC", "-XX:+VerifyAfterGC", "-XX:+PoisonFreedRegions"];
    Heap::with_flags(checks.iter().chain(flags)).unwrap()
}

#[derive(Clone, Default)]
pub struct Registers(Arc<[AtomicUsize; 8]>);

impl Registers {
    pub fn reporter(&self) -> impl FnMut(&mut dyn FnMut(Slot)) + Send + 'static {
        let registers = self.clone();
        move |visit| registers.0.iter().for_each(|word| visit(unsafe { Slot::from_ptr(word.as_ptr()) }))
    }

    pub fn value(&self, index: usize) -> SlotValue {
        unsafe { SlotValue::from_bits(self.0[index].load(Relaxed)) }
    }

    pub fn get(&self, index: usize) -> Object {
        assert_ne!(self.value(index), SlotValue::NULL);
        unsafe { self.value(index).object() }
    }

    pub fn set(&self, index: usize, value: impl Into<SlotValue>) {
        self.0[index].store(value.into().bits(), Relaxed);
    }
}

pub struct Runtime<'a> {
    pub thread: Context<'a>,
    pub registers: Registers,
    pub cell: Arc<Shape>,
    pub array: Arc<Shape>,
}

/// Runs `test` on the current thread, attached to `heap`.
pub fn run<R>(heap: &Heap, test: impl FnOnce(&Runtime<'_>) -> R) -> R {
    let attachment = unsafe { heap.attach_raw() }.unwrap();
    let (thread, registers) = (attachment.context(), Registers::default());
    unsafe { thread.set_thread_roots(registers.reporter()) };
    let cell = thread.define_shape("cell", ShapeLayout { words: 2, slots: &[1], tail: Tail::None }).unwrap();
    let array = thread.define_shape("array", ShapeLayout { words: 0, slots: &[], tail: Tail::Slots(1) }).unwrap();
    test(&Runtime { thread, registers, cell, array })
}

impl Runtime<'_> {
    pub fn cell(&self, number: usize) -> Object {
        unsafe { self.thread.allocate_with(&self.cell, &[number, 0]) }.unwrap()
    }

    pub fn collect(&self, collection: Collection) {
        unsafe { self.thread.collect(collection) }
    }

    /// Puts an array of nulls in `register`, and makes it old.
    pub fn old_array(&self, register: usize, length: usize) {
        self.registers.set(register, unsafe { self.thread.allocate_collecting(&self.array, length) }.unwrap());
        self.collect(Collection::Full);
    }

    pub fn element(&self, register: usize, index: usize) -> Slot {
        assert!(Some(index) < self.registers.get(register).tail_length());
        unsafe { self.registers.get(register).slot_at(ELEMENTS + index) }
    }

    pub fn number(&self, cell: impl Into<SlotValue>) -> usize {
        let cell = self.thread.referent(cell.into()).unwrap();
        assert_eq!(cell.shape().name(), "cell");
        unsafe { cell.as_ptr().add(NUMBER).read() }
    }

    pub fn live_cells(&self) -> usize {
        let census = unsafe { self.thread.census() };
        census.iter().filter(|entry| entry.name == "cell").map(|entry| entry.count).sum()
    }
}

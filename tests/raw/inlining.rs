//! Allocation, polls and both barriers as a JIT would emit them: from one pointer and the published offsets.

use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use g1gc::config::MarkingPhase;
use g1gc::raw::inline::*;
use g1gc::raw::{Context, Shape, SlotValue, Tail};
use g1gc::{Collection, Heap};

use crate::support::{NEXT, NUMBER, Runtime, checked_heap, run};

#[derive(Clone, Copy, PartialEq)]
enum Omitted {
    Nothing,
    BarrierBefore,
    BarrierAfter,
}

/// It reaches the crate only through [`Compiled::slow_path`].
struct Compiled {
    thread: *mut c_void,
    omitted: Omitted,
}

fn word<'a>(address: usize) -> &'a AtomicUsize {
    unsafe { AtomicUsize::from_ptr(std::ptr::with_exposed_provenance_mut(address)) }
}

fn byte(address: usize) -> u8 {
    unsafe { AtomicU8::from_ptr(std::ptr::with_exposed_provenance_mut(address)) }.load(Relaxed)
}

impl Compiled {
    fn new(runtime: &Runtime<'_>, omitted: Omitted) -> Compiled {
        Compiled { thread: runtime.thread.as_ptr(), omitted }
    }

    fn slow_path(&self) -> Context<'_> {
        unsafe { Context::from_ptr(self.thread) }
    }

    fn get(&self, offset: usize) -> usize {
        unsafe { self.thread.byte_add(offset).cast::<usize>().read() }
    }

    fn set(&self, offset: usize, value: usize) {
        unsafe { self.thread.byte_add(offset).cast::<usize>().write(value) }
    }

    fn allocate(&self, shape: &Shape, length: usize) -> usize {
        let (object, size) = (self.get(TLAB_TOP), shape.bytes_for(length));
        if size >= SMALL_OBJECT_LIMIT || object + size.0 > self.get(TLAB_END) {
            return self.slow_path().allocate_zeroed(shape, length).unwrap().as_ptr().addr();
        }
        self.set(TLAB_TOP, object + size.0);
        (object..object + size.0).step_by(8).for_each(|address| word(address).store(0, Relaxed));
        word(object).store(header_of(shape), Relaxed);
        if shape.tail() != Tail::None {
            word(object + LENGTH).store(length, Relaxed);
        }
        object
    }

    fn poll(&self) {
        if byte(self.thread.addr() + ATTENTION) != 0 {
            unsafe { self.slow_path().poll() }.unwrap();
        }
    }

    fn is_reference(&self, value: usize) -> bool {
        value.wrapping_sub(self.get(HEAP_BASE)).rotate_right(1) < 4 * self.get(HEAP_WORDS)
    }

    fn attributes(&self, address: usize) -> u8 {
        byte(self.get(ATTRIBUTES).wrapping_add(address >> self.get(REGION_SHIFT)))
    }

    fn append(&self, log: usize, entry: usize) -> bool {
        let length = self.get(log + LOG_LENGTH);
        self.set(log + LOG_ENTRIES + 8 * length, entry);
        self.set(log + LOG_LENGTH, length + 1);
        length + 1 == LOG_CAPACITY
    }

    fn write(&self, slot: usize, value: usize) {
        if self.omitted != Omitted::BarrierBefore && byte(self.thread.addr() + MODE) == MODE_MARKING {
            let old = word(slot).load(Acquire);
            if self.is_reference(old) && self.append(OVERWRITTEN_LOG, old) {
                self.slow_path().hand_over_overwritten();
            }
        }
        word(slot).store(value, Release);
        if self.omitted != Omitted::BarrierAfter && slot ^ value >= self.get(LOCAL_SPAN) && self.is_reference(value) {
            let reason = self.attributes(slot) >> SOURCE_SHIFT & self.attributes(value);
            if reason != 0 && self.append(STORE_LOG, slot | usize::from(reason)) {
                self.slow_path().hand_over_stores();
            }
        }
    }

    fn cell(&self, runtime: &Runtime<'_>, number: usize) -> usize {
        let cell = self.allocate(&runtime.cell, 0);
        word(cell + 8 * NUMBER).store(number, Relaxed);
        cell
    }
}

/// Enough to fill each log more than once.
const STORES: usize = 3 * LOG_CAPACITY + 5;

fn element(runtime: &Runtime<'_>, register: usize, index: usize) -> usize {
    runtime.element(register, index).as_ptr().addr()
}

#[test]
fn the_inlined_barrier_after_a_store_is_what_remembers_young_objects() {
    for omitted in [Omitted::Nothing, Omitted::BarrierAfter] {
        run(&Heap::with_flags(["-Xmx16m"]).unwrap(), |runtime| {
            let code = Compiled::new(runtime, omitted);
            runtime.old_array(0, STORES);
            (0..STORES).for_each(|index| code.write(element(runtime, 0, index), code.cell(runtime, index)));
            assert_eq!(unsafe { runtime.thread.verify() }.is_ok(), omitted == Omitted::Nothing);
        });
    }
}

#[test]
fn the_inlined_barrier_before_a_store_is_what_keeps_the_marker_from_losing_objects() {
    for (omitted, expected) in [(Omitted::Nothing, STORES), (Omitted::BarrierBefore, 0)] {
        let heap = Heap::with_flags(["-Xmx16m"]).unwrap();
        run(&heap, |runtime| unsafe {
            let (code, thread) = (Compiled::new(runtime, omitted), runtime.thread);
            (0..2).for_each(|register| runtime.old_array(register, STORES));
            for index in 0..STORES {
                let cell = runtime.cell(index);
                thread.write(runtime.element(0, index), cell.into());
                thread.write(runtime.element(1, index), thread.new_weak(cell, None, SlotValue::NULL).unwrap().into());
            }
            runtime.collect(Collection::Full);
            heap.hold_marking(Some(MarkingPhase::AfterStart));
            runtime.collect(Collection::Concurrent);
            (0..STORES).for_each(|index| code.write(element(runtime, 0, index), 0));
            heap.hold_marking(Some(MarkingPhase::BeforeRebuild));
            runtime.collect(Collection::Concurrent);
            let referents = (0..STORES).map(|index| thread.read_weak(runtime.element(1, index).load().object()));
            assert_eq!(referents.filter(|&referent| referent != SlotValue::NULL).count(), expected);
        });
    }
}

/// Pushes cells on lists and moves them between lists, beside a model of the same.
fn shuffle_lists(runtime: &Runtime<'_>, seed: u64) {
    const LISTS: usize = 2000;
    let (code, mut random) = (Compiled::new(runtime, Omitted::Nothing), fastrand::Rng::with_seed(seed));
    let mut model = vec![Vec::new(); LISTS];
    let array = code.allocate(&runtime.array, LISTS);
    runtime.registers.set(0, unsafe { SlotValue::from_bits(array) });
    for step in 0..150_000 {
        let (from, to) = (random.usize(..LISTS), random.usize(..LISTS));
        let (cell, number) = match model[from].pop_if(|_| random.bool()) {
            Some(number) => {
                let cell = word(element(runtime, 0, from)).load(Acquire);
                code.write(element(runtime, 0, from), word((cell & !TAG_MASK) + 8 * NEXT).load(Acquire));
                (cell, number)
            }
            None => (code.cell(runtime, step) | step & TAG_MASK, step),
        };
        if model[to].len() == 8 {
            model[to].clear();
            code.write(element(runtime, 0, to), 0);
        }
        code.write((cell & !TAG_MASK) + 8 * NEXT, word(element(runtime, 0, to)).load(Acquire));
        code.write(element(runtime, 0, to), cell);
        model[to].push(number);
        code.allocate(&runtime.array, step % 16);
        code.poll();
    }
    for (list, numbers) in model.iter().enumerate() {
        let mut next = word(element(runtime, 0, list)).load(Acquire);
        for &number in numbers.iter().rev() {
            let cell = next & !TAG_MASK;
            assert_eq!(word(cell).load(Relaxed) & SHAPE_MASK, header_of(&runtime.cell));
            assert_eq!((word(cell + 8 * NUMBER).load(Relaxed), next & TAG_MASK), (number, number & TAG_MASK));
            next = word(cell + 8 * NEXT).load(Acquire);
        }
        assert_eq!(next, 0);
    }
}

#[test]
fn threads_of_inlined_code_keep_their_data_through_marking_and_moving() {
    let eager = ["-XX:InitiatingHeapOccupancyPercent=0", "-XX:-G1UseAdaptiveIHOP", "-XX:MaxTenuringThreshold=1"];
    let heap = &checked_heap(&[&eager[..], &["-Xmn1m", "-XX:EvacuationFailurePercent=10"]].concat());
    std::thread::scope(|scope| {
        (0..3).for_each(|seed| _ = scope.spawn(move || run(heap, |runtime| shuffle_lists(runtime, seed))));
    });
    let statistics = heap.statistics();
    assert!(statistics.young_pauses > 5 && statistics.marking_cycles > 0, "{statistics:?}");
}

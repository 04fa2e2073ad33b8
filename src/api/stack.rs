//! Value stacks for interpreters and green threads.
//!
//! The top of a stack is a window of roots outside the heap, written with no barrier. The rest is in segments on the
//! heap, so that a pause scans a bounded part however deep the stack is.

use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Rc;

use super::slot::encode;
use super::{Always, Global, Kind, Mutator, Slot, Word};
use crate::collector::Error;
use crate::object::SlotValue;
use crate::threads::{Locals, Window};

const SEGMENT: usize = 256;
/// A window that grows to a multiple of this moves its lower half to segments.
const WINDOW: usize = 4 * SEGMENT;

type Segment<K> = Global<Always<[Slot<K>]>>;

/// A growable stack of roots, for the thread that made it. Index 0 is the bottom.
///
/// Its methods panic if given any other mutator than the one that made it, or an index out of range.
pub struct Stack<K: Kind> {
    locals: Rc<Locals>,
    key: usize,
    window: NonNull<Window>,
    /// The length of the window, so that it can be had without a mutator.
    in_window: usize,
    segments: Vec<Segment<K>>,
}

/// A [`Stack`] that belongs to no thread. It can be sent to another, and adds next to nothing to a pause.
pub struct ParkedStack<K: Kind> {
    segments: Vec<Segment<K>>,
    top: Segment<K>,
}

impl<K: Kind> Stack<K> {
    /// An empty stack.
    pub fn new(mutator: &Mutator) -> Stack<K> {
        let locals = mutator.context().thread.locals.clone();
        let (key, window) = locals.add_window();
        Stack { locals, key, window, in_window: 0, segments: Vec::new() }
    }

    #[inline(always)]
    #[track_caller]
    fn with_window<R>(&self, mutator: &Mutator, action: impl FnOnce(&mut Vec<SlotValue>) -> R) -> R {
        mutator.check_owns(&self.locals);
        // SAFETY: the window lasts until `drop`, its owner is running, and no caller's `action` comes back here.
        unsafe { self.window.as_ref().with(action) }
    }

    #[inline(always)]
    fn in_segments(&self) -> usize {
        self.segments.len() * SEGMENT
    }

    /// How many values there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.in_segments() + self.in_window
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a value on top. Each takes 8 bytes of the heap in the end, so deep recursion ends in
    /// [`Error::OutOfMemory`] at a poll.
    #[inline(always)]
    #[track_caller]
    pub fn push(&mut self, mutator: &Mutator, value: K::Value<'_>) {
        let value = encode::<K>(value);
        self.with_window(mutator, |window| window.push(value));
        self.in_window += 1;
        if self.in_window.is_multiple_of(WINDOW) {
            // With no room in the heap, the window just stays large.
            _ = self.spill(mutator, WINDOW / 2);
        }
    }

    /// Removes the top value.
    #[inline(always)]
    #[track_caller]
    pub fn pop<'m>(&mut self, mutator: &'m Mutator) -> Option<K::Value<'m>> {
        if self.in_window == 0 {
            self.refill(mutator)?;
        }
        let value = self.with_window(mutator, Vec::pop)?;
        self.in_window -= 1;
        // SAFETY: only values of this kind are pushed.
        Some(unsafe { mutator.decode::<K>(value) })
    }

    /// The value at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator, index: usize) -> K::Value<'m> {
        match index.checked_sub(self.in_segments()) {
            Some(index) => {
                // The panic comes once the window is let go, since a panic hook may read this stack.
                let value = self.with_window(mutator, |window| window.get(index).copied());
                // SAFETY: only values of this kind are pushed.
                unsafe { mutator.decode::<K>(value.expect("the index is out of bounds")) }
            }
            None => self.segments[index / SEGMENT].get(mutator)[index % SEGMENT].get(mutator),
        }
    }

    /// Replaces the value at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn set(&mut self, mutator: &Mutator, index: usize, value: K::Value<'_>) {
        match (index.checked_sub(self.in_segments()), encode::<K>(value)) {
            (Some(index), value) => self.with_window(mutator, |window| window[index] = value),
            (None, _) => self.segments[index / SEGMENT].get(mutator)[index % SEGMENT].set(mutator, value),
        }
    }

    /// Removes all but the lowest `length` values.
    #[inline(always)]
    #[track_caller]
    pub fn truncate(&mut self, mutator: &Mutator, length: usize) {
        if length < self.in_segments() {
            self.unwind_to_segment(mutator, length / SEGMENT);
        }
        let kept = self.in_window.min(length - self.in_segments());
        self.with_window(mutator, |window| window.truncate(kept));
        self.in_window = kept;
    }

    #[cold]
    fn unwind_to_segment(&mut self, mutator: &Mutator, segment: usize) {
        self.with_window(mutator, Vec::clear);
        self.segments.truncate(segment + 1);
        self.refill(mutator);
    }

    /// Moves the top segment into the window, which is empty.
    #[cold]
    fn refill(&mut self, mutator: &Mutator) -> Option<()> {
        mutator.check_owns(&self.locals);
        let segment = self.segments.pop()?;
        self.load(mutator, &segment);
        Some(())
    }

    fn load(&mut self, mutator: &Mutator, segment: &Segment<K>) {
        let slots = segment.get(mutator).view();
        self.with_window(mutator, |window| window.extend(slots.iter().map(|slot| slot.raw().load())));
        self.in_window = slots.len();
    }

    /// Copies `length` values of the window, from `start`, to a new segment.
    fn new_segment(&self, mutator: &Mutator, start: usize, length: usize) -> Result<Segment<K>, Error> {
        let first = self.in_segments() + start;
        mutator.global(mutator.alloc_array::<Slot<K>>(length, |index| self.get(mutator, first + index))?)
    }

    /// Moves values to segments until fewer than a segment more than `keep` are left.
    #[cold]
    fn spill(&mut self, mutator: &Mutator, keep: usize) -> Result<(), Error> {
        let starts = (0..(self.in_window - keep) / SEGMENT).map(|segment| segment * SEGMENT);
        let new = starts.map(|start| self.new_segment(mutator, start, SEGMENT)).collect::<Result<Vec<_>, _>>()?;
        self.with_window(mutator, |window| drop(window.drain(..new.len() * SEGMENT)));
        self.in_window -= new.len() * SEGMENT;
        self.segments.extend(new);
        Ok(())
    }

    /// Takes all the values, to be resumed by any thread. That needs about 12 KiB of the budget at most, and on
    /// failure nothing is lost.
    #[track_caller]
    pub fn park(&mut self, mutator: &Mutator) -> Result<ParkedStack<K>, Error> {
        self.spill(mutator, 0)?;
        let top = self.new_segment(mutator, 0, self.in_window)?;
        self.with_window(mutator, Vec::clear);
        self.in_window = 0;
        Ok(ParkedStack { segments: std::mem::take(&mut self.segments), top })
    }
}

impl<K: Word> Stack<K> {
    /// Makes the stack `range.end` long, by removing values or adding nulls, and lends the values in `range` as a
    /// plain slice. It suits an interpreter's registers, which then cost no checks or barriers between polls.
    ///
    /// Pauses scan all that was last lent, so keep the range to some hundreds of values.
    ///
    /// # Panics
    /// If the range ends before it starts.
    #[track_caller]
    pub fn top_mut<'a, 'm: 'a>(&'a mut self, mutator: &'m Mutator, range: Range<usize>) -> &'a mut [K::Value<'m>] {
        assert!(range.start <= range.end, "the range ends before it starts");
        self.truncate(mutator, range.end);
        if range.start < self.in_segments() {
            let segments = self.segments.split_off(range.start / SEGMENT);
            let slots = segments.iter().flat_map(|segment| segment.get(mutator).view());
            let values: Vec<_> = slots.map(|slot| slot.raw().load()).collect();
            self.in_window += values.len();
            self.with_window(mutator, |window| drop(window.splice(..0, values)));
        }
        let length = range.end - self.in_segments();
        self.with_window(mutator, |window| window.resize(length, SlotValue::NULL));
        self.in_window = length;
        if length - range.len() >= WINDOW {
            // With no room in the heap, the window just stays large.
            _ = self.spill(mutator, range.len() + SEGMENT);
        }
        let skipped = range.start - self.in_segments();
        let start = self.with_window(mutator, |window| window[skipped..].as_mut_ptr());
        // SAFETY: the window ends with `range`, and holds words that are values of this kind. Only this stack and a
        // pause touch it, and the borrows of `self` and the mutator keep both away.
        unsafe { std::slice::from_raw_parts_mut(start.cast(), range.len()) }
    }
}

impl<K: Kind> ParkedStack<K> {
    /// Makes this a stack of `mutator`'s.
    ///
    /// # Panics
    /// If the mutator is of another heap.
    #[track_caller]
    pub fn resume(self, mutator: &Mutator) -> Stack<K> {
        let mut stack = Stack::new(mutator);
        stack.load(mutator, &self.top);
        stack.segments = self.segments;
        stack
    }
}

impl<K: Kind> Drop for Stack<K> {
    fn drop(&mut self) {
        self.locals.release_window(self.key);
    }
}

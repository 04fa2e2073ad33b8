//! One object: its header, size and slots.

use std::ops::Range;

use super::{Address, HashState, Header, Layout, Shape, Slot, Tail, WORD_BYTES, Words};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{AtomicUsize, copy_words};

/// The address of an object's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Object(Address);

impl Object {
    /// # Safety
    /// An object or a filler starts at `address`, or the caller owns the memory and is about to put one there.
    #[inline(always)]
    pub(crate) unsafe fn at(address: Address) -> Object {
        Object(address)
    }

    /// Makes `range` parsable as one gap.
    ///
    /// # Safety
    /// The range is heap memory with no live object in it.
    pub(crate) unsafe fn fill_gap(range: Range<Address>) {
        if !range.is_empty() {
            Object(range.start).set_header(Header::filler(range.end - range.start));
        }
    }

    #[inline(always)]
    pub(crate) fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    fn word(&self, offset: Words) -> &AtomicUsize {
        // SAFETY: this file passes only offsets that the object's shape covers.
        unsafe { (self.0 + offset).word() }
    }

    #[inline(always)]
    pub(super) fn header_word(&self) -> &AtomicUsize {
        self.word(Words(0))
    }

    #[inline(always)]
    pub(crate) fn header(self) -> Header {
        Header(self.header_word().load(Relaxed))
    }

    /// The header of an object that another worker may have forwarded.
    #[inline(always)]
    pub(crate) fn header_or_forwarding(self) -> Header {
        // Acquire: pairs with `try_forward`, so whoever sees a copy sees the attributes of its region.
        Header(self.header_word().load(Acquire))
    }

    #[inline(always)]
    pub(crate) fn set_header(self, header: Header) {
        self.header_word().store(header.0, Relaxed);
    }

    /// Changes flags that other mutators may be changing too.
    #[inline]
    pub(crate) fn update_header(self, change: impl Fn(Header) -> Header) {
        let changed = |bits| Some(change(Header(bits)).0).filter(|&new| new != bits);
        // An error only says that nothing needed changing.
        let _ = self.header_word().try_update(Relaxed, Relaxed, changed);
    }

    /// Forwards this object to `copy`, unless another worker got there first, whose copy is then the error.
    #[inline(always)]
    pub(crate) fn try_forward(self, expected: Header, copy: Object) -> Result<(), Object> {
        // Losers use the winner's address and never its contents, until the gang's end orders everything.
        match self.header_word().compare_exchange(expected.0, Header::forwarding_to(copy.0).0, AcqRel, Acquire) {
            Ok(_) => Ok(()),
            Err(bits) => Err(Object(Header(bits).forwarded_to().expect("only forwarding changes a header in a pause"))),
        }
    }

    #[inline(always)]
    pub(crate) fn forwardee(self) -> Option<Object> {
        self.header().forwarded_to().map(Object)
    }

    /// The number of elements of an object that has a tail.
    #[inline(always)]
    pub(crate) fn length(self) -> usize {
        // SAFETY: the length is written before the object is published and never again, so a plain read, which
        // the compiler can hoist out of loops, races with nothing.
        unsafe { crate::sync::read_settled(self.word(Words(1))) }
    }

    /// Sets the length, if `shape` has a tail.
    #[inline(always)]
    pub(crate) fn set_any_length(self, shape: &Shape, length: usize) {
        if shape.tail() != Tail::None {
            self.word(Words(1)).store(length, Relaxed);
        }
    }

    /// The size without an appended hash.
    #[inline(always)]
    pub(crate) fn base_size(self, shape: &Shape) -> Words {
        match shape.element_bytes() {
            0 => shape.fixed_size(),
            bytes => shape.fixed_size() + Words((self.length() * bytes).div_ceil(WORD_BYTES)),
        }
    }

    /// The size of this object, whose header is `header`.
    #[inline(always)]
    pub(crate) fn size(self, header: Header) -> Words {
        self.base_size(header.shape()) + header.stored_hash_size()
    }

    /// The size that it will have after a move.
    #[inline]
    pub(crate) fn size_when_moved(self, header: Header) -> Words {
        self.base_size(header.shape()) + Words(usize::from(header.hash_state() != HashState::Unused))
    }

    /// The hash appended to an object in [`HashState::Stored`].
    #[inline]
    pub(crate) fn stored_hash(self, header: Header) -> u64 {
        self.word(self.base_size(header.shape())).load(Relaxed) as u64
    }

    /// Puts a copy at `to` with `header`, appending `hash()` if this move would otherwise change the hash.
    ///
    /// # Safety
    /// `size` is the `size_when_moved`, the caller owns that many words at `to`, and no mutator runs.
    #[inline(always)]
    pub(crate) unsafe fn move_to(self, to: Address, size: Words, header: Header, hash: impl FnOnce() -> u64) -> Object {
        let (copy, gains_hash) = (Object(to), header.hash_state() == HashState::FromAddress);
        let size = Words(size.0 - usize::from(gains_hash));
        // SAFETY: the caller owns the destination. The header is left out, as other workers may be racing for it.
        unsafe { copy_words((self.0 + Words(1)).as_ptr(), (to + Words(1)).as_ptr(), size.0 - 1) };
        if gains_hash {
            copy.word(size).store(hash() as usize, Relaxed);
            copy.set_header(header.with_hash_state(HashState::Stored));
        } else {
            copy.set_header(header);
        }
        copy
    }

    #[inline(always)]
    pub(super) fn slot(self, offset: Words) -> Slot {
        // SAFETY: callers take `offset` from the object's shape.
        unsafe { Slot::at(self.0 + offset) }
    }

    /// Visits every slot of an object whose layout is [`Layout::Compact`].
    #[inline(always)]
    pub(crate) fn for_each_compact_slot(self, shape: &Shape, mut visit: impl FnMut(Slot)) {
        shape.for_each_early_slot(|offset| visit(self.slot(offset)));
    }

    pub(crate) fn for_each_fixed_slot(self, shape: &Shape, mut visit: impl FnMut(Slot)) {
        shape.for_each_fixed_slot(|offset| visit(self.slot(offset)));
    }

    /// The tail, if it is made of slots.
    pub(crate) fn tail_slots(self, shape: &Shape) -> SlotRange {
        let start = self.0 + shape.fixed_size();
        let is_slots = matches!(shape.tail(), Tail::Slots(_));
        SlotRange(start..if is_slots { self.0 + self.base_size(shape) } else { start })
    }

    /// Visits every slot, weak ones too.
    #[inline(always)]
    pub(crate) fn for_each_slot(self, shape: &Shape, mut visit: impl FnMut(Slot)) {
        if shape.layout() == Layout::Compact {
            self.for_each_compact_slot(shape, visit);
        } else {
            self.for_each_fixed_slot(shape, &mut visit);
            self.tail_slots(shape).for_each(visit);
        }
    }
}

/// Consecutive slots.
#[derive(Clone, Debug)]
pub struct SlotRange(Range<Address>);

impl SlotRange {
    /// # Safety
    /// Every word of `range` is a slot, as for [`Slot::at`].
    pub(crate) unsafe fn new(range: Range<Address>) -> SlotRange {
        SlotRange(range)
    }

    pub(crate) fn start(&self) -> Address {
        self.0.start
    }

    pub(crate) fn size(&self) -> Words {
        self.0.end - self.0.start
    }

    /// The slot at `index`, which is below the size.
    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Slot {
        debug_assert!(index < self.size().0);
        // SAFETY: the range holds only slots.
        unsafe { Slot::at(self.0.start + Words(index)) }
    }

    /// The slots that also lie in `bounds`.
    pub(crate) fn within(self, bounds: Range<Address>) -> SlotRange {
        let start = self.0.start.max(bounds.start);
        SlotRange(start..self.0.end.min(bounds.end).max(start))
    }

    /// Removes and returns up to `count` slots from the front.
    pub(crate) fn split_off_front(&mut self, count: Words) -> SlotRange {
        let front = self.0.start..self.0.start + count.min(self.size());
        self.0.start = front.end;
        SlotRange(front)
    }
}

impl Iterator for SlotRange {
    type Item = Slot;

    #[inline(always)]
    fn next(&mut self) -> Option<Slot> {
        (!self.0.is_empty()).then(|| {
            // SAFETY: the range holds only slots.
            let slot = unsafe { Slot::at(self.0.start) };
            self.0.start = self.0.start + Words(1);
            slot
        })
    }
}

//! Shapes: an object's size and slots as data, so that tracing runs no user code.

use std::any::TypeId;

use super::{WORD_BYTES, Words};
use crate::config::Bytes;

const MAP_WORDS: usize = 8;

/// Which words of a value are slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotMap([u64; MAP_WORDS]);

impl SlotMap {
    /// Slots lie within this many words of an object's start. More go in a tail.
    pub const LIMIT: usize = MAP_WORDS * 64;
    /// No slots.
    pub const EMPTY: SlotMap = SlotMap([0; MAP_WORDS]);

    /// This map, with word `index` a slot.
    ///
    /// # Panics
    /// If `index` is not below [`SlotMap::LIMIT`].
    pub const fn with_slot(mut self, index: usize) -> SlotMap {
        assert!(index < SlotMap::LIMIT, "references must lie in an object's first 4 KiB; put the rest in an array");
        self.0[index / 64] |= 1 << (index % 64);
        self
    }

    /// This map, with the slots of a field that starts `offset_bytes` in.
    ///
    /// # Panics
    /// If a slot would be unaligned, or past [`SlotMap::LIMIT`].
    pub const fn with_field(mut self, field: SlotMap, offset_bytes: usize) -> SlotMap {
        let mut part = 0;
        while part < MAP_WORDS {
            let mut bits = field.0[part];
            while bits != 0 {
                assert!(offset_bytes.is_multiple_of(WORD_BYTES), "a reference field must be aligned to 8 bytes");
                self = self.with_slot(offset_bytes / WORD_BYTES + part * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
            part += 1;
        }
        self
    }

    /// How many slots there are.
    pub const fn count(&self) -> usize {
        let (mut part, mut count) = (0, 0);
        while part < MAP_WORDS {
            count += self.0[part].count_ones() as usize;
            part += 1;
        }
        count
    }

    #[inline(always)]
    fn for_each_in_part(&self, part: usize, visit: &mut impl FnMut(Words)) {
        let mut bits = self.0[part];
        while bits != 0 {
            visit(Words(part * 64 + bits.trailing_zeros() as usize));
            bits &= bits - 1;
        }
    }
}

/// The part of an object whose length is chosen at allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// There is none, and no length word.
    None,
    /// Elements of this many bytes, which hold no references.
    Data(u32),
    /// Elements of this many slots.
    Slots(u32),
}

/// How firmly a reference object holds its referent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// Until memory runs out.
    Soft,
    /// Not at all. An ephemeron is a weak reference with a value.
    Weak,
    /// Not at all, but a dead referent is revived and queued.
    Final,
    /// Not at all, and it is cleared only when nothing can revive the referent.
    Phantom,
}

/// The case that a tracer branches on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// All slots, if there are any, lie in the first 64 words.
    Compact,
    /// There are slots further on, or in the tail.
    Extended,
    /// A [`Reference`](super::Reference).
    Reference(Strength),
}

#[derive(Debug)]
pub enum ShapeName {
    Type(fn() -> &'static str),
    Given(String),
}

/// The size of a kind of object, and which of its words are slots.
///
/// An object is its header, a length if it has a tail, the fixed part, and the tail.
#[derive(Debug)]
#[repr(C)]
pub struct Shape {
    fixed: Words,
    element_bytes: u32,
    layout: Layout,
    slots: SlotMap,
    tail: Tail,
    fixed_slots: u32,
    type_id: TypeId,
    name: ShapeName,
}

impl Shape {
    /// `slots` counts from the start of the fixed part, and lies within it.
    pub(crate) const fn new(fixed: Bytes, slots: SlotMap, tail: Tail, type_id: TypeId, name: ShapeName) -> Shape {
        let (prefix, element_bytes) = match tail {
            Tail::None => (1, 0),
            Tail::Data(bytes) => (2, bytes),
            Tail::Slots(count) => (2, count * WORD_BYTES as u32),
        };
        let slots = SlotMap::EMPTY.with_field(slots, prefix * WORD_BYTES);
        let compact = !matches!(tail, Tail::Slots(_)) && slots.count() == slots.0[0].count_ones() as usize;
        let layout = if compact { Layout::Compact } else { Layout::Extended };
        let (fixed, fixed_slots) = (Words(prefix + Words::covering(fixed).0), slots.count() as u32);
        Shape { fixed, element_bytes, layout, slots, tail, fixed_slots, type_id, name }
    }

    pub(crate) const fn with_strength(mut self, strength: Strength) -> Shape {
        self.layout = Layout::Reference(strength);
        self
    }

    /// The Rust type's name, or the name given at run time.
    pub fn name(&self) -> &str {
        match &self.name {
            ShapeName::Type(name) => name(),
            ShapeName::Given(name) => name,
        }
    }

    /// The variable part.
    pub const fn tail(&self) -> Tail {
        self.tail
    }

    /// The size of an object whose tail has `length` elements, header included. Saturates.
    #[inline(always)]
    pub const fn bytes_for(&self, length: usize) -> Bytes {
        let tail = length.saturating_mul(self.element_bytes as usize);
        Bytes(tail.saturating_add(self.fixed.0 * WORD_BYTES + WORD_BYTES - 1) & !(WORD_BYTES - 1))
    }

    #[inline(always)]
    pub(crate) fn fixed_slot_count(&self) -> usize {
        self.fixed_slots as usize
    }

    #[inline(always)]
    pub(crate) fn type_id(&self) -> TypeId {
        self.type_id
    }

    /// Everything before the tail.
    #[inline(always)]
    pub(crate) const fn fixed_size(&self) -> Words {
        self.fixed
    }

    #[inline(always)]
    pub(crate) fn element_bytes(&self) -> usize {
        self.element_bytes as usize
    }

    #[inline(always)]
    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    /// Visits the offset of each slot in the first 64 words, which for a compact shape is all of them.
    #[inline(always)]
    pub(super) fn for_each_early_slot(&self, mut visit: impl FnMut(Words)) {
        self.slots.for_each_in_part(0, &mut visit);
    }

    pub(super) fn for_each_fixed_slot(&self, mut visit: impl FnMut(Words)) {
        for part in 0..self.fixed.0.div_ceil(64).min(MAP_WORDS) {
            self.slots.for_each_in_part(part, &mut visit);
        }
    }
}

//! The layout of reference objects: weak and soft references, ephemerons, and the records behind finalization.

use std::any::{TypeId, type_name};

use super::{Layout, Object, Shape, ShapeName, Slot, SlotMap, Strength, Tail, Words};

/// An object whose shape has a [`Strength`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference(Object);

impl Reference {
    const SLOT_MAP: SlotMap = SlotMap::EMPTY.with_slot(0).with_slot(1).with_slot(2).with_slot(3).with_slot(4);
    /// It is a header and this many slots.
    pub const SLOTS: usize = Reference::SLOT_MAP.count();
    /// Where some of them are, from its header.
    pub const REFERENT: Words = Words(1);
    pub const VALUE: Words = Words(2);
    pub const TOKEN: Words = Words(5);

    /// The shape of reference objects that the Rust type `T` stands for.
    pub const fn shape<T: 'static>(strength: Strength) -> Shape {
        let (slots, size) = (Reference::SLOT_MAP, Words(Reference::SLOTS).bytes());
        Shape::new(size, slots, Tail::None, TypeId::of::<T>(), ShapeName::Type(type_name::<T>)).with_strength(strength)
    }

    /// # Safety
    /// `object` has a shape from [`Reference::shape`].
    pub unsafe fn new(object: Object) -> Reference {
        Reference(object)
    }

    pub fn object(self) -> Object {
        self.0
    }

    /// What it holds weakly. Null once cleared, and never set again.
    pub fn referent(self) -> Slot {
        self.0.slot(Reference::REFERENT)
    }

    /// Strong while the referent is alive or null: an ephemeron's value, or a revived object in its queue.
    pub fn value(self) -> Slot {
        self.0.slot(Reference::VALUE)
    }

    /// Null, or the object whose first slot heads the list that this joins when cleared.
    pub fn queue(self) -> Slot {
        self.0.slot(Words(3))
    }

    /// Its successor in that list.
    pub fn next(self) -> Slot {
        self.0.slot(Words(4))
    }

    /// The slot that heads `queue`'s list.
    ///
    /// # Safety
    /// The first word after `queue`'s header is a slot that holds null or a reference object.
    pub unsafe fn head_of(queue: Object) -> Slot {
        queue.slot(Words(1))
    }

    /// Always strong. For final and phantom references, the key of the root that keeps this record alive.
    pub fn token(self) -> Slot {
        self.0.slot(Reference::TOKEN)
    }

    pub fn strength(self) -> Strength {
        match self.0.header().shape().layout() {
            Layout::Reference(strength) => strength,
            _ => unreachable!("`new` takes only reference objects"),
        }
    }
}

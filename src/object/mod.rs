//! Objects as the collector sees them: a header word, a shape that is data, and 8-byte slots.
//!
//! **The heap invariant**, on which every `SAFETY` argument in the collector rests: outside a pause, each slot of
//! a root or of a live object holds an immediate or the address of an object with a valid header. "Live" means
//! found by the last marking, or allocated since that marking began. An [`Object`] or [`Slot`] is made only from
//! such an address, and is kept only until its region is freed or compacted.

mod address;
mod header;
mod layout;
mod reference;
mod runtime_bits;
mod shape;
mod slot;

pub use address::{Address, WORD_BYTES, Words};
pub use header::{EPHEMERON_KEY, HashState, Header, SHAPE_MASK};
pub use layout::{Object, SlotRange};
pub use reference::Reference;
pub use shape::{Layout, Shape, ShapeName, SlotMap, Strength, Tail};
pub use slot::{POINTER_TAG_MASK, Slot, SlotValue};

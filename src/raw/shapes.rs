//! Shapes defined at run time.

use std::any::TypeId;
use std::sync::Arc;

use super::{Context, Shape, Tail};
use crate::config::Bytes;
use crate::object::{Header, ShapeName, SlotMap, WORD_BYTES, Words};

/// What each object of a shape holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShapeLayout<'a> {
    /// The size of the fixed part, in words of 8 bytes.
    pub words: usize,
    /// Which of those words are slots, counting from zero.
    pub slots: &'a [usize],
    /// What follows the fixed part.
    pub tail: Tail,
}

impl ShapeLayout<'_> {
    /// The slots of a fixed part lie within this many words. Any more must go in the tail.
    pub const SLOT_LIMIT: usize = SlotMap::LIMIT - 2;
}

/// Why a shape cannot be defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// This slot is not below [`ShapeLayout::words`].
    #[error("slot {0} lies outside the fixed part")]
    SlotOutside(usize),
    /// This slot is not below [`ShapeLayout::SLOT_LIMIT`].
    #[error("slot {0} lies past the first {limit} words; put it in the tail", limit = ShapeLayout::SLOT_LIMIT)]
    SlotTooFar(usize),
    /// The tail's elements have no size, or one of 4 GiB or more.
    #[error("an element of the tail must be at least a byte, and smaller than 4 GiB")]
    ElementSize,
    /// No object of the shape would fit.
    #[error("the fixed part is larger than the heap")]
    TooLarge,
}

/// Shapes.
impl Context<'_> {
    /// Defines a shape, which the census and the verifier call `name`. The heap keeps it until it is dropped, and
    /// every thread can use it.
    pub fn define_shape(self, name: &str, layout: ShapeLayout<'_>) -> Result<Arc<Shape>, ShapeError> {
        let size = self.core.check_size(Words(1).bytes() * layout.words).map_err(|_| ShapeError::TooLarge)?;
        let slots = layout.slots.iter().try_fold(SlotMap::EMPTY, |slots, &slot| match slot {
            _ if slot >= layout.words => Err(ShapeError::SlotOutside(slot)),
            ShapeLayout::SLOT_LIMIT.. => Err(ShapeError::SlotTooFar(slot)),
            _ => Ok(slots.with_slot(slot)),
        })?;
        match layout.tail {
            Tail::Data(0) | Tail::Slots(0) => Err(ShapeError::ElementSize),
            Tail::Slots(count) if count.checked_mul(WORD_BYTES as u32).is_none() => Err(ShapeError::ElementSize),
            tail => Ok(self.keep_shape(name, size.bytes(), slots, tail, TypeId::of::<Shape>())),
        }
    }

    pub(crate) fn keep_shape(self, name: &str, fixed: Bytes, slots: SlotMap, tail: Tail, id: TypeId) -> Arc<Shape> {
        let shape = Arc::new(Shape::new(fixed, slots, tail, id, ShapeName::Given(name.to_owned())));
        assert!(Header::can_name(&shape), "g1gc needs the allocator's addresses to fit 48 bits");
        self.core.shapes.lock().push(shape.clone());
        shape
    }
}

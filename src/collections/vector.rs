//! The growable vector.

use super::Element;
use super::paged::{Paged, Place};
use crate::{Error, Gc, Kind, Mut, Mutator, Trace};

/// A growable sequence of values of kind `K`, at 8 bytes each. It gives back its memory as it shrinks.
///
/// See the [module](super) for growth, failure and threads.
#[derive(Trace)]
pub struct Vector<K: Kind + Element> {
    length: Mut<usize>,
    places: Paged<Place<K>>,
}

impl<K: Element> Vector<K> {
    /// An empty vector.
    pub fn new(mutator: &Mutator) -> Result<Gc<'_, Vector<K>>, Error> {
        mutator.alloc(NewVector { length: 0, places: Paged::empty() })
    }

    /// How many values there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn place<'m>(&self, mutator: &'m Mutator, index: usize) -> Option<&'m Place<K>> {
        if index < self.len() { self.places.get(mutator, index) } else { None }
    }

    /// The value at `index`, if that is in range.
    #[inline]
    pub fn get<'m>(&self, mutator: &'m Mutator, index: usize) -> Option<K::Value<'m>> {
        self.place(mutator, index)?.get(mutator)
    }

    /// Replaces the value at `index`, if that is in range. Says whether it was.
    #[inline]
    #[must_use = "an index that is out of range changes nothing"]
    pub fn set(&self, mutator: &Mutator, index: usize, value: K::Value<'_>) -> bool {
        self.place(mutator, index).map(|place| place.set(mutator, value)).is_some()
    }

    /// The last value.
    #[inline]
    pub fn last<'m>(&self, mutator: &'m Mutator) -> Option<K::Value<'m>> {
        self.get(mutator, self.len().checked_sub(1)?)
    }

    /// Adds a value at the end.
    #[inline]
    pub fn push(&self, mutator: &Mutator, value: K::Value<'_>) -> Result<(), Error> {
        let length = self.len();
        self.places.reach(mutator, length)?.set(mutator, value);
        self.length.set(length + 1);
        Ok(())
    }

    /// Removes the last value.
    #[inline]
    pub fn pop<'m>(&self, mutator: &'m Mutator) -> Option<K::Value<'m>> {
        let last = self.len().checked_sub(1)?;
        let value = self.get(mutator, last);
        self.truncate(mutator, last);
        value
    }

    /// Removes the value at `index`, if that is in range, and moves the last value to its place.
    pub fn swap_remove<'m>(&self, mutator: &'m Mutator, index: usize) -> Option<K::Value<'m>> {
        let value = self.get(mutator, index)?;
        _ = self.set(mutator, index, self.pop(mutator)?);
        Some(value)
    }

    /// Removes all but the first `length` values. It writes to two pages at most, however many go.
    #[inline]
    pub fn truncate(&self, mutator: &Mutator, length: usize) {
        let old_length = self.len();
        if length < old_length {
            self.length.set(length);
            self.places.shrink(mutator, old_length, length);
        }
    }

    /// Removes every value, and gives back all the memory.
    pub fn clear(&self, mutator: &Mutator) {
        self.length.set(0);
        self.places.clear(mutator);
    }

    /// The values in order. To poll on the way through a long vector, count with [`Vector::get`] instead.
    pub fn iter<'m>(&self, mutator: &'m Mutator) -> impl DoubleEndedIterator<Item = K::Value<'m>> {
        (0..self.len()).filter_map(move |index| self.get(mutator, index))
    }
}

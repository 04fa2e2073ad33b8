//! Filling and copying runs of elements.

use super::slot::encode;
use super::{Kind, Mut, Mutator, Scalar, Slot};
use crate::object::{Address, SlotRange, Words};
use crate::sync::{copy_shared_bytes, fill_shared_bytes};

/// Bulk writes to any part of a reference array. They do not poll, so split one of millions of slots.
pub trait SlotSlice<K: Kind> {
    /// Sets every slot to `value`.
    fn fill_with_value(&self, mutator: &Mutator, value: K::Value<'_>);

    /// Copies `source`, which may overlap this.
    ///
    /// # Panics
    /// If the lengths differ.
    fn copy_from(&self, mutator: &Mutator, source: &[Slot<K>]);
}

fn range_of<K>(slots: &[Slot<K>]) -> SlotRange {
    let start = Address(slots.as_ptr().expose_provenance());
    // SAFETY: by fact 3 these are slots of an object.
    unsafe { SlotRange::new(start..start + Words(slots.len())) }
}

impl<K: Kind> SlotSlice<K> for [Slot<K>] {
    #[inline]
    fn fill_with_value(&self, mutator: &Mutator, value: K::Value<'_>) {
        mutator.barrier().fill(range_of(self), encode::<K>(value));
    }

    #[inline]
    fn copy_from(&self, mutator: &Mutator, source: &[Slot<K>]) {
        assert_eq!(self.len(), source.len(), "a copy needs slices of one length");
        mutator.barrier().copy(range_of(source), range_of(self));
    }
}

/// Bulk access to any part of a mutable data array. When threads race, each element is still one that was written.
pub trait MutSlice<T: Scalar> {
    /// Sets every element to `value`.
    fn fill_with_value(&self, value: T);

    /// Copies `source`, which may overlap this.
    ///
    /// # Panics
    /// If the lengths differ.
    fn copy_from(&self, source: &[Mut<T>]);

    /// Copies `source` in.
    ///
    /// # Panics
    /// If the lengths differ.
    fn write(&self, source: &[T]);

    /// Copies the elements out.
    ///
    /// # Panics
    /// If the lengths differ.
    fn read(&self, destination: &mut [T]);
}

/// Below this many bytes, a loop beats starting a string instruction.
const BULK_BYTES: usize = 32;

/// Copies upward. Wider elements go one at a time, since a string instruction could tear them.
///
/// # Safety
/// Both point to `count` elements, of which no other thread is using any but atomically.
#[inline(always)]
unsafe fn copy_up<T>(from: *const T, to: *const T, count: usize, one_at_a_time: impl FnOnce()) {
    if size_of::<T>() == 1 && count >= BULK_BYTES {
        // SAFETY: passed on to the caller.
        unsafe { copy_shared_bytes(from.cast(), to.cast(), count) }
    } else {
        one_at_a_time();
    }
}

impl<T: Scalar> MutSlice<T> for [Mut<T>] {
    #[inline]
    fn fill_with_value(&self, value: T) {
        match bytemuck::bytes_of(&value) {
            // SAFETY: the elements are atomic bytes.
            &[byte] if self.len() >= BULK_BYTES => unsafe { fill_shared_bytes(self.as_ptr().cast(), self.len(), byte) },
            _ => self.iter().for_each(|element| element.set(value)),
        }
    }

    #[inline]
    fn copy_from(&self, source: &[Mut<T>]) {
        assert_eq!(self.len(), source.len(), "a copy needs slices of one length");
        let (pairs, copy) = (self.iter().zip(source), |(to, from): (&Mut<T>, &Mut<T>)| to.set(from.get()));
        if source.as_ptr_range().contains(&self.as_ptr()) {
            pairs.rev().for_each(copy);
        } else {
            // SAFETY: both are slices of atomics, of one length.
            unsafe { copy_up(source.as_ptr(), self.as_ptr(), self.len(), || pairs.for_each(copy)) }
        }
    }

    #[inline]
    fn write(&self, source: &[T]) {
        assert_eq!(self.len(), source.len(), "a copy needs slices of one length");
        let each = || self.iter().zip(source).for_each(|(to, &from)| to.set(from));
        // SAFETY: `Mut<T>` is an atomic `T`, and nobody writes `source`.
        unsafe { copy_up(source.as_ptr(), self.as_ptr().cast(), self.len(), each) }
    }

    #[inline]
    fn read(&self, destination: &mut [T]) {
        assert_eq!(self.len(), destination.len(), "a copy needs slices of one length");
        let to = destination.as_mut_ptr();
        // SAFETY: the lengths are equal, and `destination` is ours alone.
        let each = || self.iter().enumerate().for_each(|(index, from)| unsafe { to.add(index).write(from.get()) });
        // SAFETY: `Mut<T>` is an atomic `T`, and `destination` is ours alone.
        unsafe { copy_up(self.as_ptr().cast(), to, self.len(), each) }
    }
}

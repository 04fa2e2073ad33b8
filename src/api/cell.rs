//! Mutable plain fields.

use std::fmt;

use atomic::{Atomic, Ordering};

use super::{Blank, Plain, Trace};
use crate::object::SlotMap;

/// What a [`Mut`] can hold: an integer, a float, a `bool`, a `char`, or any other [`bytemuck::NoUninit`] type of 1,
/// 2, 4 or 8 bytes that is aligned to its size.
pub trait Scalar: Plain + bytemuck::NoUninit {}

impl<T: Plain + bytemuck::NoUninit> Scalar for T {}

/// A plain field or element that can be changed. Reading and writing are plain moves, and threads may race on it.
#[repr(transparent)]
pub struct Mut<T>(Atomic<T>);

// SAFETY: it holds no slot, and is shared only atomically.
unsafe impl<T: Scalar> Trace for Mut<T> {
    type New<'m> = T;
    const SLOTS: SlotMap = {
        assert!(Atomic::<T>::is_lock_free(), "a `Mut` holds 1, 2, 4 or 8 bytes, aligned to their size");
        SlotMap::EMPTY
    };

    #[inline(always)]
    unsafe fn build(new: T) -> Mut<T> {
        Mut(Atomic::new(new))
    }
}

// SAFETY: it has the layout of `T`.
unsafe impl<T: Scalar + bytemuck::Zeroable> Blank for Mut<T> {}

impl<T: Scalar> Mut<T> {
    /// The value. This orders nothing between threads.
    #[inline(always)]
    pub fn get(&self) -> T {
        self.0.load(Ordering::Relaxed)
    }

    /// Replaces the value. This orders nothing between threads.
    #[inline(always)]
    pub fn set(&self, value: T) {
        self.0.store(value, Ordering::Relaxed);
    }

    /// Replaces the value and returns the old one, atomically. It acquires and releases.
    #[inline(always)]
    pub fn swap(&self, value: T) -> T {
        self.0.swap(value, Ordering::AcqRel)
    }

    /// Replaces the value if its bits are those of `expected`, atomically. Either way, returns what was there. It
    /// acquires and releases.
    #[inline(always)]
    pub fn compare_exchange(&self, expected: T, new: T) -> Result<T, T> {
        self.0.compare_exchange(expected, new, Ordering::AcqRel, Ordering::Acquire)
    }
}

impl<T: Scalar + fmt::Debug> fmt::Debug for Mut<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

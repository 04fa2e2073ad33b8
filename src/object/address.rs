//! Addresses and sizes of heap words.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use crate::config::Bytes;
use crate::sync::AtomicUsize;

pub const WORD_BYTES: usize = 8;
const _: () = assert!(size_of::<usize>() == WORD_BYTES, "g1gc needs a 64-bit target");

/// A number of heap words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Words(pub usize);

impl Words {
    #[inline(always)]
    pub const fn covering(size: Bytes) -> Words {
        Words(size.0.div_ceil(WORD_BYTES))
    }

    #[inline(always)]
    pub const fn bytes(self) -> Bytes {
        Bytes(self.0 * WORD_BYTES)
    }
}

impl Add for Words {
    type Output = Words;
    #[inline(always)]
    fn add(self, other: Words) -> Words {
        Words(self.0 + other.0)
    }
}

impl AddAssign for Words {
    #[inline(always)]
    fn add_assign(&mut self, other: Words) {
        self.0 += other.0;
    }
}

/// The address of a word, with no claim about what is there.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Address {
    #[inline(always)]
    pub fn of(word: &AtomicUsize) -> Address {
        Address(std::ptr::from_ref(word).expose_provenance())
    }

    #[inline(always)]
    pub fn as_ptr<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    /// # Safety
    /// The word stays mapped for `'a`, and is written before it is read.
    #[inline(always)]
    pub unsafe fn word<'a>(self) -> &'a AtomicUsize {
        // SAFETY: the caller says that it is mapped, and addresses are word-aligned.
        unsafe { &*self.as_ptr() }
    }
}

impl Add<Words> for Address {
    type Output = Address;
    #[inline(always)]
    fn add(self, size: Words) -> Address {
        Address(self.0 + size.0 * WORD_BYTES)
    }
}

impl Sub for Address {
    type Output = Words;
    #[inline(always)]
    fn sub(self, earlier: Address) -> Words {
        Words((self.0 - earlier.0) / WORD_BYTES)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

//! Atomics as 8-byte handles, so that an array of them has the addresses of heap words.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr};

use super::{Ordering, WordId};

#[repr(transparent)]
pub struct Atomic<T> {
    pub(super) id: WordId,
    value: PhantomData<T>,
}

pub type AtomicBool = Atomic<bool>;
pub type AtomicU8 = Atomic<u8>;
pub type AtomicU32 = Atomic<u32>;
pub type AtomicUsize = Atomic<usize>;

fn to_bits<T: bytemuck::NoUninit>(value: T) -> usize {
    let mut bytes = [0; size_of::<usize>()];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    usize::from_ne_bytes(bytes)
}

fn from_bits<T: bytemuck::NoUninit>(bits: usize) -> T {
    // SAFETY: a word holds only what `to_bits` made of a `T`, or arithmetic on a `usize`.
    unsafe { std::mem::transmute_copy(&bits) }
}

impl<T: bytemuck::NoUninit + Default> Default for Atomic<T> {
    fn default() -> Atomic<T> {
        Atomic::new(T::default())
    }
}

impl<T: bytemuck::NoUninit> Atomic<T> {
    pub fn new(value: T) -> Atomic<T> {
        Atomic { id: WordId::new(to_bits(value)), value: PhantomData }
    }

    #[track_caller]
    pub fn load(&self, ordering: Ordering) -> T {
        from_bits(self.id.load(ordering))
    }

    #[track_caller]
    pub fn store(&self, value: T, ordering: Ordering) {
        self.id.store(to_bits(value), ordering);
    }

    #[track_caller]
    pub fn swap(&self, value: T, ordering: Ordering) -> T {
        let new = to_bits(value);
        let (Ok(old) | Err(old)) = self.id.exchange(ordering, |_| Some(new), |word| word.swap(new, ordering));
        from_bits(old)
    }

    #[track_caller]
    pub fn compare_exchange(&self, expected: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        let (expected, new) = (to_bits(expected), to_bits(new));
        let outcome = self.id.exchange(
            success,
            |old| (old == expected).then_some(new),
            |word| word.compare_exchange(expected, new, success, failure).unwrap_or_else(|old| old),
        );
        outcome.map(from_bits).map_err(from_bits)
    }

    #[track_caller]
    pub fn try_update(&self, set: Ordering, get: Ordering, mut change: impl FnMut(T) -> Option<T>) -> Result<T, T> {
        let mut old = self.load(get);
        while let Some(new) = change(old) {
            match self.compare_exchange(old, new, set, get) {
                Ok(old) => return Ok(old),
                Err(found) => old = found,
            }
        }
        Err(old)
    }
}

macro_rules! arithmetic {
    ($($name:ident: $operation:expr),*) => {
        impl AtomicUsize {$(
            #[track_caller]
            pub fn $name(&self, operand: usize, ordering: Ordering) -> usize {
                let change = |old| Some($operation(old, operand));
                let (Ok(old) | Err(old)) = self.id.exchange(ordering, change, |word| word.$name(operand, ordering));
                old
            }
        )*}
    };
}

arithmetic!(fetch_add: usize::wrapping_add, fetch_sub: usize::wrapping_sub, fetch_or: BitOr::bitor, fetch_and: BitAnd::bitand);

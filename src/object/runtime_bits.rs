//! The four bits of a header that belong to the runtime, which may use them as a lock.
//!
//! While mutators run, every other change to a header is a read-modify-write too. So none of them cuts the release
//! sequence from one holder of the lock to the next.

use super::{Header, Object};
use crate::sync::Ordering::{AcqRel, Acquire};

impl Object {
    /// Four bits of the header that are the runtime's own. They start as zero. Reading them acquires.
    #[inline]
    pub fn runtime_bits(self) -> u8 {
        // Acquire: pairs with the Release in `change_runtime_bits`.
        Header(self.header_word().load(Acquire)).runtime_bits()
    }

    /// Changes [`Object::runtime_bits`] atomically. It acquires and releases. `change` may run more than once, and its
    /// high bits are dropped.
    #[inline]
    pub fn update_runtime_bits(self, change: impl Fn(u8) -> u8) {
        _ = self.change_runtime_bits(|bits| Some(change(bits)));
    }

    /// Replaces [`Object::runtime_bits`] with the low bits of `new` if they are `expected`, atomically. Either way,
    /// returns what they were. It acquires, and releases if it succeeds.
    #[inline]
    pub fn compare_exchange_runtime_bits(self, expected: u8, new: u8) -> Result<u8, u8> {
        self.change_runtime_bits(|bits| (bits == expected).then_some(new))
    }

    #[inline]
    fn change_runtime_bits(self, change: impl Fn(u8) -> Option<u8>) -> Result<u8, u8> {
        let bits_of = |word| Header(word).runtime_bits();
        let changed = |word| change(bits_of(word)).map(|new| Header(word).with_runtime_bits(new).0);
        // AcqRel: one change may take a lock, and another give it up.
        self.header_word().try_update(AcqRel, Acquire, changed).map(bits_of).map_err(bits_of)
    }
}

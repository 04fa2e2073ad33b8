//! Quantities that options, policies and events share.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use serde::{Deserialize, Serialize};

/// An amount of memory. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bytes(pub usize);

impl Bytes {
    /// No memory.
    pub const ZERO: Bytes = Bytes(0);

    /// `count` times 1024 bytes.
    pub const fn kib(count: usize) -> Bytes {
        Bytes(count.saturating_mul(1 << 10))
    }

    /// `count` times 1024 KiB.
    pub const fn mib(count: usize) -> Bytes {
        Bytes(count.saturating_mul(1 << 20))
    }

    /// `count` times 1024 MiB.
    pub const fn gib(count: usize) -> Bytes {
        Bytes(count.saturating_mul(1 << 30))
    }

    /// This amount times `factor`, rounded down.
    pub fn scaled(self, factor: f64) -> Bytes {
        Bytes((self.0 as f64 * factor) as usize)
    }

    /// This amount as a multiple of `whole`; zero when `whole` is.
    pub fn share_of(self, whole: Bytes) -> f64 {
        if whole == Bytes::ZERO { 0.0 } else { self.0 as f64 / whole.0 as f64 }
    }
}

/// Rounded for people, such as `1.5 GiB`.
impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&bytesize::ByteSize(self.0 as u64).to_string())
    }
}

impl Add for Bytes {
    type Output = Bytes;
    fn add(self, other: Bytes) -> Bytes {
        Bytes(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Bytes) {
        *self = *self + other;
    }
}

impl Sub for Bytes {
    type Output = Bytes;
    fn sub(self, other: Bytes) -> Bytes {
        Bytes(self.0.saturating_sub(other.0))
    }
}

impl Mul<usize> for Bytes {
    type Output = Bytes;
    fn mul(self, factor: usize) -> Bytes {
        Bytes(self.0.saturating_mul(factor))
    }
}

impl Div<usize> for Bytes {
    type Output = Bytes;
    fn div(self, divisor: usize) -> Bytes {
        Bytes(self.0 / divisor)
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Bytes>>(amounts: I) -> Bytes {
        amounts.fold(Bytes::ZERO, Add::add)
    }
}

/// A whole percentage. Options accept 0 to 100.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Percent(pub u8);

impl Percent {
    /// This share of `whole`.
    pub fn of(self, whole: Bytes) -> Bytes {
        whole * usize::from(self.0) / 100
    }
}

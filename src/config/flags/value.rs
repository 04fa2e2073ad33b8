//! Reading and writing the numbers in flags.

use std::num::{IntErrorKind, NonZeroU32};
use std::time::Duration;

use crate::config::{Bytes, Percent};

/// A field of the options, seen as a count of its smallest unit: bytes, nanoseconds or ones.
pub(super) trait Number {
    fn get(&self) -> Option<u64>;
    /// `value` has passed the flag's [`Range`], so it fits.
    fn set(&mut self, value: u64);
}

macro_rules! numbers {
    ($($type:ty: $get:expr, $make:expr;)*) => {$(
        impl Number for $type {
            fn get(&self) -> Option<u64> {
                Some($get(*self))
            }

            fn set(&mut self, value: u64) {
                *self = $make(value);
            }
        }

        impl Number for Option<$type> {
            fn get(&self) -> Option<u64> {
                self.map($get)
            }

            fn set(&mut self, value: u64) {
                *self = Some($make(value));
            }
        }
    )*};
}

numbers! {
    u8: u64::from, |value| value as u8;
    u64: |value| value, |value| value;
    usize: |value| value as u64, |value| value as usize;
    Percent: |Percent(value)| u64::from(value), |value| Percent(value as u8);
    Bytes: |Bytes(value)| value as u64, |value| Bytes(value as usize);
    Duration: |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX), Duration::from_nanos;
}

/// Zero means `None`.
impl Number for Option<NonZeroU32> {
    fn get(&self) -> Option<u64> {
        self.map(|count| count.get().into())
    }

    fn set(&mut self, value: u64) {
        *self = NonZeroU32::new(value as u32);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::config) enum Unit {
    Size,
    Millis,
    Percent,
    Count,
}

/// The values that a flag accepts, both ends included.
#[derive(Clone, Copy)]
pub(in crate::config) struct Range {
    pub unit: Unit,
    pub least: u64,
    pub most: u64,
}

impl Range {
    pub fn placeholder(self) -> &'static str {
        match self.unit {
            Unit::Size => "<size>",
            Unit::Millis => "<ms>",
            Unit::Percent => "<percent>",
            Unit::Count => "<n>",
        }
    }

    /// `value` exactly, as a flag would give it.
    pub fn text(self, value: u64) -> String {
        match self.unit {
            Unit::Size => size_text(Bytes(value as usize)),
            Unit::Millis => millis_text(Duration::from_nanos(value)),
            Unit::Percent | Unit::Count => value.to_string(),
        }
    }

    pub fn bounds(self) -> String {
        format!("{} to {}", self.text(self.least), self.text(self.most))
    }

    pub fn check(self, value: u64) -> Result<u64, String> {
        if (self.least..=self.most).contains(&value) {
            return Ok(value);
        }
        Err(format!("{} is outside {}", self.text(value), self.bounds()))
    }

    pub fn parse(self, text: &str) -> Result<u64, String> {
        let text = with_decimal_point(&text.to_ascii_lowercase())?;
        let too_large = || format!("is outside {}", self.bounds());
        let value = match self.unit {
            Unit::Size => parse_size::Config::new().with_binary().parse_size(&text).map_err(|error| match error {
                parse_size::Error::PosOverflow => too_large(),
                _ => "expected a size such as 64k, 512m or 2g".to_owned(),
            })?,
            Unit::Millis => {
                let millis = text.trim_end_matches("ms").trim().parse::<f64>().ok().filter(|millis| !millis.is_nan());
                let nanos = (millis.ok_or("expected milliseconds, such as 5 or 0.5")? * 1e6).round();
                if !(0.0..u64::MAX as f64).contains(&nanos) {
                    return Err(too_large());
                }
                nanos as u64
            }
            Unit::Percent | Unit::Count => {
                let digits = text.strip_suffix('%').filter(|_| self.unit == Unit::Percent).unwrap_or(&text);
                digits.parse::<u64>().map_err(|error| match error.kind() {
                    IntErrorKind::PosOverflow => too_large(),
                    _ => format!("expected a whole number from {}", self.bounds()),
                })?
            }
        };
        let lacks_unit = self.unit == Unit::Size && (1..self.least).contains(&value) && text.parse::<u64>().is_ok();
        self.check(value)
            .map_err(|problem| if lacks_unit { problem + "; a size without k, m or g counts bytes" } else { problem })
    }
}

/// Reads a decimal comma as a point, unless it could as well separate thousands.
fn with_decimal_point(text: &str) -> Result<String, String> {
    if let Some((whole, rest)) = text.split_once(',')
        && !whole.trim_start_matches('0').is_empty()
        && rest.bytes().take_while(u8::is_ascii_digit).count() == 3
    {
        return Err(format!("the comma is ambiguous; write {} or {whole}.{rest}", text.replace(',', "")));
    }
    Ok(text.replace(',', "."))
}

/// `size` exactly, in the largest unit that divides it.
pub(in crate::config) fn size_text(size: Bytes) -> String {
    let units = [(30, "g"), (20, "m"), (10, "k")];
    match units.into_iter().find(|&(bits, _)| size.0 != 0 && size.0.trailing_zeros() >= bits) {
        Some((bits, unit)) => format!("{}{unit}", size.0 >> bits),
        None => size.0.to_string(),
    }
}

pub(in crate::config) fn millis_text(time: Duration) -> String {
    (time.as_nanos() as f64 / 1e6).to_string()
}

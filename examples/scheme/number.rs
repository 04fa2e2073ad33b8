//! Arithmetic on 63-bit fixnums and boxed floats. A fixnum that overflows is an error.

use std::cmp::Ordering;
use std::fmt;

use g1gc::Mutator;

use self::Number::{Fixnum, Float};
use crate::value::{Fault, Outcome, Value, expected};

const OVERFLOW: &str = "integer overflow: fixnums have 63 bits";

#[derive(Clone, Copy)]
pub enum Number {
    Fixnum(i64),
    Float(f64),
}

impl Number {
    #[inline(always)]
    pub fn of(value: Value) -> Option<Number> {
        value.as_int().map(Fixnum).or_else(|| value.downcast::<f64>().map(|float| Float(*float)))
    }

    #[inline(always)]
    pub fn expect(m: &Mutator, value: Value) -> Result<Number, Fault> {
        Number::of(value).ok_or_else(|| expected(m, "a number", value))
    }

    #[inline(always)]
    pub fn to_float(self) -> f64 {
        match self {
            Fixnum(fixnum) => fixnum as f64,
            Float(float) => float,
        }
    }

    pub fn is_integer(self) -> bool {
        self.to_float().fract() == 0.0
    }

    #[inline(always)]
    pub fn to_value(self, m: &Mutator) -> Outcome<'_> {
        match self {
            Fixnum(fixnum) => Value::try_int(fixnum).ok_or_else(|| OVERFLOW.into()),
            Float(float) => Ok(m.alloc(float)?.into()),
        }
    }

    pub fn parse(text: &str, radix: u32) -> Option<Number> {
        use std::num::IntErrorKind::{NegOverflow, PosOverflow};
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
        match (text, i64::from_str_radix(text, radix)) {
            (_, Ok(fixnum)) => Some(Fixnum(fixnum)),
            // Too large for `to_value` too, which says so.
            (_, Err(error))
                if matches!(error.kind(), PosOverflow | NegOverflow) && digits.chars().all(|c| c.is_digit(radix)) =>
            {
                Some(Fixnum(i64::MAX))
            }
            ("+inf.0", _) => Some(Float(f64::INFINITY)),
            ("-inf.0", _) => Some(Float(f64::NEG_INFINITY)),
            ("+nan.0" | "-nan.0", _) => Some(Float(f64::NAN)),
            _ if radix == 10 && !digits.starts_with(char::is_alphabetic) => text.parse().ok().map(Float),
            _ => None,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Fixnum(fixnum) => write!(out, "{fixnum}"),
            Float(float) if float.is_nan() => write!(out, "+nan.0"),
            Float(float) if float.is_infinite() => write!(out, "{float:+}.0"),
            Float(float) => write!(out, "{float:?}"),
        }
    }
}

/// An operation on two numbers, which is exact if both are.
#[inline(always)]
fn combine<'m>(
    m: &'m Mutator,
    (left, right): (Value, Value),
    exact: impl Fn(i64, i64) -> i64,
    inexact: impl Fn(f64, f64) -> f64,
) -> Outcome<'m> {
    match left.as_int().zip(right.as_int()) {
        Some((left, right)) => Fixnum(exact(left, right)).to_value(m),
        None => Float(inexact(float(m, left)?, float(m, right)?)).to_value(m),
    }
}

#[inline]
pub fn float(m: &Mutator, value: Value) -> Result<f64, Fault> {
    Number::expect(m, value).map(Number::to_float)
}

#[inline(always)]
pub fn add<'m>(m: &'m Mutator, left: Value, right: Value) -> Outcome<'m> {
    combine(m, (left, right), |a, b| a + b, |a, b| a + b)
}

#[inline(always)]
pub fn subtract<'m>(m: &'m Mutator, left: Value, right: Value) -> Outcome<'m> {
    combine(m, (left, right), |a, b| a - b, |a, b| a - b)
}

#[inline(always)]
pub fn multiply<'m>(m: &'m Mutator, left: Value, right: Value) -> Outcome<'m> {
    combine(m, (left, right), i64::saturating_mul, |a, b| a * b)
}

/// There are no fractions, so a division that leaves a remainder gives a float.
pub fn divide<'m>(m: &'m Mutator, left: Value, right: Value) -> Outcome<'m> {
    match (left.as_int(), right.as_int()) {
        (_, Some(0)) => Err("division by zero".into()),
        (Some(left), Some(right)) if left % right == 0 => Fixnum(left / right).to_value(m),
        _ => Float(float(m, left)? / float(m, right)?).to_value(m),
    }
}

/// `quotient`, `remainder` or `modulo`, which also take floats with no fraction.
pub fn divide_integers<'m>(m: &'m Mutator, operands: &[Value], operation: fn(i64, i64) -> i64) -> Outcome<'m> {
    let (left, right) = (exact(m, operands[0])?, exact(m, operands[1])?);
    if right == 0 {
        return Err("division by zero".into());
    }
    let answer = operation(left, right);
    combine(m, (operands[0], operands[1]), |_, _| answer, |_, _| answer as f64)
}

#[inline]
pub fn exact(m: &Mutator, value: Value) -> Result<i64, Fault> {
    match Number::of(value) {
        Some(Fixnum(fixnum)) => Ok(fixnum),
        Some(Float(float)) if float.fract() == 0.0 => {
            Value::try_int(float as i64).map(|_| float as i64).ok_or_else(|| OVERFLOW.into())
        }
        _ => Err(expected(m, "an integer", value)),
    }
}

pub fn power<'m>(m: &'m Mutator, base: Value, exponent: Value) -> Outcome<'m> {
    match (base.as_int(), exponent.as_int()) {
        (Some(base), Some(exponent @ 0..)) => {
            // Past this only the parity matters: the answer is -1, 0, 1 or an overflow.
            Fixnum(base.saturating_pow(exponent.min(64 + exponent % 2) as u32)).to_value(m)
        }
        _ => Float(float(m, base)?.powf(float(m, exponent)?)).to_value(m),
    }
}

pub fn square_root<'m>(m: &'m Mutator, value: Value) -> Outcome<'m> {
    match Number::expect(m, value)? {
        Fixnum(fixnum @ 0..) if fixnum.isqrt().pow(2) == fixnum => Fixnum(fixnum.isqrt()).to_value(m),
        number => Float(number.to_float().sqrt()).to_value(m),
    }
}

/// Whether two numbers are in an order that `is_wanted`. A NaN is in none.
#[inline(always)]
pub fn compare(m: &Mutator, left: Value, right: Value, is_wanted: impl Fn(Ordering) -> bool) -> Result<bool, Fault> {
    Ok(match left.as_int().zip(right.as_int()) {
        Some((left, right)) => is_wanted(left.cmp(&right)),
        None => float(m, left)?.partial_cmp(&float(m, right)?).is_some_and(is_wanted),
    })
}

pub fn format_in_radix(fixnum: i64, radix: u32) -> String {
    let quotients = std::iter::successors(Some(fixnum.unsigned_abs()), |rest| {
        Some(rest / u64::from(radix)).filter(|&rest| rest > 0)
    });
    let digits = quotients.filter_map(|rest| char::from_digit((rest % u64::from(radix)) as u32, radix));
    Vec::from_iter(digits.chain((fixnum < 0).then_some('-'))).into_iter().rev().collect()
}

//! The procedures that are written in Rust. Each allocates before it changes anything, so it can be run again.

use std::cmp::Ordering;
use std::io::Write;
use std::time::SystemTime;

use g1gc::{Managed, Mut, MutSlice, Mutator, SlotSlice};

use crate::number::Number::{self, Fixnum, Float};
use crate::number::{self, add, compare, divide, divide_integers, exact, float, multiply, subtract};
use crate::printer::{Style, brief, print};
use crate::value::*;

type Body = for<'m> fn(&'m Mutator, &[Value<'m>], &mut Runtime) -> Outcome<'m>;

pub struct Primitive {
    pub name: &'static str,
    least: usize,
    most: usize,
    body: Body,
}

const ANY: usize = usize::MAX;

const fn takes(name: &'static str, least: usize, most: usize, body: Body) -> Primitive {
    Primitive { name, least, most, body }
}

impl Primitive {
    #[inline(always)]
    pub fn call<'m>(&self, m: &'m Mutator, arguments: &[Value<'m>], runtime: &mut Runtime) -> Outcome<'m> {
        check_arity(arguments.len(), self.least, self.most)?;
        (self.body)(m, arguments, runtime)
    }
}

#[inline(always)]
pub fn check_arity(count: usize, least: usize, most: usize) -> Result<(), Fault> {
    if (least..=most).contains(&count) { Ok(()) } else { Err(wrong_arity(count, least, most)) }
}

#[cold]
fn wrong_arity(count: usize, least: usize, most: usize) -> Fault {
    let wanted = match most {
        ANY => format!("at least {least}"),
        _ if most == least => least.to_string(),
        _ => format!("{least} to {most}"),
    };
    format!("wrong number of arguments: expected {wanted}, but got {count}").into()
}

pub static PRIMITIVES: &[Primitive] = &[
    takes("eq?", 2, 2, |_, a, _| Ok(boolean(a[0] == a[1]))),
    takes("eqv?", 2, 2, |_, a, _| Ok(boolean(is_eqv(a[0], a[1])))),
    takes("equal?", 2, 2, |m, a, _| Ok(boolean(is_equal(m, a[0], a[1])))),
    takes("not", 1, 1, |_, a, _| Ok(boolean(a[0] == FALSE))),
    takes("null?", 1, 1, |_, a, _| Ok(boolean(a[0] == NIL))),
    takes("boolean?", 1, 1, |_, a, _| Ok(boolean(matches!(a[0], TRUE | FALSE)))),
    takes("char?", 1, 1, |_, a, _| Ok(boolean(as_character(a[0]).is_some()))),
    takes("pair?", 1, 1, is::<Pair>),
    takes("symbol?", 1, 1, is::<str>),
    takes("string?", 1, 1, is::<Characters>),
    takes("vector?", 1, 1, is::<Vector>),
    takes("procedure?", 1, 1, is::<Closure>),
    // Numbers.
    takes("number?", 1, 1, |_, a, _| Ok(boolean(Number::of(a[0]).is_some()))),
    takes("integer?", 1, 1, |_, a, _| Ok(boolean(Number::of(a[0]).is_some_and(Number::is_integer)))),
    takes("exact-integer?", 1, 1, |_, a, _| Ok(boolean(a[0].as_int().is_some()))),
    takes("inexact?", 1, 1, |m, a, _| Ok(boolean(matches!(Number::expect(m, a[0])?, Float(_))))),
    takes("zero?", 1, 1, |m, a, _| Ok(boolean(float(m, a[0])? == 0.0))),
    takes("even?", 1, 1, |m, a, _| Ok(boolean(exact(m, a[0])? % 2 == 0))),
    takes("odd?", 1, 1, |m, a, _| Ok(boolean(exact(m, a[0])? % 2 != 0))),
    takes("+", 0, ANY, |m, a, _| a.iter().try_fold(count(0), |sum, &term| add(m, sum, term))),
    takes("*", 0, ANY, |m, a, _| a.iter().try_fold(count(1), |product, &factor| multiply(m, product, factor))),
    takes("-", 1, ANY, |m, a, _| match *a {
        [only] => multiply(m, only, (-1).into()),
        _ => a[1..].iter().try_fold(a[0], |rest, &term| subtract(m, rest, term)),
    }),
    takes("/", 1, ANY, |m, a, _| match *a {
        [only] => divide(m, count(1), only),
        _ => a[1..].iter().try_fold(a[0], |rest, &divisor| divide(m, rest, divisor)),
    }),
    takes("quotient", 2, 2, |m, a, _| divide_integers(m, a, |a, b| a / b)),
    takes("remainder", 2, 2, |m, a, _| divide_integers(m, a, |a, b| a % b)),
    takes("modulo", 2, 2, |m, a, _| divide_integers(m, a, |a, b| (a % b + b) % b)),
    takes("=", 2, ANY, |m, a, _| chain(a, |a, b| compare(m, a, b, Ordering::is_eq))),
    takes("<", 2, ANY, |m, a, _| chain(a, |a, b| compare(m, a, b, Ordering::is_lt))),
    takes(">", 2, ANY, |m, a, _| chain(a, |a, b| compare(m, a, b, Ordering::is_gt))),
    takes("<=", 2, ANY, |m, a, _| chain(a, |a, b| compare(m, a, b, Ordering::is_le))),
    takes(">=", 2, ANY, |m, a, _| chain(a, |a, b| compare(m, a, b, Ordering::is_ge))),
    takes("exact", 1, 1, |m, a, _| Fixnum(exact(m, a[0])?).to_value(m)),
    takes("inexact", 1, 1, |m, a, _| inexactly(m, a[0], |float| float)),
    takes("floor", 1, 1, |m, a, _| rounded(m, a[0], f64::floor)),
    takes("ceiling", 1, 1, |m, a, _| rounded(m, a[0], f64::ceil)),
    takes("truncate", 1, 1, |m, a, _| rounded(m, a[0], f64::trunc)),
    takes("round", 1, 1, |m, a, _| rounded(m, a[0], f64::round_ties_even)),
    takes("expt", 2, 2, |m, a, _| number::power(m, a[0], a[1])),
    takes("sqrt", 1, 1, |m, a, _| number::square_root(m, a[0])),
    takes("exp", 1, 1, |m, a, _| inexactly(m, a[0], f64::exp)),
    takes("log", 1, 1, |m, a, _| inexactly(m, a[0], f64::ln)),
    takes("sin", 1, 1, |m, a, _| inexactly(m, a[0], f64::sin)),
    takes("cos", 1, 1, |m, a, _| inexactly(m, a[0], f64::cos)),
    takes("tan", 1, 1, |m, a, _| inexactly(m, a[0], f64::tan)),
    takes("asin", 1, 1, |m, a, _| inexactly(m, a[0], f64::asin)),
    takes("acos", 1, 1, |m, a, _| inexactly(m, a[0], f64::acos)),
    takes("atan", 1, 2, |m, a, _| Float(float(m, a[0])?.atan2(float(m, or(a, 1, count(1)))?)).to_value(m)),
    takes("number->string", 1, 2, |m, a, _| match (Number::expect(m, a[0])?, radix(m, a)?) {
        (number, 10) => string(m, number.to_string().chars()),
        (_, radix) => string(m, number::format_in_radix(exact(m, a[0])?, radix).chars()),
    }),
    takes("string->number", 1, 2, |m, a, _| {
        Number::parse(&text(m, a[0])?, radix(m, a)?).map_or(Ok(FALSE), |number| number.to_value(m))
    }),
    // Lists.
    takes("cons", 2, 2, |m, a, _| cons(m, a[0], a[1])),
    takes("set-car!", 2, 2, |m, a, _| pair(m, a[0]).map(|pair| pair.car.set(m, a[1])).map(done)),
    takes("set-cdr!", 2, 2, |m, a, _| pair(m, a[0]).map(|pair| pair.cdr.set(m, a[1])).map(done)),
    takes("list", 0, ANY, |m, a, _| list(m, a, NIL)),
    takes("list?", 1, 1, |m, a, _| Ok(boolean(is_list(m, a[0])))),
    takes("length", 1, 1, |m, a, _| fold(m, a[0], 0, |length, _| Ok(length + 1)).map(count)),
    takes("reverse", 1, 1, |m, a, _| fold(m, a[0], NIL, |rest, item| cons(m, item, rest))),
    takes("append", 0, ANY, |m, a, _| match a.split_last() {
        Some((&last, leading)) => leading.iter().try_rfold(last, |rest, &front| list(m, &items(m, front)?, rest)),
        None => Ok(NIL),
    }),
    takes("memq", 2, 2, |m, a, _| member(m, a[1], |item| item == a[0])),
    takes("memv", 2, 2, |m, a, _| member(m, a[1], |item| is_eqv(item, a[0]))),
    takes("%member", 2, 2, |m, a, _| member(m, a[1], |item| is_equal(m, item, a[0]))),
    takes("assq", 2, 2, |m, a, _| associated(m, a[1], |key| key == a[0])),
    takes("assv", 2, 2, |m, a, _| associated(m, a[1], |key| is_eqv(key, a[0]))),
    takes("%assoc", 2, 2, |m, a, _| associated(m, a[1], |key| is_equal(m, key, a[0]))),
    // Vectors and records.
    takes("vector", 0, ANY, |m, a, _| vector(m, a)),
    takes("make-vector", 1, 2, |m, a, _| Ok(m.alloc_array::<Field>(size(m, a[0])?, |_| or(a, 1, count(0)))?.into())),
    takes("vector-length", 1, 1, |m, a, _| Ok(count(fields(m, a[0])?.len()))),
    takes("vector-ref", 2, 2, |m, a, _| vector_ref(m, a[0], a[1])),
    takes("vector-set!", 3, 3, |m, a, _| element(m, fields(m, a[0])?, a[1]).map(|field| field.set(m, a[2])).map(done)),
    takes("list->vector", 1, 1, |m, a, _| vector(m, &items(m, a[0])?)),
    takes("vector->list", 1, 3, |m, a, _| {
        part(m, fields(m, a[0])?, &a[1..])?.iter().try_rfold(NIL, |rest, field| cons(m, field.get(m), rest))
    }),
    takes("vector-copy", 1, 3, |m, a, _| {
        let source = part(m, fields(m, a[0])?, &a[1..])?;
        Ok(m.alloc_array::<Field>(source.len(), |index| source[index].get(m))?.into())
    }),
    takes("vector-fill!", 2, 4, |m, a, _| {
        part(m, fields(m, a[0])?, &a[2..]).map(|part| part.fill_with_value(m, a[1])).map(done)
    }),
    takes("vector-copy!", 3, 5, |m, a, _| {
        let source = part(m, fields(m, a[2])?, &a[3..])?;
        destination(m, fields(m, a[0])?, a[1], source.len()).map(|part| part.copy_from(m, source)).map(done)
    }),
    takes("%record", 1, ANY, |m, a, _| Ok(m.alloc_tailed::<_, Field>((), a.len(), |index| a[index])?.into())),
    takes("%record?", 2, 2, |m, a, _| Ok(boolean(record_fields(m, a[0], a[1]).is_some()))),
    takes("%field", 3, 3, |m, a, _| Ok(record_field(m, a)?.get(m))),
    takes("%set-field!", 4, 4, |m, a, _| record_field(m, a).map(|field| field.set(m, a[3])).map(done)),
    // Characters, strings and symbols.
    takes("char->integer", 1, 1, |m, a, _| Ok(count(letter(m, a[0])? as usize))),
    takes("integer->char", 1, 1, |m, a, _| {
        let found = a[0].as_int().and_then(|code| char::from_u32(code.try_into().ok()?));
        found.map(character).ok_or_else(|| expected(m, "a Unicode scalar value", a[0]))
    }),
    takes("char-alphabetic?", 1, 1, |m, a, _| Ok(boolean(letter(m, a[0])?.is_alphabetic()))),
    takes("char-numeric?", 1, 1, |m, a, _| Ok(boolean(letter(m, a[0])?.is_numeric()))),
    takes("char-whitespace?", 1, 1, |m, a, _| Ok(boolean(letter(m, a[0])?.is_whitespace()))),
    takes("char-upper-case?", 1, 1, |m, a, _| Ok(boolean(letter(m, a[0])?.is_uppercase()))),
    takes("char-lower-case?", 1, 1, |m, a, _| Ok(boolean(letter(m, a[0])?.is_lowercase()))),
    takes("char-upcase", 1, 1, |m, a, _| Ok(sole(letter(m, a[0])?.to_uppercase()).unwrap_or(a[0]))),
    takes("char-downcase", 1, 1, |m, a, _| Ok(sole(letter(m, a[0])?.to_lowercase()).unwrap_or(a[0]))),
    takes("char=?", 2, ANY, |m, a, _| chain(a, |a, b| Ok(letter(m, a)? == letter(m, b)?))),
    takes("char<?", 2, ANY, |m, a, _| chain(a, |a, b| Ok(letter(m, a)? < letter(m, b)?))),
    takes("char>?", 2, ANY, |m, a, _| chain(a, |a, b| Ok(letter(m, a)? > letter(m, b)?))),
    takes("char<=?", 2, ANY, |m, a, _| chain(a, |a, b| Ok(letter(m, a)? <= letter(m, b)?))),
    takes("char>=?", 2, ANY, |m, a, _| chain(a, |a, b| Ok(letter(m, a)? >= letter(m, b)?))),
    takes("string=?", 2, ANY, |m, a, _| strings_in_order(m, a, Ordering::is_eq)),
    takes("string<?", 2, ANY, |m, a, _| strings_in_order(m, a, Ordering::is_lt)),
    takes("string>?", 2, ANY, |m, a, _| strings_in_order(m, a, Ordering::is_gt)),
    takes("string<=?", 2, ANY, |m, a, _| strings_in_order(m, a, Ordering::is_le)),
    takes("string>=?", 2, ANY, |m, a, _| strings_in_order(m, a, Ordering::is_ge)),
    takes("string", 0, ANY, |m, a, _| string(m, a.iter().map(|&item| letter(m, item)).collect::<Result<Vec<_>, _>>()?)),
    takes("make-string", 1, 2, |m, a, _| {
        let filler = letter(m, or(a, 1, character(' ')))?;
        Ok(m.alloc_array::<Mut<char>>(size(m, a[0])?, |_| filler)?.into())
    }),
    takes("string-length", 1, 1, |m, a, _| Ok(count(letters(m, a[0])?.len()))),
    takes("string-ref", 2, 2, |m, a, _| Ok(character(element(m, letters(m, a[0])?, a[1])?.get()))),
    takes("string-set!", 3, 3, |m, a, _| {
        element(m, letters(m, a[0])?, a[1])?.set(letter(m, a[2])?);
        Ok(UNSPECIFIED)
    }),
    takes("string-copy", 1, 3, |m, a, _| joined(m, &[part(m, letters(m, a[0])?, &a[1..])?])),
    takes("string-copy!", 3, 5, |m, a, _| {
        let source = part(m, letters(m, a[2])?, &a[3..])?;
        destination(m, letters(m, a[0])?, a[1], source.len()).map(|part| part.copy_from(source)).map(done)
    }),
    takes("string-fill!", 2, 4, |m, a, _| {
        part(m, letters(m, a[0])?, &a[2..])?.fill_with_value(letter(m, a[1])?);
        Ok(UNSPECIFIED)
    }),
    takes("string-append", 0, ANY, |m, a, _| {
        joined(m, &a.iter().map(|&item| letters(m, item)).collect::<Result<Vec<_>, _>>()?)
    }),
    takes("string->list", 1, 3, |m, a, _| {
        part(m, letters(m, a[0])?, &a[1..])?.iter().try_rfold(NIL, |rest, next| cons(m, character(next.get()), rest))
    }),
    takes("string-upcase", 1, 1, |m, a, _| string(m, text(m, a[0])?.to_uppercase().chars())),
    takes("string-downcase", 1, 1, |m, a, _| string(m, text(m, a[0])?.to_lowercase().chars())),
    takes("string->symbol", 1, 1, |m, a, runtime| runtime.intern(m, &text(m, a[0])?)),
    takes("symbol->string", 1, 1, |m, a, _| string(m, expect::<str>(m, "a symbol", a[0])?.chars())),
    // The world outside. The one port is standard output.
    takes("display", 1, 2, |m, a, runtime| Ok(print(m, &mut runtime.output, a[0], Style::Display).map(done)?)),
    takes("write", 1, 2, |m, a, runtime| Ok(print(m, &mut runtime.output, a[0], Style::Write).map(done)?)),
    takes("newline", 0, 1, |_, _, runtime| Ok(writeln!(runtime.output).map(done)?)),
    takes("flush-output-port", 0, 1, |_, _, runtime| Ok(runtime.output.flush().map(done)?)),
    takes("current-jiffy", 0, 0, |_, _, runtime| Ok(count(runtime.started.elapsed().as_micros() as usize))),
    takes("current-second", 0, 0, |m, _, _| {
        Float(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()).to_value(m)
    }),
    takes("error", 1, ANY, |m, a, _| {
        let message = text(m, a[0]).unwrap_or_else(|_| brief(m, a[0]));
        Err(Fault::Raised(a[1..].iter().fold(message, |message, &irritant| message + " " + &brief(m, irritant))))
    }),
    takes("exit", 0, 1, |_, a, _| {
        let status = or(a, 0, TRUE);
        Err(Fault::Exit(status.as_int().map_or(u8::from(status == FALSE), |status| status.try_into().unwrap_or(1))))
    }),
];

fn done<'m>((): ()) -> Value<'m> {
    UNSPECIFIED
}

/// An optional argument.
fn or<'m>(arguments: &[Value<'m>], index: usize, default: Value<'m>) -> Value<'m> {
    arguments.get(index).copied().unwrap_or(default)
}

fn is<'m, T: ?Sized + Managed>(_: &'m Mutator, arguments: &[Value<'m>], _: &mut Runtime) -> Outcome<'m> {
    Ok(boolean(arguments[0].downcast::<T>().is_some()))
}

/// Whether each argument is in order with the next.
fn chain<'m>(
    arguments: &[Value<'m>],
    is_in_order: impl Fn(Value<'m>, Value<'m>) -> Result<bool, Fault>,
) -> Outcome<'m> {
    arguments.windows(2).try_fold(true, |all, two| Ok(is_in_order(two[0], two[1])? && all)).map(boolean)
}

fn inexactly<'m>(m: &'m Mutator, value: Value, function: fn(f64) -> f64) -> Outcome<'m> {
    Float(function(float(m, value)?)).to_value(m)
}

fn rounded<'m>(m: &'m Mutator, value: Value<'m>, round: fn(f64) -> f64) -> Outcome<'m> {
    if value.as_int().is_some() { Ok(value) } else { inexactly(m, value, round) }
}

fn radix(m: &Mutator, arguments: &[Value]) -> Result<u32, Fault> {
    match or(arguments, 1, count(10)).as_int() {
        Some(radix @ 2..=36) => Ok(radix as u32),
        _ => Err(expected(m, "a radix from 2 to 36", arguments[1])),
    }
}

fn size(m: &Mutator, value: Value) -> Result<usize, Fault> {
    value.as_int().and_then(|size| size.try_into().ok()).ok_or_else(|| expected(m, "a whole number from 0 up", value))
}

fn fold<'m, T: Copy>(
    m: &'m Mutator,
    list: Value<'m>,
    mut state: T,
    step: impl Fn(T, Value<'m>) -> Result<T, Fault>,
) -> Result<T, Fault> {
    walk(m, list, |item, _| step(state, item).map(|next| state = next).map(|()| None))?;
    Ok(state)
}

fn member<'m>(m: &'m Mutator, list: Value<'m>, is_match: impl Fn(Value<'m>) -> bool) -> Outcome<'m> {
    Ok(walk(m, list, |item, rest| Ok(is_match(item).then_some(rest)))?.unwrap_or(FALSE))
}

fn associated<'m>(m: &'m Mutator, list: Value<'m>, is_match: impl Fn(Value<'m>) -> bool) -> Outcome<'m> {
    Ok(walk(m, list, |item, _| Ok(is_match(pair(m, item)?.car.get(m)).then_some(item)))?.unwrap_or(FALSE))
}

fn fields<'m>(m: &Mutator, value: Value<'m>) -> Result<&'m Vector, Fault> {
    expect(m, "a vector", value)
}

fn letters<'m>(m: &Mutator, value: Value<'m>) -> Result<&'m Characters, Fault> {
    expect(m, "a string", value)
}

fn letter(m: &Mutator, value: Value) -> Result<char, Fault> {
    as_character(value).ok_or_else(|| expected(m, "a character", value))
}

fn text(m: &Mutator, value: Value) -> Result<String, Fault> {
    Ok(chars(letters(m, value)?).collect())
}

fn sole<'m>(mut characters: impl ExactSizeIterator<Item = char>) -> Option<Value<'m>> {
    characters.next().filter(|_| characters.len() == 0).map(character)
}

fn strings_in_order<'m>(m: &'m Mutator, arguments: &[Value<'m>], is_wanted: fn(Ordering) -> bool) -> Outcome<'m> {
    chain(arguments, |left, right| Ok(is_wanted(chars(letters(m, left)?).cmp(chars(letters(m, right)?)))))
}

fn joined<'m>(m: &'m Mutator, strings: &[&Characters]) -> Outcome<'m> {
    let joined = m.alloc_array::<Mut<char>>(strings.iter().map(|string| string.len()).sum(), |_| '\0')?;
    strings.iter().fold(0, |start, string| {
        joined[start..][..string.len()].copy_from(string);
        start + string.len()
    });
    Ok(joined.into())
}

/// The elements between an optional start and end.
fn part<'a, E>(m: &Mutator, elements: &'a [E], bounds: &[Value]) -> Result<&'a [E], Fault> {
    let (start, end) = (size(m, or(bounds, 0, count(0)))?, size(m, or(bounds, 1, count(elements.len())))?);
    elements.get(start..end).ok_or_else(|| format!("{start} to {end} is not within 0 to {}", elements.len()).into())
}

fn destination<'a, E>(m: &Mutator, elements: &'a [E], start: Value, length: usize) -> Result<&'a [E], Fault> {
    part(m, elements, &[start, add(m, start, count(length))?])
}

fn record_fields<'m>(m: &'m Mutator, kind: Value<'m>, value: Value<'m>) -> Option<&'m [Field]> {
    let (found, fields) = value.downcast::<Record>()?.view().tail.split_first()?;
    (found.get(m) == kind).then_some(fields)
}

/// The field that the arguments `kind record index` name.
fn record_field<'m>(m: &'m Mutator, arguments: &[Value<'m>]) -> Result<&'m Field, Fault> {
    let fields = record_fields(m, arguments[0], arguments[1]);
    element(m, fields.ok_or_else(|| expected(m, "a record of its own type", arguments[1]))?, arguments[2])
}

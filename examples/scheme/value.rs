//! How Scheme's values sit on the heap.
//!
//! A value is one tagged word. Fixnums, characters and the special constants are immediates. Everything else is an
//! object, whose Rust type is its Scheme type: a float is an `f64`, and a symbol is an interned `str`.

use std::io::{self, BufWriter, Stdout};
use std::time::Instant;

use g1gc::collections::{HashMap, Text};
use g1gc::{Always, Gc, Managed, Mut, Mutator, Root, Slot, Tagged, TaggedValue, Tailed, Trace};

use crate::printer::brief;

pub type Value<'m> = TaggedValue<'m>;
pub type Field = Slot<Tagged>;

/// Constants below this are characters.
const SPECIAL: u32 = char::MAX as u32 + 1;
pub const FALSE: Value = Value::constant(SPECIAL);
pub const TRUE: Value = Value::constant(SPECIAL + 1);
pub const NIL: Value = Value::constant(SPECIAL + 2);
pub const UNSPECIFIED: Value = Value::constant(SPECIAL + 3);
/// What a variable holds before its definition.
pub const UNDEFINED: Value = Value::NULL;

#[derive(Trace)]
pub struct Pair {
    pub car: Field,
    pub cdr: Field,
}

/// Holds a variable that is assigned, so that closures can share it.
#[derive(Trace)]
pub struct Variable {
    pub value: Field,
}

/// Where a procedure's code starts.
#[derive(Clone, Copy)]
pub struct Entry(pub u32);

/// A procedure, and the variables that it has captured.
pub type Closure = Tailed<Entry, Field>;
/// The form that defined a record's type, and then its fields.
pub type Record = Tailed<(), Field>;
pub type Vector = [Field];
pub type Characters = [Mut<char>];

/// Why a program stopped early.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Heap(#[from] g1gc::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Invalid(String),
    #[error("error: {0}")]
    Raised(String),
    #[error("exit with status {0}")]
    Exit(u8),
}

pub type Outcome<'m> = Result<Value<'m>, Fault>;

impl From<String> for Fault {
    fn from(message: String) -> Fault {
        Fault::Invalid(message)
    }
}

impl From<&str> for Fault {
    fn from(message: &str) -> Fault {
        message.to_owned().into()
    }
}

/// Lets [`Mutator::retry_with`] see a refused allocation among our own faults.
impl g1gc::Failure for Fault {
    fn as_heap_error(&self) -> Option<g1gc::Error> {
        if let Fault::Heap(error) = self { Some(*error) } else { None }
    }
}

#[cold]
pub fn expected(m: &Mutator, what: &str, value: Value) -> Fault {
    format!("expected {what}, but got {}", brief(m, value)).into()
}

type SymbolTable = HashMap<Always<str>, Always<str>, Text>;

/// What primitives need besides the heap.
pub struct Runtime {
    symbols: Root<Always<SymbolTable>>,
    pub output: BufWriter<Stdout>,
    pub started: Instant,
}

impl Runtime {
    pub fn new(m: &Mutator) -> Result<Runtime, Fault> {
        let symbols = m.root(HashMap::with_text_keys(m)?);
        Ok(Runtime { symbols, output: BufWriter::new(io::stdout()), started: Instant::now() })
    }

    pub fn intern<'m>(&self, m: &'m Mutator, name: &str) -> Outcome<'m> {
        let symbols = self.symbols.get(m);
        if let Some(symbol) = symbols.get_str(m, name) {
            return Ok(symbol.into());
        }
        let symbol = m.alloc_str(name)?;
        symbols.insert(m, symbol, symbol)?;
        Ok(symbol.into())
    }
}

#[inline(always)]
pub fn boolean<'m>(is_true: bool) -> Value<'m> {
    if is_true { TRUE } else { FALSE }
}

pub fn count<'m>(count: usize) -> Value<'m> {
    Value::wrapping_int(count as i64)
}

pub fn character<'m>(character: char) -> Value<'m> {
    Value::constant(character.into())
}

pub fn as_character(value: Value) -> Option<char> {
    char::from_u32(value.as_constant()?)
}

pub fn as_symbol(value: Value<'_>) -> Option<&str> {
    value.downcast::<str>().map(Gc::view)
}

#[inline(always)]
pub fn expect<'m, T: ?Sized + Managed>(m: &Mutator, what: &str, value: Value<'m>) -> Result<&'m T, Fault> {
    value.downcast().map(Gc::view).ok_or_else(|| expected(m, what, value))
}

#[inline(always)]
pub fn pair<'m>(m: &Mutator, value: Value<'m>) -> Result<&'m Pair, Fault> {
    expect(m, "a pair", value)
}

/// The element of a vector or a string at `index`.
#[inline(always)]
pub fn element<'a, E>(m: &Mutator, elements: &'a [E], index: Value) -> Result<&'a E, Fault> {
    let element = index.as_int().and_then(|index| elements.get(index as usize));
    element.ok_or_else(|| expected(m, &format!("an index below {}", elements.len()), index))
}

#[inline(always)]
pub fn cons<'m>(m: &'m Mutator, car: Value<'m>, cdr: Value<'m>) -> Outcome<'m> {
    Ok(m.alloc(NewPair { car, cdr })?.into())
}

/// The car and the cdr, if it is a pair.
#[inline(always)]
pub fn split<'m>(m: &'m Mutator, value: Value<'m>) -> Option<(Value<'m>, Value<'m>)> {
    value.downcast::<Pair>().map(|pair| (pair.car.get(m), pair.cdr.get(m)))
}

/// A list of `items` that ends in `tail`.
pub fn list<'m>(m: &'m Mutator, items: &[Value<'m>], tail: Value<'m>) -> Outcome<'m> {
    items.iter().rev().try_fold(tail, |rest, &item| cons(m, item, rest))
}

/// The tails of a list, from the whole of it on. The last is no pair, unless the list is circular.
#[inline(always)]
fn tails<'m>(m: &'m Mutator, list: Value<'m>) -> impl Iterator<Item = Value<'m>> {
    // Brent's method: a circular list comes back to the landmark.
    let (mut landmark, mut steps) = (NIL, 0usize);
    std::iter::successors(Some(list), move |&rest| {
        let (_, next) = split(m, rest).filter(|_| rest != landmark)?;
        steps += 1;
        if steps.is_power_of_two() {
            landmark = rest;
        }
        Some(next)
    })
}

pub fn is_list<'m>(m: &'m Mutator, value: Value<'m>) -> bool {
    tails(m, value).last() == Some(NIL)
}

/// Shows `visit` each item of a list, and the rest of the list from that item on, until it gives an answer.
#[inline]
pub fn walk<'m>(
    m: &'m Mutator,
    list: Value<'m>,
    mut visit: impl FnMut(Value<'m>, Value<'m>) -> Result<Option<Value<'m>>, Fault>,
) -> Result<Option<Value<'m>>, Fault> {
    for rest in tails(m, list) {
        match split(m, rest).map(|(item, _)| visit(item, rest)).transpose()? {
            Some(Some(answer)) => return Ok(Some(answer)),
            None if rest == NIL => return Ok(None),
            _ => {}
        }
    }
    Err(expected(m, "a list", list))
}

pub fn items<'m>(m: &'m Mutator, list: Value<'m>) -> Result<Vec<Value<'m>>, Fault> {
    let mut items = Vec::new();
    walk(m, list, |item, _| {
        items.push(item);
        Ok(None)
    })?;
    Ok(items)
}

/// What a pair or a vector holds.
pub fn parts<'m>(m: &'m Mutator, value: Value<'m>) -> impl DoubleEndedIterator<Item = Value<'m>> {
    let elements = value.downcast::<Vector>().map_or(&[][..], Gc::view);
    split(m, value).into_iter().flat_map(<[_; 2]>::from).chain(elements.iter().map(|element| element.get(m)))
}

pub fn vector<'m>(m: &'m Mutator, items: &[Value<'m>]) -> Outcome<'m> {
    Ok(m.alloc_array::<Field>(items.len(), |index| items[index])?.into())
}

pub fn string<'m>(m: &'m Mutator, characters: impl IntoIterator<Item = char>) -> Outcome<'m> {
    let characters = Vec::from_iter(characters);
    Ok(m.alloc_array::<Mut<char>>(characters.len(), |index| characters[index])?.into())
}

pub fn chars(string: &Characters) -> impl Iterator<Item = char> {
    string.iter().map(Mut::get)
}

#[inline]
pub fn is_eqv<'m>(left: Value<'m>, right: Value<'m>) -> bool {
    let bits = |value: Value| value.downcast::<f64>().map(|float| float.to_bits());
    left == right || bits(left).is_some_and(|left| Some(left) == bits(right))
}

/// `equal?`, for data of any depth, circular or not.
pub fn is_equal<'m>(m: &'m Mutator, mut left: Value<'m>, mut right: Value<'m>) -> bool {
    /// Most comparisons are over before it pays to remember what has been compared.
    const UNREMEMBERED: usize = 1 << 20;
    let (mut pending, mut compared, mut work) = (Vec::new(), std::collections::HashSet::new(), 0);
    loop {
        if !is_eqv(left, right) && (work < UNREMEMBERED || compared.insert((left, right))) {
            if let (Some(lefts), Some(rights)) = (split(m, left), split(m, right)) {
                pending.extend([(lefts.1, rights.1), (lefts.0, rights.0)]);
                work += 1;
            } else if let (Some(lefts), Some(rights)) = (left.downcast::<Vector>(), right.downcast::<Vector>())
                && lefts.len() == rights.len()
            {
                pending.extend(parts(m, left).zip(parts(m, right)));
                work += lefts.len();
            } else if !left
                .downcast()
                .zip(right.downcast())
                .is_some_and(|(a, b)| chars(Gc::view(a)).eq(chars(Gc::view(b))))
            {
                return false;
            }
        }
        let Some(next) = pending.pop() else { return true };
        (left, right) = next;
    }
}

#[inline(always)]
pub fn vector_ref<'m>(m: &'m Mutator, vector: Value<'m>, index: Value<'m>) -> Outcome<'m> {
    Ok(element(m, expect::<Vector>(m, "a vector", vector)?, index)?.get(m))
}

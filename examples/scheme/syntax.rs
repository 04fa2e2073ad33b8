//! Taking source forms apart.

use std::collections::HashSet;

use g1gc::Mutator;

use crate::printer::brief;
use crate::value::*;

pub type Names<'m> = HashSet<&'m str>;

/// What a definition gives its name.
pub enum Meaning<'m> {
    Expression(Value<'m>),
    Procedure { parameters: Value<'m>, body: Vec<Value<'m>> },
}

/// A definition, or with no name an expression, in a body or at the top level.
pub struct Statement<'m> {
    pub name: Option<&'m str>,
    pub meaning: Meaning<'m>,
}

pub fn malformed(m: &Mutator, form: Value) -> Fault {
    format!("bad syntax: {}", brief(m, form)).into()
}

/// The items of a form that must be a list.
pub fn form_items<'m>(m: &'m Mutator, form: Value<'m>) -> Result<Vec<Value<'m>>, Fault> {
    items(m, form).map_err(|_| malformed(m, form))
}

/// The items of a form, or none if it is not a list.
pub fn items_if_list<'m>(m: &'m Mutator, form: Value<'m>) -> Vec<Value<'m>> {
    if is_list(m, form) { items(m, form).unwrap_or_default() } else { Vec::new() }
}

pub fn name<'m>(m: &Mutator, form: Value<'m>) -> Result<&'m str, Fault> {
    expect(m, "a name", form)
}

/// `((name value) ...)`.
pub fn bindings<'m>(m: &'m Mutator, form: Value<'m>) -> Result<Vec<(Value<'m>, Value<'m>)>, Fault> {
    let binding = |binding| match form_items(m, binding)?[..] {
        [name, value] => Ok((name, value)),
        _ => Err(malformed(m, binding)),
    };
    form_items(m, form)?.into_iter().map(binding).collect()
}

/// `form` and all that is inside it.
fn everything_in<'m>(m: &'m Mutator, form: Value<'m>) -> impl Iterator<Item = Value<'m>> {
    let mut pending = vec![form];
    std::iter::from_fn(move || pending.pop().inspect(|&form| pending.extend(parts(m, form))))
}

/// Every name that follows a `set!`, whatever its scope.
pub fn assigned_in<'m>(m: &'m Mutator, form: Value<'m>) -> impl Iterator<Item = &'m str> {
    everything_in(m, form).filter_map(|form| {
        let (_, rest) = split(m, form).filter(|&(head, _)| as_symbol(head) == Some("set!"))?;
        as_symbol(split(m, rest)?.0)
    })
}

impl<'m> Meaning<'m> {
    pub fn forms(&self) -> &[Value<'m>] {
        match self {
            Meaning::Expression(form) => std::slice::from_ref(form),
            Meaning::Procedure { body, .. } => body,
        }
    }

    /// Every name in it, whatever its scope.
    pub fn names(&self, m: &'m Mutator) -> impl Iterator<Item = &'m str> {
        self.forms().iter().flat_map(move |&form| everything_in(m, form)).filter_map(as_symbol)
    }
}

/// The definitions that `(define-record-type type (constructor field ...) predicate (field get [set]) ...)` makes.
pub fn record_definitions<'m>(m: &'m Mutator, runtime: &Runtime, form: Value<'m>) -> Result<Vec<Statement<'m>>, Fault> {
    let [_, _, constructor, predicate, ref fields @ ..] = form_items(m, form)?[..] else {
        return Err(malformed(m, form));
    };
    let symbol = |name| runtime.intern(m, name);
    let (kind, record, value) = (list(m, &[symbol("quote")?, form], NIL)?, symbol("%self")?, symbol("%value")?);
    let define = |defined, parameters: &[Value<'m>], primitive, operands: &[Value<'m>]| {
        let body = vec![list(m, &[symbol(primitive)?, kind], list(m, operands, NIL)?)?];
        let meaning = Meaning::Procedure { parameters: list(m, parameters, NIL)?, body };
        Ok::<_, Fault>(Statement { name: Some(name(m, defined)?), meaning })
    };
    let [constructor, ref given @ ..] = form_items(m, constructor)?[..] else { return Err(malformed(m, form)) };
    let (mut definitions, mut initial) = (vec![define(predicate, &[record], "%record?", &[record])?], Vec::new());
    for (index, &field) in fields.iter().enumerate() {
        let [field, getter, ref setter @ ..] = form_items(m, field)?[..] else { return Err(malformed(m, field)) };
        initial.push(if given.contains(&field) { field } else { FALSE });
        definitions.push(define(getter, &[record], "%field", &[record, count(index)])?);
        if let [setter] = *setter {
            definitions.push(define(setter, &[record, value], "%set-field!", &[record, count(index), value])?);
        }
    }
    if !given.iter().all(|field| initial.contains(field)) {
        return Err(malformed(m, form));
    }
    definitions.push(define(constructor, given, "%record", &initial)?);
    Ok(definitions)
}

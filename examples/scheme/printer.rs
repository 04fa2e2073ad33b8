//! `display` and `write`, for data of any depth. Cycles get labels, as in `#0=(a . #0#)`.

use std::collections::HashMap;
use std::io::{self, Write};

use g1gc::Mutator;

use crate::number::Number;
use crate::reader::{CHARACTER_NAMES, ESCAPES};
use crate::value::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Display,
    Write,
}

enum Task<'m> {
    Value(Value<'m>),
    /// What follows an item of a list.
    Rest(Value<'m>),
    Text(&'static str),
}

/// The objects at which a walk from `start` meets its own path, each with room for a label.
fn cycles<'m>(m: &'m Mutator, start: Value<'m>) -> HashMap<Value<'m>, Option<usize>> {
    let (mut cycles, mut is_on_path, mut pending) = (HashMap::new(), HashMap::new(), vec![(start, true)]);
    while let Some((value, is_entering)) = pending.pop() {
        match (is_entering, is_on_path.get(&value)) {
            (false, _) => _ = is_on_path.insert(value, false),
            (true, Some(true)) => _ = cycles.insert(value, None),
            (true, None) if parts(m, value).next().is_some() => {
                is_on_path.insert(value, true);
                pending.push((value, false));
                pending.extend(parts(m, value).rev().map(|part| (part, true)));
            }
            _ => {}
        }
    }
    cycles
}

pub fn print<'m>(m: &'m Mutator, out: &mut impl Write, value: Value<'m>, style: Style) -> io::Result<()> {
    let (mut labels, mut next_label, mut tasks) = (cycles(m, value), 0.., vec![Task::Value(value)]);
    while let Some(task) = tasks.pop() {
        match task {
            Task::Text(text) => write!(out, "{text}")?,
            Task::Rest(NIL) => write!(out, ")")?,
            Task::Rest(rest) => match split(m, rest).filter(|_| !labels.contains_key(&rest)) {
                Some((car, cdr)) => tasks.extend([Task::Rest(cdr), Task::Value(car), Task::Text(" ")]),
                None => tasks.extend([Task::Text(")"), Task::Value(rest), Task::Text(" . ")]),
            },
            Task::Value(value) => {
                match labels.get_mut(&value) {
                    Some(Some(label)) => {
                        write!(out, "#{label}#")?;
                        continue;
                    }
                    Some(label) => write!(out, "#{}=", label.insert(next_label.next().unwrap_or_default()))?,
                    None => {}
                }
                if let Some((car, cdr)) = split(m, value) {
                    tasks.extend([Task::Rest(cdr), Task::Value(car), Task::Text("(")]);
                } else if let Some(vector) = value.downcast::<Vector>() {
                    tasks.push(Task::Text(")"));
                    tasks.extend(parts(m, value).rev().flat_map(|part| [Task::Value(part), Task::Text(" ")]));
                    tasks.truncate(tasks.len() - usize::from(!vector.is_empty()));
                    tasks.push(Task::Text("#("));
                } else {
                    print_atom(out, value, style)?;
                }
            }
        }
    }
    Ok(())
}

fn print_atom(out: &mut impl Write, value: Value, style: Style) -> io::Result<()> {
    if let Some(number) = Number::of(value) {
        write!(out, "{number}")
    } else if let Some(character) = as_character(value) {
        match (style, CHARACTER_NAMES.iter().find(|(_, named)| *named == character)) {
            (Style::Display, _) => write!(out, "{character}"),
            (Style::Write, Some((name, _))) => write!(out, "#\\{name}"),
            (Style::Write, None) => write!(out, "#\\{character}"),
        }
    } else if let Some(string) = value.downcast::<Characters>() {
        let quote = if style == Style::Write { "\"" } else { "" };
        write!(out, "{quote}")?;
        for character in chars(&string) {
            match ESCAPES.iter().find(|(_, escaped)| style == Style::Write && *escaped == character) {
                Some((letter, _)) => write!(out, "\\{letter}")?,
                None => write!(out, "{character}")?,
            }
        }
        write!(out, "{quote}")
    } else {
        let text = match value {
            TRUE => "#t",
            FALSE => "#f",
            NIL => "()",
            _ if value.downcast::<Closure>().is_some() => "#<procedure>",
            _ if value.downcast::<Record>().is_some() => "#<record>",
            _ => as_symbol(value).unwrap_or("#<unspecified>"),
        };
        write!(out, "{text}")
    }
}

/// The start of what `write` prints, for a message.
pub fn brief<'m>(m: &'m Mutator, value: Value<'m>) -> String {
    let mut buffer = io::Cursor::new([0; 200]);
    let ellipsis = if print(m, &mut buffer, value, Style::Write).is_ok() { "" } else { "..." };
    format!("{}{ellipsis}", String::from_utf8_lossy(&buffer.get_ref()[..buffer.position() as usize]))
}

//! Reads text into data on the heap, to any depth.

use g1gc::Mutator;

use crate::number::Number;
use crate::value::*;

pub const CHARACTER_NAMES: [(&str, char); 9] = [
    ("alarm", '\x07'),
    ("backspace", '\x08'),
    ("delete", '\x7f'),
    ("escape", '\x1b'),
    ("newline", '\n'),
    ("null", '\0'),
    ("return", '\r'),
    ("space", ' '),
    ("tab", '\t'),
];
pub const ESCAPES: [(char, char); 7] =
    [('a', '\x07'), ('b', '\x08'), ('n', '\n'), ('r', '\r'), ('t', '\t'), ('"', '"'), ('\\', '\\')];
const ABBREVIATIONS: [(&str, &str); 4] =
    [("'", "quote"), ("`", "quasiquote"), (",@", "unquote-splicing"), (",", "unquote")];

/// A datum that has begun.
enum Open<'m> {
    List { items: Vec<Value<'m>>, dot: Option<usize> },
    Vector(Vec<Value<'m>>),
    Abbreviation(&'static str),
    Comment,
}

struct Reader<'a, 'm> {
    m: &'m Mutator,
    runtime: &'a Runtime,
    rest: &'a str,
    /// The text from the start of the token, or of the unfinished datum, that a fault is about.
    culprit: &'a str,
}

/// Every datum in `source`.
pub fn read_all<'m>(m: &'m Mutator, runtime: &Runtime, source: &str) -> Result<Vec<Value<'m>>, Fault> {
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut reader = Reader { m, runtime, rest: &source, culprit: &source };
    reader.data().map_err(|fault| match fault {
        Fault::Invalid(problem) => {
            let line = source[..source.len() - reader.culprit.len()].matches('\n').count() + 1;
            format!("line {line}: {problem}").into()
        }
        other => other,
    })
}

fn from_hex(digits: &str) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}

impl<'a, 'm> Reader<'a, 'm> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|next| self.rest = &self.rest[next.len_utf8()..])
    }

    fn until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        taken
    }

    fn word(&mut self) -> &'a str {
        self.until(|next| next.is_whitespace() || "()[]\";".contains(next))
    }

    /// Skips blanks and comments, and says whether anything is left.
    fn skip(&mut self) -> Result<bool, Fault> {
        loop {
            self.rest = self.rest.trim_start();
            self.culprit = self.rest;
            if self.eat(";") || self.eat("#!") {
                self.until(|next| next == '\n');
            } else if self.eat("#|") {
                let mut depth = 1;
                while depth > 0 {
                    if self.eat("#|") {
                        depth += 1;
                    } else if self.eat("|#") {
                        depth -= 1;
                    } else {
                        self.next().ok_or("this comment never ends")?;
                    }
                }
            } else {
                return Ok(!self.rest.is_empty());
            }
        }
    }

    fn data(&mut self) -> Result<Vec<Value<'m>>, Fault> {
        let (mut data, mut open) = (Vec::new(), Vec::new());
        while self.skip()? {
            if let Some(opened) = self.opening() {
                open.push((opened, self.culprit));
                continue;
            }
            let mut datum = if self.eat(")") || self.eat("]") {
                self.close(open.pop().map(|(opened, _)| opened))?
            } else if self.eat("\"") {
                self.string()?
            } else if self.eat("#\\") {
                self.character()?
            } else {
                match (self.word(), open.last_mut()) {
                    (".", Some((Open::List { items, dot: dot @ None }, _))) if !items.is_empty() => {
                        *dot = Some(items.len());
                        continue;
                    }
                    (word, _) => self.atom(word)?,
                }
            };
            while let Some(&(Open::Abbreviation(name), _)) = open.last() {
                datum = list(self.m, &[self.runtime.intern(self.m, name)?, datum], NIL)?;
                open.pop();
            }
            match open.last_mut() {
                None => data.push(datum),
                Some((Open::List { items, .. } | Open::Vector(items), _)) => items.push(datum),
                Some(_) => drop(open.pop()),
            }
        }
        let Some(&(_, start)) = open.last() else { return Ok(data) };
        self.culprit = start;
        Err("the file ends before this datum does".into())
    }

    fn opening(&mut self) -> Option<Open<'m>> {
        if self.eat("(") || self.eat("[") {
            Some(Open::List { items: Vec::new(), dot: None })
        } else if self.eat("#(") {
            Some(Open::Vector(Vec::new()))
        } else if self.eat("#;") {
            Some(Open::Comment)
        } else {
            ABBREVIATIONS.iter().find(|(prefix, _)| self.eat(prefix)).map(|(_, name)| Open::Abbreviation(name))
        }
    }

    fn close(&self, open: Option<Open<'m>>) -> Outcome<'m> {
        match open {
            Some(Open::List { items, dot: None }) => list(self.m, &items, NIL),
            Some(Open::List { items, dot: Some(dot) }) if dot + 1 == items.len() => {
                list(self.m, &items[..dot], items[dot])
            }
            Some(Open::List { .. }) => Err("exactly one datum must follow a dot".into()),
            Some(Open::Vector(items)) => vector(self.m, &items),
            _ => Err("unexpected closing parenthesis".into()),
        }
    }

    fn string(&mut self) -> Outcome<'m> {
        let mut text = String::new();
        loop {
            text += self.until(|next| next == '"' || next == '\\');
            if self.next().ok_or("this string never ends")? == '"' {
                return string(self.m, text.chars());
            }
            match self.next() {
                Some('\n') => self.rest = self.rest.trim_start_matches([' ', '\t']),
                Some('x') => {
                    let character = from_hex(self.until(|next| next == ';')).filter(|_| self.eat(";"));
                    text.push(character.ok_or("bad \\x escape in this string")?);
                }
                letter => {
                    let escape = ESCAPES.iter().find(|escape| Some(escape.0) == letter);
                    text.push(escape.ok_or("unknown escape in this string")?.1);
                }
            }
        }
    }

    fn character(&mut self) -> Outcome<'m> {
        let first = self.next().ok_or("the file ends inside a character")?;
        let rest = if first.is_alphanumeric() { self.word() } else { "" };
        let name = format!("{first}{rest}");
        let named = CHARACTER_NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(&name)).map(|known| known.1);
        let found = rest.is_empty().then_some(first).or(named).or_else(|| from_hex(name.strip_prefix('x')?));
        found.map(character).ok_or_else(|| format!("unknown character #\\{name}").into())
    }

    fn atom(&self, word: &str) -> Outcome<'m> {
        let mut radixes = [("#x", 16), ("#d", 10), ("#o", 8), ("#b", 2), ("", 10)].into_iter();
        if let Some(number) = radixes.find_map(|(prefix, radix)| Number::parse(word.strip_prefix(prefix)?, radix)) {
            return number.to_value(self.m);
        }
        match word {
            "#t" | "#T" | "#true" => Ok(TRUE),
            "#f" | "#F" | "#false" => Ok(FALSE),
            _ if word == "." || word.starts_with(['#', '|']) => Err(format!("cannot read {word} here").into()),
            _ => self.runtime.intern(self.m, word),
        }
    }
}

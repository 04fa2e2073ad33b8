use g1gc::{Bytes, Mutator, Trace};

#[derive(Trace)]
struct Borrows<'a> {
    text: &'a str,
}

fn plain(m: &Mutator, text: &str) {
    m.alloc(text).unwrap();
}

fn owned(m: &Mutator, text: &str) {
    m.alloc_owned(text, Bytes::ZERO).unwrap();
}

fn main() {}

use g1gc::{Bytes, Mutator, Trace};

#[derive(Trace)]
struct Borrows<'a> { //~ an object cannot hold a borrow
    text: &'a str,
}

fn plain(m: &Mutator, text: &str) {
    m.alloc(text).unwrap(); //~ E0521
}

fn owned(m: &Mutator, text: &str) {
    m.alloc_owned(text, Bytes::ZERO).unwrap(); //~ E0521
}

fn main() {}

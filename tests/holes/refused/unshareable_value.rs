use std::cell::Cell;
use std::rc::Rc;

use g1gc::{Bytes, Mutator};

fn counted(m: &Mutator) {
    m.alloc_owned(Rc::new(1u8), Bytes::ZERO); //~ E0277
}

fn mutable(m: &Mutator) {
    m.alloc_owned(Cell::new(1u8), Bytes::ZERO); //~ E0277
}

fn main() {}

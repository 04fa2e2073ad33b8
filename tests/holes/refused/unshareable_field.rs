use std::cell::Cell;
use std::rc::Rc;

use g1gc::{Bytes, Mutator};

fn cell(m: &Mutator) {
    m.alloc(Cell::new(1u8));
}

fn owned_rc(m: &Mutator) {
    m.alloc_owned(Rc::new(1u8), Bytes::ZERO);
}

fn owned_cell(m: &Mutator) {
    m.alloc_owned(Cell::new(1u8), Bytes::ZERO);
}

fn main() {}

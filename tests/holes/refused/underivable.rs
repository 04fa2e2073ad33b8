use g1gc::{Ref, Trace};

#[derive(Trace)]
enum List {
    Empty,
    Link(Ref<u64>),
}

#[derive(Trace)]
union Either {
    number: u64,
}

#[derive(Trace)]
#[repr(C, packed)]
struct Packed {
    tag: u8,
    next: Ref<u64>,
}

#[derive(Trace)]
struct Empty;

fn main() {}

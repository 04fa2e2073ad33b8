use g1gc::{Ref, Trace};

#[derive(Trace)]
enum List { //~ `Trace` cannot be derived for an enum
    Empty,
    Link(Ref<u64>),
}

#[derive(Trace)]
union Either { //~ `Trace` cannot be derived for a union
    number: u64,
}

#[derive(Trace)]
#[repr(C, packed)]
struct Packed { //~ `Trace` cannot be derived for a packed struct
    tag: u8,
    next: u64,
}

#[derive(Trace)]
struct Empty; //~ a struct with no fields needs only `Copy`

fn main() {}

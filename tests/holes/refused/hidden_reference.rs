use g1gc::{Bytes, Gc, Mutator, Ref, TaggedValue, Trace};

#[derive(Trace)]
struct InBox {
    hidden: Box<Ref<u64>>,
}

fn as_plain_data(m: &Mutator, object: Gc<'static, u64>) {
    m.alloc((object, 1u8));
}

fn as_plain_value(m: &Mutator, value: TaggedValue<'static>) {
    m.alloc_slice(&[value]);
}

fn in_an_owned_value(m: &Mutator, object: Gc<'static, u64>) {
    m.alloc_owned(object, Bytes::ZERO);
}

fn main() {}

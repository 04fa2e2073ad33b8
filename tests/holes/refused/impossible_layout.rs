use g1gc::{Heap, Mut, Ref, Trace};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct OverAligned(u8);

#[derive(Trace)]
struct Entry {
    key: u64,
    value: Ref<u64>,
}

fn main() {
    Heap::new().unwrap().attach(|m| {
        //~ objects are aligned to 8 bytes, and this type needs more
        _ = m.alloc(OverAligned(0)).map(|object| object.0);
        //~ objects are aligned to 8 bytes, and this element needs more
        _ = m.alloc_slice(&[0u128]);
        //~ an array's elements must be all references or all data
        _ = m.alloc_array::<Entry>(1, |_| NewEntry { key: 0, value: None }).map(|all| (all[0].key, all[0].value.get(m)));
        //~ a `Mut` holds 1, 2, 4 or 8 bytes, aligned to their size
        _ = m.alloc_blank::<Mut<[u8; 3]>>(1);
    });
}

const unsafe fn dangerous() -> usize {
    1
}

#[derive(g1gc::Trace)] //~ E0133
struct Smuggles {
    bytes: [u8; dangerous()], //~ E0133
}

fn main() {}

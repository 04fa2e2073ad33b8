const unsafe fn dangerous() -> usize {
    1
}

#[derive(g1gc::Trace)]
struct Smuggles {
    bytes: [u8; dangerous()],
}

fn main() {}

use g1gc::{Ref, Trace};

#[derive(Trace)] //~ ObjectsAreNeverDroppedSoUseOwnedInstead
struct ReadsNeighbour {
    neighbour: Ref<u64>,
}

impl Drop for ReadsNeighbour {
    fn drop(&mut self) {}
}

fn main() {}

//! The collections on the heap.

mod hash_map;
mod races;
mod vector;
mod weak_table;

use g1gc::{Error, Heap, Mutator};

/// Runs `test` on a heap with `flags`, which must be sound afterwards.
fn with_heap(flags: &[&str], test: impl FnOnce(&mut Mutator) -> Result<(), Error>) {
    Heap::with_flags(flags).unwrap().attach(|mutator| {
        test(mutator).unwrap();
        mutator.verify().unwrap();
    });
}

/// A small heap whose objects move often.
const RESTLESS: &[&str] = &["-Xmx16m", "-XX:CollectEveryNthPoll=200", "-XX:+PoisonFreedRegions"];

fn live_bytes(mutator: &mut Mutator) -> usize {
    mutator.census().iter().map(|entry| entry.size.0).sum()
}

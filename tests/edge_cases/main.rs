//! Rare paths that have gone wrong: the edge of a full heap, and pauses in odd company.

mod full_heap;
mod pauses;

use g1gc::Heap;

/// 64 regions of 1 MiB.
fn heap(flags: &[&str]) -> Heap {
    Heap::with_flags(["-Xmx64m", "-Xms64m", "-XX:G1HeapRegionSize=1m"].iter().chain(flags)).unwrap()
}

//! The cost of each operation. `cargo bench` runs all, and `cargo bench -p g1gc-benches -- barrier` some.
//!
//! Each row's `item/s` counts operations, or objects for a collection, so rows of different sizes compare directly.
//! Rows named `safe`, `raw` and `c` do the same work on the same objects. Every result is checked, so no work can be
//! optimised away.

mod c;
mod collections;
mod collector;
mod fixture;
mod operations;
mod raw;
mod safe;
mod scheme;

fn main() {
    divan::main();
}

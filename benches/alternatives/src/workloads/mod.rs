//! The workloads of `benches/hotspot/Workloads.java`, written once for all systems.

pub mod cache;
pub mod splay;
pub mod trees;

use std::ops::Range;

use crate::clock::Clock;
use crate::heap::Heap;
use crate::rng::Rng;
use crate::{Error, Mutator};

#[derive(Clone, Copy)]
pub struct Job {
    pub size: usize,
    pub ops: u64,
}

/// A workload, which returns its checksum.
pub type Program<H> = fn(&mut H, Job, &mut Rng, &mut Clock) -> Result<u64, Error>;

#[inline(always)]
fn tick(heap: &mut impl Heap, clock: &mut Clock) -> Result<(), Error> {
    heap.poll()?;
    clock.tick(&mut Mutator)
}

/// Runs steps `0..count` through `batch`, and polls and ticks after each step that is a multiple of `period`.
#[inline(always)]
pub fn run_steps<H: Heap>(
    heap: &mut H,
    clock: &mut Clock,
    count: u64,
    period: u64,
    mut batch: impl for<'m> FnMut(&mut H::Objects<'m>, Range<u64>),
) -> Result<(), Error> {
    clock.run_steps(&mut Mutator, count, period, |_, steps| {
        heap.enter(|objects| batch(objects, steps));
        heap.poll()
    })
}

/// One step of a checksum that depends on order.
#[inline(always)]
pub fn fold(sum: u64, value: u64) -> u64 {
    sum.wrapping_mul(31).wrapping_add(value)
}

//! The nine workloads, ported from `benches/hotspot/Workloads.java`.
//!
//! Each allocates the objects that Java does, makes the same stores and ticks in the same places, so it gives the same
//! checksum. Arithmetic wraps at 64 bits.

mod blobs;
mod cache;
mod graph;
mod queue;
mod ring;
mod server;
mod splay;
mod trees;

use g1gc::{Bytes, Error, Heap, Mutator};

use super::{Clock, Rng};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Workload {
    /// Passing binary trees, beside one that lasts
    Trees,
    /// A window of messages, which all outlive the young generation
    Ring,
    /// One long linked queue
    Queue,
    /// A splay tree with payloads
    Splay,
    /// An LRU cache, whose old objects are written all the time
    Cache,
    /// A graph that is rewired at random
    Graph,
    /// Humongous buffers amid small lists
    Blobs,
    /// Spells in which nothing survives, and spells in which everything does
    Phases,
    /// Requests on several threads, which share a table
    Server,
}

#[derive(Clone, Copy)]
pub struct Job {
    pub size: u32,
    pub ops: u64,
}

pub struct StandardCase {
    pub size: u32,
    pub ops: u64,
    pub heap: Bytes,
    pub threads: u32,
}

/// What each thread runs. It returns its part of the checksum.
pub type Program = Box<dyn Fn(&mut Mutator, &mut Rng, &mut Clock) -> Result<u64, Error> + Sync>;

impl Workload {
    pub fn standard_case(self) -> StandardCase {
        let (size, ops, heap_mib, threads) = match self {
            Workload::Trees => (21, 64_000_000, 512, 1),
            Workload::Ring => (200_000, 6_000_000, 640, 1),
            Workload::Queue => (3_000_000, 60_000_000, 256, 1),
            Workload::Splay => (150_000, 1_000_000, 384, 1),
            Workload::Cache => (500_000, 6_000_000, 384, 1),
            Workload::Graph => (1_500_000, 32_000_000, 256, 1),
            Workload::Blobs => (200, 20_000, 512, 1),
            Workload::Phases => (8_000, 10, 384, 1),
            Workload::Server => (120_000, 8_000_000, 384, 2),
        };
        StandardCase { size, ops, heap: Bytes::mib(heap_mib), threads }
    }

    /// Beyond this, the Java definition overflows or no heap could hold the data.
    pub fn largest_size(self) -> u32 {
        let largest = match self {
            Workload::Trees => 34,
            Workload::Cache => i32::MAX / 4,
            Workload::Phases => i32::MAX / 12,
            _ => i32::MAX,
        };
        largest as u32
    }

    /// Allocates what the threads share.
    pub fn prepare(self, heap: &Heap, Job { size, ops }: Job) -> Result<Program, Error> {
        let run = match self {
            Workload::Trees => trees::trees,
            Workload::Ring => ring::run,
            Workload::Queue => queue::run,
            Workload::Splay => splay::run,
            Workload::Cache => cache::run,
            Workload::Graph => graph::run,
            Workload::Blobs => blobs::run,
            Workload::Phases => trees::phases,
            Workload::Server => {
                let carts = heap.attach(|m| server::new_carts(m, size as usize))?;
                return Ok(Box::new(move |m, rng, clock| server::run(m, &carts, ops, rng, clock)));
            }
        };
        Ok(Box::new(move |m, rng, clock| run(m, size as usize, ops, rng, clock)))
    }
}

/// One step of a checksum that depends on order.
#[inline(always)]
fn fold(sum: u64, value: u64) -> u64 {
    sum.wrapping_mul(31).wrapping_add(value)
}

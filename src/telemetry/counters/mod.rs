//! Counters that another process can read while this one runs.
//!
//! Each heap keeps a [`Record`] in an anonymous memory file, which a reader finds among the descriptors in
//! `/proc/PID/fd`. The file has no name, so it ends with its process however that ends, and cannot be taken for that of
//! a later process with the same id. The kernel shows those descriptors to their owner alone.

mod publisher;
mod reader;

use std::io;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use nix::time::{ClockId, clock_gettime};

pub(super) use publisher::Publisher;
pub use reader::{CounterReader, Counters, PauseCount};

const FILE_NAME: &str = "g1gc-counters";
const MAGIC: u64 = u64::from_le_bytes(*b"g1gc-ctr");
/// Fields may be added at the end within a version.
const VERSION: u64 = 1;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Record {
    /// Zero until the rest is filled in.
    magic: u64,
    version: u64,
    /// By the system's monotonic clock.
    created_nanos: u64,
    max_heap: u64,
    max_tenuring_threshold: u64,
    concurrent_threads: u64,
    /// The fields of `Occupancy`, in order.
    occupancy: [u64; 7],
    pauses: Pauses,
}

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Pauses {
    young: Total,
    full: Total,
    concurrent: Total,
    tenuring_threshold: u64,
    /// Text, padded with zeros.
    last_cause: [u8; 32],
}

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Total {
    count: u64,
    nanos: u64,
}

fn monotonic_now() -> io::Result<Duration> {
    Ok(clock_gettime(ClockId::CLOCK_MONOTONIC)?.into())
}

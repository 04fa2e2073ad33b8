//! Stands in for the shipped `sync` module.
//!
//! An execution is set up and checked by one thread, on plain values. Only within its one `race` does loom see
//! the accesses, which keeps executions cheap.

mod atomics;
mod host;
mod locks;
mod memory;
mod queue;
mod race;
mod words;

pub use std::sync::atomic::Ordering;
use std::time::Duration;

pub use atomics::{Atomic, AtomicBool, AtomicU8, AtomicU32, AtomicUsize};
pub(crate) use host::Host;
pub use locks::{Cell, Condvar, Mutex, MutexGuard};
pub use memory::{
    Table, copy_words, fill_words, page_size, prefetch, prefetch_for_writing, read_settled, zero_cold_words,
};
pub use queue::StealQueue;
pub use race::{Gang, Racer, race, racer};
pub(crate) use race::{MOST_RACERS, OnOneThread, begin_execution, is_racing, racer_name, racers};
pub(crate) use words::{OUT_OF_SPARES, POISON, WordId, last_word_used};

include!(concat!(env!("OUT_DIR"), "/shipped/sync/alarm.rs"));

pub fn relax() {
    if is_racing() {
        loom::thread::yield_now();
    }
}

/// Only a hint, after which callers check again under their lock.
pub fn spin_briefly(_done: impl Fn() -> bool) {}

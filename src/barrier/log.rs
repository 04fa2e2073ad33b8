//! A thread's log of barrier entries, and the queue in which full logs wait.

use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Cell, StealQueue};

/// Entries in a log.
pub const LOG_CAPACITY: usize = if cfg!(g1gc_loom) { 2 } else { 1024 };

/// Never left full: whoever fills it takes its entries.
#[repr(C)]
pub struct Log {
    pub length: Cell<usize>,
    pub entries: [Cell<usize>; LOG_CAPACITY],
}

impl Default for Log {
    fn default() -> Log {
        Log { length: Cell::new(0), entries: std::array::from_fn(|_| Cell::new(0)) }
    }
}

impl Log {
    /// Appends `entry` if `wanted`, without a branch on that. Says whether the log is now full.
    #[inline(always)]
    pub fn append_if(&self, wanted: bool, entry: usize) -> bool {
        let length = self.length.get();
        debug_assert!(length < LOG_CAPACITY);
        // SAFETY: a log is never left full.
        unsafe { self.entries.get_unchecked(length) }.set(entry);
        let length = length + usize::from(wanted);
        self.length.set(length);
        length == LOG_CAPACITY
    }

    pub fn take(&self) -> Vec<usize> {
        self.entries[..self.length.replace(0)].iter().map(Cell::get).collect()
    }
}

#[derive(Default)]
pub struct LogQueue {
    logs: StealQueue<Vec<usize>>,
    /// Relaxed: only a measure of load. It is raised before a push, so it never drops below zero.
    entries: AtomicUsize,
}

impl LogQueue {
    /// Returns how many entries were waiting before.
    pub fn push(&self, log: Vec<usize>) -> usize {
        let before = self.entries.fetch_add(log.len(), Relaxed);
        if !log.is_empty() {
            self.logs.push(log);
        }
        before
    }

    pub fn pop(&self) -> Option<Vec<usize>> {
        self.logs.steal().inspect(|log| _ = self.entries.fetch_sub(log.len(), Relaxed))
    }

    /// About how many entries are waiting.
    pub fn backlog(&self) -> usize {
        self.entries.load(Relaxed)
    }

    pub fn clear(&self) {
        while self.pop().is_some() {}
    }
}

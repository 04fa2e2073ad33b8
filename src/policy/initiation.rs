//! When to start marking, and how large the heap should be.

use std::time::Duration;

use crate::config::{Bytes, Percent};

const SMALLEST_CAPACITY: Bytes = Bytes::mib(64);
const CAPACITY_PER_LIVE_BYTE: usize = 3;

/// The size that collections aim to keep the heap within. Allocation may exceed it, up to the maximum.
pub fn capacity_for(live: Bytes, least: Bytes, most: Bytes) -> Bytes {
    (live * CAPACITY_PER_LIVE_BYTE).max(SMALLEST_CAPACITY).clamp(least, most)
}

#[derive(Clone, Debug)]
pub struct Initiation {
    first: Percent,
    adaptive: bool,
    /// How much the old generation grows while a cycle runs: the recent peak, fading.
    growth: Option<Bytes>,
    live: Bytes,
}

impl Initiation {
    pub fn new(first: Percent, adaptive: bool) -> Initiation {
        Initiation { first, adaptive, growth: None, live: Bytes::ZERO }
    }

    pub fn record_live(&mut self, live: Bytes) {
        self.live = live;
    }

    /// Over a cycle of length `took`, of which allocation was held back for `held_back`, the old generation `grew`.
    pub fn record_cycle(&mut self, grew: Bytes, took: Duration, held_back: Duration) {
        let unhindered = grew.scaled(took.div_duration_f64(took.saturating_sub(held_back)).min(2.0));
        self.growth = Some(unhindered.max(self.growth.unwrap_or_default().scaled(0.7)));
    }

    pub fn expected_growth(&self) -> Bytes {
        self.growth.unwrap_or_default()
    }

    /// The old occupancy that starts marking. `usable` is what the old generation may fill of `capacity`.
    pub fn threshold(&self, capacity: Bytes, usable: Bytes) -> Bytes {
        match self.growth.filter(|_| self.adaptive) {
            None => self.first.of(capacity),
            // Starting earlier than half-way would make cycles more frequent than it is worth; pacing covers the rest.
            Some(growth) => (usable - growth.scaled(1.2)).max(self.live.min(usable) + (usable - self.live) / 2),
        }
    }
}

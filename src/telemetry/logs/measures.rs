//! Numbers as both of HotSpot's formats write them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::config::Bytes;
use crate::telemetry::{Occupancy, Pause, Step, WorkerTimes};

pub(super) fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub(super) fn kib(size: Bytes) -> usize {
    size.0 >> 10
}

/// Turns a time since the heap's creation into a date.
pub(super) struct Calendar {
    created: Timestamp,
}

impl Calendar {
    pub fn starting_now() -> Calendar {
        Calendar { created: Timestamp::now() }
    }

    pub fn local(&self, uptime: Duration) -> String {
        self.in_zone(uptime, TimeZone::system())
    }

    pub fn utc(&self, uptime: Duration) -> String {
        self.in_zone(uptime, TimeZone::UTC)
    }

    pub fn unix_millis(&self, uptime: Duration) -> i64 {
        (self.created + uptime).as_millisecond()
    }

    fn in_zone(&self, uptime: Duration, zone: TimeZone) -> String {
        (self.created + uptime).to_zoned_datetime(zone).strftime("%Y-%m-%dT%H:%M:%S%.3f%z").to_string()
    }
}

/// A part of the heap, as what it uses and what it may use.
pub(super) type Space = fn(&Occupancy) -> (Bytes, Bytes);

pub(super) const EDEN: Space = |memory| (memory.eden, memory.eden_capacity);
pub(super) const SURVIVORS: Space = |memory| (memory.survivor, memory.survivor_capacity);
pub(super) const YOUNG: Space = |memory| (memory.young_used(), memory.young_capacity());
pub(super) const OLD: Space = |memory| (memory.old_used(), memory.old_capacity());
pub(super) const HEAP: Space = |memory| (memory.used(), memory.capacity);

/// The time in the steps of `pause` that `wanted` picks, if it had any.
pub(super) fn time_in(pause: &Pause, wanted: impl Fn(Step) -> bool) -> Option<Duration> {
    pause.steps.iter().filter(|&&(step, _)| wanted(step)).map(|&(_, time)| time).reduce(Duration::saturating_add)
}

/// For each phase of an evacuation, its name and its spread over the workers, in ms with `decimals` digits.
pub(super) fn worker_spreads(workers: &[WorkerTimes], decimals: usize) -> Vec<(&'static str, String)> {
    type Phase = fn(&WorkerTimes) -> Duration;
    let phases: [(&str, Phase); 6] = [
        ("Ext Root Scanning", |worker| worker.root_scan),
        ("Update RS", |worker| worker.update_remembered_sets),
        ("Scan RS", |worker| worker.scan_remembered_sets),
        ("Object Copy", |worker| worker.object_copy),
        ("Termination", |worker| worker.termination),
        ("GC Worker Total", |worker| {
            let sets = worker.update_remembered_sets + worker.scan_remembered_sets;
            worker.root_scan + sets + worker.object_copy + worker.termination
        }),
    ];
    let spread = |phase: Phase| {
        let times = workers.iter().map(phase);
        let (min, max, sum) = (millis(times.clone().min()?), millis(times.clone().max()?), millis(times.sum()));
        let figures =
            [("Min", min), ("Avg", sum / workers.len() as f64), ("Max", max), ("Diff", max - min), ("Sum", sum)];
        Some(figures.map(|(name, value)| format!("{name}: {value:.decimals$}")).join(", "))
    };
    phases.into_iter().filter_map(|(name, phase)| Some((name, spread(phase)?))).collect()
}

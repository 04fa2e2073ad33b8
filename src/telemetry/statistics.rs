//! Totals over a heap's events.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

use super::{ConcurrentPhase, Event, Occupancy, Outcome, PauseKind};
use crate::config::Bytes;

/// What a heap has done since it was created.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// Memory now.
    pub occupancy: Occupancy,
    /// Pauses of every kind.
    pub pauses: u64,
    /// Young pauses, those that start marking included.
    pub young_pauses: u64,
    /// Mixed pauses.
    pub mixed_pauses: u64,
    /// Full collections.
    pub full_pauses: u64,
    /// Concurrent cycles that ran to their end.
    pub marking_cycles: u64,
    /// Pauses that promoted the young generation in place by plan.
    pub promotions_in_place: u64,
    /// Pauses that gave up, or left part of a cleanup to the next: at the deadline, for lack of room, or by injection.
    pub abandoned_pauses: u64,
    /// Pauses longer than their target.
    pub missed_targets: u64,
    /// Humongous objects freed.
    pub humongous_freed: u64,
    /// Objects copied.
    pub copied: Bytes,
    /// All pauses together.
    pub pause_total: Duration,
    /// The median pause, to three digits.
    pub pause_median: Duration,
    /// The 99th percentile of the pauses, to three digits.
    pub pause_p99: Duration,
    /// The longest pause.
    pub pause_max: Duration,
    /// Time that worker threads spent on concurrent cycles.
    pub worker_time: Duration,
    /// Time that allocating threads spent helping or waiting for concurrent cycles.
    pub assist_time: Duration,
    /// Time that threads were blocked for lack of memory.
    pub allocation_stall_time: Duration,
}

pub(super) struct Tally {
    totals: Statistics,
    pause_nanos: Histogram<u64>,
}

impl Default for Tally {
    fn default() -> Tally {
        Tally { totals: Statistics::default(), pause_nanos: Histogram::new(3).expect("three digits are in range") }
    }
}

impl Tally {
    pub fn record(&mut self, event: &Event) {
        let totals = &mut self.totals;
        match event {
            Event::Pause(pause) => {
                totals.pauses += 1;
                match pause.kind {
                    PauseKind::Young | PauseKind::ConcurrentStart => totals.young_pauses += 1,
                    PauseKind::Mixed => totals.mixed_pauses += 1,
                    PauseKind::Full => totals.full_pauses += 1,
                    PauseKind::InitialMark | PauseKind::Remark | PauseKind::Cleanup => {}
                }
                match pause.outcome {
                    Outcome::Completed => {}
                    Outcome::PromotedInPlace => totals.promotions_in_place += 1,
                    _ => totals.abandoned_pauses += 1,
                }
                totals.missed_targets += u64::from(pause.miss.is_some());
                totals.humongous_freed += pause.humongous_freed as u64;
                totals.copied += pause.copied;
                totals.pause_total += pause.duration;
                totals.pause_max = totals.pause_max.max(pause.duration);
                self.pause_nanos.record(pause.duration.as_nanos() as u64).expect("the histogram grows to fit");
            }
            Event::Concurrent(phase) if phase.phase == ConcurrentPhase::Cycle => {
                totals.marking_cycles += u64::from(!phase.aborted);
            }
            Event::Concurrent(phase) => {
                totals.worker_time += phase.worker_time;
                totals.assist_time += phase.assist_time;
            }
            Event::AllocationStall { duration, .. } => totals.allocation_stall_time += *duration,
            Event::Created(_) | Event::Warning { .. } => {}
        }
    }

    pub fn snapshot(&self, occupancy: Occupancy) -> Statistics {
        let quantile = |q| Duration::from_nanos(self.pause_nanos.value_at_quantile(q)).min(self.totals.pause_max);
        Statistics { occupancy, pause_median: quantile(0.5), pause_p99: quantile(0.99), ..self.totals.clone() }
    }
}

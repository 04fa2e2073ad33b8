//! One run of one heap, whatever format it was logged in, reduced to a bounded size.

mod recorder;
mod thinning;
mod utilisation;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use g1gc::telemetry::PauseKind;
use serde::Serialize;

pub use recorder::Recorder;

/// `duration` in the unit of every time in a trace.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

/// What the page calls a kind of pause.
pub fn kind_name(kind: PauseKind) -> &'static str {
    match kind {
        PauseKind::Young => "Young",
        PauseKind::ConcurrentStart => "Concurrent Start",
        PauseKind::Mixed => "Mixed",
        PauseKind::InitialMark => "Initial Mark",
        PauseKind::Remark => "Remark",
        PauseKind::Cleanup => "Cleanup",
        PauseKind::Full => "Full",
    }
}

/// One pause. What its log does not say is `None`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sample {
    /// The collection's number in the log.
    pub id: u64,
    /// What it set out to do.
    pub kind: String,
    /// Its cause and outcome, and why it missed its target.
    pub detail: String,
    /// When it began.
    pub start_ms: Option<f64>,
    /// How long it was.
    pub duration_ms: f64,
    /// How long it was meant to be at most.
    pub target_ms: Option<f64>,
    /// How long it was expected to be.
    pub predicted_ms: Option<f64>,
    /// Memory before and after.
    pub memory: Option<Memory>,
    /// Its parts, in milliseconds.
    #[serde(skip)]
    pub phases: Vec<(String, f64)>,
}

/// Amounts in MiB. Each pair is before and after a pause.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Memory {
    /// All memory in use.
    pub used: [f64; 2],
    /// The heap's size afterwards.
    pub capacity: f64,
    /// Where that memory is.
    pub generations: Option<Generations>,
}

/// Amounts in MiB, before and after a pause.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Generations {
    /// New objects.
    pub eden: [f64; 2],
    /// Young objects that outlived a pause.
    pub survivor: [f64; 2],
    /// Promoted objects.
    pub old: [f64; 2],
    /// Objects with regions of their own.
    pub humongous: [f64; 2],
}

/// Sums over all pauses of one kind.
#[derive(Debug, Default, Serialize)]
pub struct KindTotals {
    /// How many there were.
    pub count: u64,
    /// Their summed length.
    pub total_ms: f64,
    /// The summed length of each phase, in order of first appearance.
    pub phases: Vec<(String, f64)>,
}

/// The figures of a run. They count every pause, though `samples` and `region_maps` may be a selection.
#[derive(Debug, Default, Serialize)]
pub struct Trace {
    /// The file it came from.
    pub name: String,
    /// The collector, as the log names it.
    pub collector: Option<String>,
    /// The first pause target that is known.
    pub target_ms: Option<f64>,
    /// From the first timestamp to the last. `None` if there are none.
    pub span_ms: Option<f64>,
    /// How many pauses there were.
    pub pauses: u64,
    /// How many were longer than the target at the time.
    pub over_target: u64,
    /// Their summed length.
    pub total_ms: f64,
    /// The median pause.
    pub median_ms: f64,
    /// The 99th percentile.
    pub p99_ms: f64,
    /// The longest pause.
    pub max_ms: f64,
    /// Concurrent cycles that ran to their end. Only event logs are counted.
    #[serde(skip)]
    pub marking_cycles: u64,
    /// Sums for each kind of pause.
    pub kinds: BTreeMap<String, KindTotals>,
    /// Pairs of a quantile and a pause length.
    pub quantiles: Vec<(f64, f64)>,
    /// Pairs of a window's length and its minimum mutator utilisation.
    pub utilisation: Vec<(f64, f64)>,
    /// Pauses to draw, each with its place among all of them.
    pub samples: Vec<(u64, Sample)>,
    /// The most regions that a map had.
    pub regions: usize,
    /// Pairs of a time and a letter for each region.
    pub region_maps: Vec<(f64, String)>,
    /// What a reader should know about the log.
    pub notes: Vec<String>,
}

impl fmt::Display for Trace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Trace { name, pauses, total_ms, median_ms, p99_ms, max_ms, .. } = self;
        write!(out, "{name}: {pauses} pauses, {total_ms:.3} ms in all")?;
        if let Some(span_ms) = self.span_ms {
            write!(out, " over {:.3} s", span_ms / 1e3)?;
        }
        write!(out, ", median {median_ms:.3} ms, p99 {p99_ms:.3} ms, longest {max_ms:.3} ms")?;
        if let Some(target_ms) = self.target_ms {
            write!(out, ", {} over the target of {target_ms} ms", self.over_target)?;
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n  {}", note.replace(char::is_control, " ")))
    }
}

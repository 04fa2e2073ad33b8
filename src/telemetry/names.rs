//! HotSpot's words for what the event record holds.

use super::{Cause, Miss, Outcome, Pause, PauseKind};
use crate::config::{Collector, Options};

/// Causes that HotSpot lacks get names of letters and spaces, which is what log viewers expect.
pub(super) fn cause(collector: Collector, pause: &Pause) -> &'static str {
    let is_g1 = collector == Collector::G1;
    match pause.cause {
        Cause::EdenFull | Cause::AllocationFailure if is_g1 && pause.kind == PauseKind::Full => "G1 Compaction Pause",
        Cause::EdenFull | Cause::AllocationFailure if is_g1 => "G1 Evacuation Pause",
        Cause::HumongousAllocation if is_g1 => "G1 Humongous Allocation",
        Cause::EdenFull | Cause::AllocationFailure | Cause::HumongousAllocation => "Allocation Failure",
        Cause::DirtyCards => "Dirty Cards",
        Cause::OffHeapGrowth => "Off Heap Growth",
        Cause::LastResort => "Last ditch collection",
        Cause::ConcurrentCycle => match (collector, pause.kind) {
            (Collector::Cms, PauseKind::InitialMark) => "CMS Initial Mark",
            (Collector::Cms, PauseKind::Remark) => "CMS Final Remark",
            _ => "Concurrent Cycle",
        },
        Cause::Explicit => "System.gc()",
        Cause::Stress => "Stress",
        Cause::PromotionFailure => "Promotion Failure",
        Cause::ConcurrentModeFailure => "Concurrent Mode Failure",
    }
}

/// The endings that HotSpot has no word for.
pub(super) fn unusual_outcome(pause: &Pause) -> Option<&'static str> {
    match pause.outcome {
        Outcome::Completed | Outcome::ToSpaceExhausted => None,
        Outcome::PromotedInPlace => Some("Promoted in place"),
        Outcome::AbandonedAtDeadline => Some("Abandoned at the deadline"),
        Outcome::InjectedFailure => Some("Abandoned by an injected failure"),
    }
}

pub(super) fn miss(miss: Miss) -> &'static str {
    match miss {
        Miss::SlowSafepoint => "a thread was slow to stop",
        Miss::MemoryShort => "memory was short",
        Miss::Requested => "the program asked for the collection",
        Miss::NoDeadline => "the options set no deadline",
        Miss::Verification => "the verifier ran",
        Miss::Overrun => "work that cannot be abandoned took too long",
    }
}

/// The young and old generations of the collectors other than G1.
#[derive(Clone, Copy)]
pub(super) struct Generations {
    pub young: &'static str,
    pub old: &'static str,
}

impl Generations {
    pub fn of(options: &Options) -> Option<Generations> {
        let (young, old) = match options.collector {
            Collector::G1 => return None,
            Collector::Serial => ("DefNew", "Tenured"),
            Collector::Parallel => ("PSYoungGen", if options.parallel_old { "ParOldGen" } else { "PSOldGen" }),
            Collector::Cms => (if options.parallel_new { "ParNew" } else { "DefNew" }, "CMS"),
        };
        Some(Generations { young, old })
    }
}

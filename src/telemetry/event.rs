//! The event record. Times named `start` or `at` count from the creation of the heap.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

use crate::config::{Bytes, Collector};

/// Something that the collector did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The heap was created. Always the first event.
    Created(HeapLayout),
    /// The program was stopped.
    Pause(Box<Pause>),
    /// A phase ran to its end beside the program.
    Concurrent(Concurrent),
    /// A thread had to wait for a cycle to free memory.
    AllocationStall {
        /// When the wait began.
        start: Duration,
        /// How long it was.
        duration: Duration,
    },
    /// Something that the runtime's author should look at.
    Warning {
        /// When it was noticed.
        at: Duration,
        /// What it is.
        message: String,
    },
}

/// What is fixed when a heap is created.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeapLayout {
    /// The algorithm.
    pub collector: Collector,
    /// The least that the heap shrinks to.
    pub min_heap: Bytes,
    /// The most that it grows to.
    pub max_heap: Bytes,
    /// The size of each region.
    pub region_size: Bytes,
    /// The most threads that work in a pause.
    pub parallel_threads: usize,
    /// Threads that work beside the program.
    pub concurrent_threads: usize,
    /// The pause target at creation.
    pub pause_target: Duration,
    /// The upper limit of the tenuring threshold.
    pub max_tenuring_threshold: u8,
}

/// What a pause set out to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseKind {
    /// Collect the young generation.
    #[default]
    Young,
    /// Collect the young generation, then start marking.
    ConcurrentStart,
    /// Collect the young generation and some old regions.
    Mixed,
    /// Start marking, with no young collection (CMS).
    InitialMark,
    /// Finish marking.
    Remark,
    /// Count liveness, free dead regions and choose candidates for mixed pauses.
    Cleanup,
    /// Mark and compact the whole heap.
    Full,
}

/// Why a pause happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Eden reached its size.
    #[default]
    EdenFull,
    /// Humongous objects used up eden's share of memory.
    HumongousAllocation,
    /// As many old slots were written as one pause can scan.
    DirtyCards,
    /// Reported off-heap memory grew.
    OffHeapGrowth,
    /// An allocation found no free memory.
    AllocationFailure,
    /// The final attempt before `OutOfMemory`, which also clears soft references.
    LastResort,
    /// The concurrent cycle reached a step that needs a pause.
    ConcurrentCycle,
    /// The program asked.
    Explicit,
    /// A stress lever asked.
    Stress,
    /// The old generation had no room for survivors (baseline collectors).
    PromotionFailure,
    /// The old generation filled up before the concurrent cycle ended (CMS).
    ConcurrentModeFailure,
}

/// How a pause ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It did what it set out to do.
    #[default]
    Completed,
    /// As planned, the young generation became old without moving.
    PromotedInPlace,
    /// Time ran short: an evacuation was undone, marking resumed, or a cleanup was left for another pause to finish.
    AbandonedAtDeadline,
    /// There was no room for copies, so the evacuation was undone.
    ToSpaceExhausted,
    /// A stress lever made the evacuation fail, or the cleanup stop.
    InjectedFailure,
}

/// Why a pause took longer than its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Miss {
    /// A thread was slow to reach a safepoint.
    SlowSafepoint,
    /// Memory was short, and staying alive comes before the target.
    MemoryShort,
    /// The program asked for a collection, which runs to its end.
    Requested,
    /// The options turn the deadline off, or demand more work than fits.
    NoDeadline,
    /// The verifier ran inside the pause.
    Verification,
    /// Work that cannot be abandoned took too long, or the system took the core away.
    Overrun,
}

/// How the heap's memory is used at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupancy {
    /// Eden regions in use.
    pub eden: Bytes,
    /// Survivor regions.
    pub survivor: Bytes,
    /// Old regions.
    pub old: Bytes,
    /// Regions of humongous objects.
    pub humongous: Bytes,
    /// The size at which eden is next collected.
    pub eden_capacity: Bytes,
    /// The most that survivors may take.
    pub survivor_capacity: Bytes,
    /// The heap's current size, between its minimum and maximum.
    pub capacity: Bytes,
}

impl Occupancy {
    /// All memory in use.
    pub fn used(&self) -> Bytes {
        self.young_used() + self.old_used()
    }

    /// Eden and survivors.
    pub fn young_used(&self) -> Bytes {
        self.eden + self.survivor
    }

    /// Old and humongous regions.
    pub fn old_used(&self) -> Bytes {
        self.old + self.humongous
    }

    /// The part of the heap's current size that the young generation has or may take.
    pub fn young_capacity(&self) -> Bytes {
        let planned = self.eden_capacity + self.survivor_capacity;
        planned.min(self.capacity - self.old_used()).max(self.young_used())
    }

    /// The rest of the heap's current size.
    pub fn old_capacity(&self) -> Bytes {
        (self.capacity - self.young_capacity()).max(self.old_used())
    }
}

/// One worker's share of an evacuation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerTimes {
    /// Scanning roots.
    pub root_scan: Duration,
    /// Refining logged stores into remembered sets ("Update RS").
    pub update_remembered_sets: Duration,
    /// Scanning dirty cards and remembered sets ("Scan RS").
    pub scan_remembered_sets: Duration,
    /// Copying objects.
    pub object_copy: Duration,
    /// Looking for work, and agreeing that there is none.
    pub termination: Duration,
}

/// A serial step of a pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Retiring allocation buffers and choosing the collection set.
    Prepare,
    /// The parallel part of an evacuation.
    Evacuate,
    /// Undoing an abandoned evacuation.
    Undo,
    /// Weak references, ephemerons and finalizers.
    References,
    /// Freeing or relabelling regions.
    FreeRegions,
    /// Marking.
    Mark,
    /// Computing where a compaction puts each object.
    Summarize,
    /// Rewriting references for a compaction.
    Adjust,
    /// Moving objects in a compaction.
    Compact,
    /// The heap verifier.
    Verify,
}

/// Processor time of the whole process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuTime {
    /// In user mode.
    pub user: Duration,
    /// In the kernel.
    pub system: Duration,
}

/// A choice that a policy made, with the numbers behind it. Each name ends in its unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// What was chosen, such as `eden_bytes`.
    pub name: String,
    /// The choice.
    #[serde(deserialize_with = "number_or_null")]
    pub value: f64,
    /// What it was made from.
    #[serde(deserialize_with = "numbers_or_null")]
    pub inputs: Vec<(String, f64)>,
}

/// JSON holds `null` for a number that is not finite, and a policy may produce one.
fn number_or_null<'de, D: Deserializer<'de>>(source: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(source)?.unwrap_or(f64::NAN))
}

fn numbers_or_null<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<(String, f64)>, D::Error> {
    let inputs = Vec::<(String, Option<f64>)>::deserialize(source)?;
    Ok(inputs.into_iter().map(|(name, value)| (name, value.unwrap_or(f64::NAN))).collect())
}

/// One pause, from the request to stop until threads resume.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    /// Numbers collections from 0. Remark and cleanup carry the number of their cycle.
    pub id: u64,
    /// What it set out to do.
    pub kind: PauseKind,
    /// Why it happened.
    pub cause: Cause,
    /// How it ended.
    pub outcome: Outcome,
    /// When threads were asked to stop.
    pub start: Duration,
    /// Its whole length.
    pub duration: Duration,
    /// The part spent waiting for threads to stop.
    pub safepoint_wait: Duration,
    /// The pause target at the time.
    pub target: Duration,
    /// The cost model's estimate of its length, where it made one.
    pub predicted: Option<Duration>,
    /// Why it was longer than the target, if it was.
    pub miss: Option<Miss>,
    /// Memory before.
    pub before: Occupancy,
    /// Memory after.
    pub after: Occupancy,
    /// Objects copied.
    pub copied: Bytes,
    /// Young memory that became old, by copying or in place.
    pub promoted: Bytes,
    /// Old regions evacuated.
    pub old_regions: usize,
    /// Humongous objects freed.
    pub humongous_freed: usize,
    /// The age at which the next pause promotes.
    pub tenuring_threshold: u8,
    /// Its serial steps, in order.
    pub steps: Vec<(Step, Duration)>,
    /// One entry for each worker of its evacuation.
    pub workers: Vec<WorkerTimes>,
    /// Processor time during the pause. Measured only while something listens.
    pub cpu: Option<CpuTime>,
    /// What the policies chose. Recorded only while something listens.
    pub decisions: Vec<Decision>,
    /// A letter for each region afterwards: `.` free, `E` eden, `S` survivor, `O` old, `C` candidate for a mixed
    /// pause, `H` humongous. Recorded only for listeners that ask.
    pub regions: Option<String>,
}

impl Pause {
    /// When threads resumed.
    pub fn end(&self) -> Duration {
        self.start + self.duration
    }
}

/// A phase that runs beside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConcurrentPhase {
    /// Marking what the survivor regions refer to.
    ScanRootRegions,
    /// Tracing the old generation.
    Mark,
    /// Clearing weak references and finding objects to finalize.
    ClearReferences,
    /// Filling the candidates' remembered sets.
    RebuildRememberedSets,
    /// Clearing the mark bitmap for the next cycle (CMS calls it reset).
    ClearBitmap,
    /// Marking through dirty cards (CMS).
    Preclean,
    /// The same, until a good moment for remark (CMS).
    AbortablePreclean,
    /// Turning dead objects into free lists (CMS).
    Sweep,
    /// The whole cycle. Follows the events of its phases.
    Cycle,
}

/// One concurrent phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concurrent {
    /// The number of its cycle, from the same series as [`Pause::id`].
    pub id: u64,
    /// Which phase.
    pub phase: ConcurrentPhase,
    /// When it began.
    pub start: Duration,
    /// Its length by the clock.
    pub duration: Duration,
    /// Time that worker threads spent on it.
    pub worker_time: Duration,
    /// Time that allocating threads spent helping or waiting for it.
    pub assist_time: Duration,
    /// Whether a full collection cut it short.
    pub aborted: bool,
}

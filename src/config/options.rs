//! Every option of a heap, its default, and the values derived from it.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Bytes, Logs, Percent};

/// Which algorithm manages the heap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Collector {
    /// Regions, concurrent marking, and mixed pauses within a target.
    #[default]
    G1,
    /// Copying and mark-compact on one thread.
    Serial,
    /// Copying and mark-compact on all workers.
    Parallel,
    /// Parallel copying, and concurrent mark and sweep into free lists.
    Cms,
}

/// A point of the concurrent cycle at which a test can hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkingPhase {
    /// The snapshot is taken and nothing is traced yet.
    AfterStart,
    /// Tracing has run out of work, and remark has not happened.
    BeforeRemark,
    /// Marks are final, and dead weak references are not cleared yet.
    BeforeClearingReferences,
    /// Dead regions are freed, and remembered sets are not rebuilt yet.
    BeforeRebuild,
    /// Only clearing the mark bitmap is left.
    BeforeBitmapClear,
}

/// Levers that make rare paths common, for testing a runtime or the collector.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stress {
    /// `-XX:CollectEveryNthPoll`: pause at every Nth poll of each thread.
    pub collect_every_nth_poll: Option<NonZeroU32>,
    /// `-XX:+PoisonFreedRegions`: overwrite freed memory, so that a stale reference fails at once.
    pub poison_freed_regions: bool,
    /// `-XX:EvacuationFailurePercent`: the share of evacuations and cleanups that are abandoned at a random point.
    pub evacuation_failures: Percent,
    /// `-XX:StressSeed`: seeds the random choices of these levers.
    pub seed: u64,
}

/// Why a heap could not be configured or created.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// An option is unknown, malformed, out of range, or contradicts another.
    #[error("{option}: {problem}")]
    Invalid {
        /// The option as it is spelled on a command line.
        option: String,
        /// What is wrong with it, and what would be right.
        problem: String,
    },
    /// The operating system refused something that the options ask for.
    #[error("cannot {action}: {source}")]
    System {
        /// What was attempted.
        action: String,
        /// The refusal.
        source: std::io::Error,
    },
}

impl ConfigError {
    /// Escapes control characters, so that the message stays one line whatever was typed.
    pub(super) fn invalid(option: &str, problem: impl AsRef<str>) -> ConfigError {
        let one_line = |text: &str| {
            text.chars().map(|c| if c.is_control() { c.escape_default().collect() } else { c.to_string() }).collect()
        };
        ConfigError::Invalid { option: one_line(option), problem: one_line(problem.as_ref()) }
    }
}

/// The options of one heap. `None` leaves a value to be derived from the others.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// `-XX:+UseG1GC` and its siblings.
    pub collector: Collector,
    /// `-Xms`: the heap never shrinks below this.
    pub min_heap: Option<Bytes>,
    /// `-Xmx`: the heap never grows beyond this.
    pub max_heap: Option<Bytes>,
    /// `-Xmn`: fixes the size of the young generation.
    pub young_size: Option<Bytes>,
    /// `-XX:G1HeapRegionSize`.
    pub region_size: Option<Bytes>,
    /// `-XX:+AlwaysPreTouch`: fault in the minimum heap at creation.
    pub pre_touch: bool,
    /// `-XX:MaxGCPauseMillis`.
    pub pause_target: Duration,
    /// `-XX:GCPauseIntervalMillis`: at most the target's worth of pause in any such interval.
    pub pause_interval: Option<Duration>,
    /// `-XX:InitiatingHeapOccupancyPercent`: old occupancy that starts marking.
    pub initiating_occupancy: Percent,
    /// `-XX:+G1UseAdaptiveIHOP`: after the first cycle, start marking as late as is safe.
    pub adaptive_initiation: bool,
    /// `-XX:MaxTenuringThreshold`: the most young pauses that an object stays young for, up to 15.
    pub max_tenuring_threshold: u8,
    /// `-XX:SurvivorRatio`: eden's size over the survivors' size.
    pub survivor_ratio: usize,
    /// `-XX:G1NewSizePercent`: the smallest young generation.
    pub min_young: Percent,
    /// `-XX:G1MaxNewSizePercent`: the largest young generation.
    pub max_young: Percent,
    /// `-XX:G1ReservePercent`: memory kept free for evacuation.
    pub reserve: Percent,
    /// `-XX:G1HeapWastePercent`: the least gain for which a cycle has mixed pauses.
    pub heap_waste: Percent,
    /// `-XX:G1MixedGCLiveThresholdPercent`: fuller old regions are not evacuated.
    pub mixed_live_threshold: Percent,
    /// `-XX:G1MixedGCCountTarget`: finish a cycle's candidates in this many pauses, even past the target.
    pub mixed_count_target: Option<NonZeroU32>,
    /// `-XX:ParallelGCThreads`: the most threads that work in a pause.
    pub parallel_threads: Option<NonZeroU32>,
    /// `-XX:ConcGCThreads`: threads that mark and refine beside the program.
    pub concurrent_threads: Option<NonZeroU32>,
    /// `-XX:+G1KeepAllRememberedSets`: track every old region always, as the textbook G1 does.
    pub keep_all_remembered_sets: bool,
    /// `-XX:+G1PromoteInPlace`: relabel the young generation as old when most of it would survive.
    pub promote_in_place: bool,
    /// `-XX:+G1PauseDeadline`: abandon an evacuation or a remark that would overrun the target, and split a cleanup.
    pub pause_deadline: bool,
    /// `-XX:+G1PaceAllocation`: allocating threads help a cycle that lags.
    pub pace_allocation: bool,
    /// `-XX:NewRatio`: the old generation's size over the young generation's.
    pub new_ratio: Option<usize>,
    /// `-XX:+UseParallelOldGC`: the parallel collector compacts on all workers.
    pub parallel_old: bool,
    /// `-XX:+UseParNewGC`: CMS collects the young generation on all workers.
    pub parallel_new: bool,
    /// `-Xincgc`: CMS runs its concurrent phases in slices between young pauses.
    pub incremental: bool,
    /// `-XX:CMSInitiatingOccupancyFraction`: the old generation's occupancy that starts a CMS cycle.
    pub cms_initiating_occupancy: Option<Percent>,
    /// `-XX:+VerifyBeforeGC`.
    pub verify_before: bool,
    /// `-XX:+VerifyAfterGC`.
    pub verify_after: bool,
    /// `-XX:SafepointTimeoutDelay`: a thread that holds up a pause this long is named in a warning.
    pub safepoint_warning: Duration,
    /// The logs to write.
    pub logs: Logs,
    /// `-XX:+UsePerfData`: publish counters, which `g1gc stat` reads from another process.
    pub publish_counters: bool,
    /// Levers for tests.
    pub stress: Stress,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            collector: Collector::G1,
            min_heap: None,
            max_heap: None,
            young_size: None,
            region_size: None,
            pre_touch: false,
            pause_target: Duration::from_millis(200),
            pause_interval: None,
            initiating_occupancy: Percent(45),
            adaptive_initiation: true,
            max_tenuring_threshold: 15,
            survivor_ratio: 8,
            min_young: Percent(0),
            max_young: Percent(60),
            reserve: Percent(10),
            heap_waste: Percent(5),
            mixed_live_threshold: Percent(85),
            mixed_count_target: None,
            parallel_threads: None,
            concurrent_threads: None,
            keep_all_remembered_sets: false,
            promote_in_place: true,
            pause_deadline: true,
            pace_allocation: true,
            new_ratio: None,
            parallel_old: true,
            parallel_new: true,
            incremental: false,
            cms_initiating_occupancy: None,
            verify_before: false,
            verify_after: false,
            safepoint_warning: Duration::from_secs(5),
            logs: Logs::default(),
            publish_counters: false,
            stress: Stress::default(),
        }
    }
}

impl Options {
    /// The smallest heap.
    pub const SMALLEST_HEAP: Bytes = Bytes::mib(4);
    /// The largest heap.
    pub const LARGEST_HEAP: Bytes = Bytes::gib(512);
    /// The smallest region.
    pub const SMALLEST_REGION: Bytes = Bytes::kib(32);
    /// The largest region.
    pub const LARGEST_REGION: Bytes = Bytes::mib(64);
    /// The fewest regions in a heap.
    pub const FEWEST_REGIONS: usize = 8;
    /// The most regions in a heap.
    pub const MOST_REGIONS: usize = 1 << 20;

    /// The maximum heap: as given, or a quarter of physical memory and at least the minimum.
    pub fn effective_max_heap(&self) -> Bytes {
        self.max_heap.unwrap_or_else(|| {
            let physical = nix::sys::sysinfo::sysinfo().map_or(0, |system| system.ram_total());
            Bytes(physical as usize / 4).clamp(Self::SMALLEST_HEAP, Self::LARGEST_HEAP).max(self.effective_min_heap())
        })
    }

    /// The minimum heap: as given, or the smallest heap.
    pub fn effective_min_heap(&self) -> Bytes {
        self.min_heap.unwrap_or(Self::SMALLEST_HEAP)
    }

    /// The region size: as given, or the maximum heap / 2048 rounded down to a power of two.
    ///
    /// A region is evacuated whole, so a derived size is also held to what one pause can evacuate, as far as
    /// [`Options::MOST_REGIONS`] allows.
    pub fn effective_region_size(&self) -> Bytes {
        const EVACUABLE_PER_MILLISECOND: Bytes = Bytes::kib(384);
        self.region_size.unwrap_or_else(|| {
            let evacuable = EVACUABLE_PER_MILLISECOND.scaled(self.pause_target.as_secs_f64() * 1e3);
            let heap = self.effective_max_heap();
            let least = Bytes(heap.0.div_ceil(Self::MOST_REGIONS).next_power_of_two());
            let size = (heap / 2048).min(evacuable).max(least);
            Bytes(size.clamp(Self::SMALLEST_REGION, Self::LARGEST_REGION).0.isolate_highest_one())
        })
    }

    /// Threads in a pause: as given, or one for each core. The serial collector has one.
    pub fn effective_parallel_threads(&self) -> usize {
        match (self.collector, self.parallel_threads) {
            (Collector::Serial, _) => 1,
            (_, Some(threads)) => threads.get() as usize,
            (_, None) => std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// Threads beside the program: as given, or a quarter of those in a pause.
    pub fn effective_concurrent_threads(&self) -> usize {
        match (self.collector, self.concurrent_threads) {
            (Collector::Serial | Collector::Parallel, _) => 0,
            (_, Some(threads)) => threads.get() as usize,
            (_, None) => self.effective_parallel_threads().div_ceil(4),
        }
    }
}

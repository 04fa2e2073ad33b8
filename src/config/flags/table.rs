//! Every flag, once.

use super::value::{Number, Range, Unit};
use super::{Flag, Group, Setting};
use crate::config::{Bytes, Collector, Options};

type Spellings = &'static [&'static str];

const fn flag(spellings: Spellings, setting: Setting, summary: &'static str) -> Flag {
    Flag { spellings, setting, summary, unset: "none", effective: None, hotspot: "" }
}

const fn switch(spellings: Spellings, field: fn(&mut Options) -> &mut bool, summary: &'static str) -> Flag {
    flag(spellings, Setting::Switch(field), summary)
}

const fn number(
    spellings: Spellings,
    range: Range,
    field: fn(&mut Options) -> &mut dyn Number,
    summary: &'static str,
) -> Flag {
    flag(spellings, Setting::Number(range, field), summary)
}

impl Flag {
    const fn unset(self, unset: &'static str) -> Flag {
        Flag { unset, ..self }
    }

    const fn derived(self, unset: &'static str, effective: fn(&Options) -> u64) -> Flag {
        Flag { unset, effective: Some(effective), ..self }
    }

    const fn in_hotspot(self, hotspot: &'static str) -> Flag {
        Flag { hotspot, ..self }
    }

    const fn ours(self) -> Flag {
        self.in_hotspot("no such flag")
    }
}

const fn sizes(least: Bytes, most: Bytes) -> Range {
    Range { unit: Unit::Size, least: least.0 as u64, most: most.0 as u64 }
}

const fn counts(least: u64, most: u64) -> Range {
    Range { unit: Unit::Count, least, most }
}

const HEAP_SIZES: Range = sizes(Options::SMALLEST_HEAP, Options::LARGEST_HEAP);
const PERCENT: Range = Range { unit: Unit::Percent, least: 0, most: 100 };
/// A microsecond to a day.
const MILLIS: Range = Range { unit: Unit::Millis, least: 1_000, most: 86_400_000_000_000 };
const MOST_THREADS: u64 = 1024;
const RATIOS: Range = counts(1, 1 << 20);

pub(super) const GROUPS: &[Group] = &[
    Group { title: "Heap size", flags: HEAP },
    Group { title: "Pauses", flags: PAUSES },
    Group { title: "Young generation", flags: YOUNG },
    Group { title: "Old generation", flags: OLD },
    Group { title: "Collectors", flags: COLLECTORS },
    Group { title: "Logs and counters", flags: LOGS },
    Group { title: "Finding faults", flags: FAULTS },
    Group { title: "Accepted and not needed", flags: UNNEEDED },
];

#[rustfmt::skip]
const HEAP: &[Flag] = &[
    number(&["-Xms", "InitialHeapSize", "MinHeapSize"], HEAP_SIZES, |o| &mut o.min_heap,
        "The heap never shrinks below this. It starts at this, or at 64m if that is more and -Xmx allows.")
        .derived("4m", |o| o.effective_min_heap().0 as u64)
        .in_hotspot("starts at 1/64 of memory"),
    number(&["-Xmx", "MaxHeapSize"], HEAP_SIZES, |o| &mut o.max_heap,
        "The heap never grows beyond this.")
        .derived("a quarter of memory", |o| o.effective_max_heap().0 as u64),
    number(&["G1HeapRegionSize"], sizes(Options::SMALLEST_REGION, Options::LARGEST_REGION), |o| &mut o.region_size,
        "The size of a region: a power of two that gives 8 to 1048576 regions.")
        .derived("-Xmx / 2048, and at most 384k for each ms of the pause target", |o| o.effective_region_size().0 as u64)
        .in_hotspot("at least 1m, whatever the pause target"),
    switch(&["AlwaysPreTouch"], |o| &mut o.pre_touch,
        "Fault in the minimum heap at creation."),
];

#[rustfmt::skip]
const PAUSES: &[Flag] = &[
    number(&["MaxGCPauseMillis"], MILLIS, |o| &mut o.pause_target,
        "The pause target. It may be fractional.")
        .in_hotspot("whole milliseconds"),
    number(&["GCPauseIntervalMillis"], MILLIS, |o| &mut o.pause_interval,
        "At most the target's worth of pause in any interval of this length.")
        .in_hotspot("the target + 1"),
    number(&["ParallelGCThreads"], counts(1, MOST_THREADS), |o| &mut o.parallel_threads,
        "The most threads that work in a pause.")
        .derived("one for each core", |o| o.effective_parallel_threads() as u64)
        .in_hotspot("5/8 of a thread for each core past 8"),
    number(&["ConcGCThreads"], counts(0, MOST_THREADS), |o| &mut o.concurrent_threads,
        "Threads that mark and refine beside the program; 0 asks for the default.")
        .derived("a quarter of ParallelGCThreads", |o| o.effective_concurrent_threads() as u64)
        .in_hotspot("marking only"),
    switch(&["G1PauseDeadline"], |o| &mut o.pause_deadline,
        "Abandon an evacuation or a remark that would overrun the target, and split a cleanup.").ours(),
    switch(&["G1PaceAllocation"], |o| &mut o.pace_allocation,
        "Allocating threads help a concurrent cycle that lags.").ours(),
];

#[rustfmt::skip]
const YOUNG: &[Flag] = &[
    number(&["-Xmn"], sizes(Options::SMALLEST_REGION, Options::LARGEST_HEAP), |o| &mut o.young_size,
        "Fixes the size of the young generation.")
        .unset("sized to the pause target"),
    number(&["NewRatio"], RATIOS, |o| &mut o.new_ratio,
        "The old generation's size over the young generation's."),
    number(&["G1NewSizePercent"], PERCENT, |o| &mut o.min_young,
        "The smallest young generation, as a share of the heap.")
        .in_hotspot("5, which can rule out a short target"),
    number(&["G1MaxNewSizePercent"], PERCENT, |o| &mut o.max_young,
        "The largest young generation, as a share of the heap."),
    number(&["SurvivorRatio"], RATIOS, |o| &mut o.survivor_ratio,
        "Eden's size over the survivors' size."),
    number(&["MaxTenuringThreshold"], counts(0, 15), |o| &mut o.max_tenuring_threshold,
        "The most young pauses that an object stays young for.")
        .in_hotspot("16 is allowed, and never promotes"),
    switch(&["G1PromoteInPlace"], |o| &mut o.promote_in_place,
        "Relabel the young generation as old when most of it would survive.").ours(),
];

#[rustfmt::skip]
const OLD: &[Flag] = &[
    number(&["InitiatingHeapOccupancyPercent"], PERCENT, |o| &mut o.initiating_occupancy,
        "Marking starts when the old generation takes this share of the heap."),
    switch(&["G1UseAdaptiveIHOP"], |o| &mut o.adaptive_initiation,
        "After the first cycle, start marking as late as is safe."),
    number(&["G1ReservePercent"], Range { most: 50, ..PERCENT }, |o| &mut o.reserve,
        "The share of the heap that eden and the start of marking are planned to leave free for evacuation."),
    number(&["G1HeapWastePercent"], PERCENT, |o| &mut o.heap_waste,
        "A cycle that finds less than this share of the heap to gain by mixed pauses has none, unless memory is short.")
        .in_hotspot("also ends mixed pauses early"),
    number(&["G1MixedGCLiveThresholdPercent"], PERCENT, |o| &mut o.mixed_live_threshold,
        "Old regions with more live data than this are not evacuated."),
    number(&["G1MixedGCCountTarget"], counts(1, u32::MAX as u64), |o| &mut o.mixed_count_target,
        "Finish a cycle's candidates in this many mixed pauses, even past the target.")
        .unset("as many as the target needs")
        .in_hotspot("8"),
    switch(&["G1KeepAllRememberedSets"], |o| &mut o.keep_all_remembered_sets,
        "Keep every old region's remembered set at all times, as the textbook G1 does.").ours(),
];

#[rustfmt::skip]
const COLLECTORS: &[Flag] = &[
    flag(&["UseG1GC"], Setting::Collector(Collector::G1),
        "Regions, concurrent marking, and mixed pauses within a target.")
        .in_hotspot("small machines default to Serial"),
    flag(&["UseSerialGC"], Setting::Collector(Collector::Serial),
        "Copying and mark-compact on one thread."),
    flag(&["UseParallelGC"], Setting::Collector(Collector::Parallel),
        "Copying and mark-compact on all workers."),
    flag(&["UseParallelOldGC"], Setting::CollectorMode(Collector::Parallel, |o| &mut o.parallel_old),
        "The parallel collector compacts on all workers. Turning it on chooses that collector.")
        .in_hotspot("removed"),
    flag(&["UseConcMarkSweepGC"], Setting::Collector(Collector::Cms),
        "CMS: parallel copying, and concurrent mark and sweep into free lists.")
        .in_hotspot("removed"),
    flag(&["UseParNewGC"], Setting::CollectorMode(Collector::Cms, |o| &mut o.parallel_new),
        "CMS collects the young generation on all workers. Turning it on chooses CMS.")
        .in_hotspot("removed; alone, it ran beside Serial's old generation"),
    flag(&["-Xincgc", "CMSIncrementalMode"], Setting::CollectorMode(Collector::Cms, |o| &mut o.incremental),
        "CMS, with its concurrent phases in slices between young pauses.")
        .in_hotspot("removed"),
    number(&["CMSInitiatingOccupancyFraction"], PERCENT, |o| &mut o.cms_initiating_occupancy,
        "A CMS cycle starts when the old generation is this full.")
        .unset("chosen by the collector")
        .in_hotspot("removed"),
];

#[rustfmt::skip]
const LOGS: &[Flag] = &[
    flag(&["-Xlog"], Setting::UnifiedLog,
        "A log in HotSpot's unified format, such as -Xlog:gc or -Xlog:gc*:file=gc.log.")
        .in_hotspot("files rotate at 20m"),
    flag(&["EventLog"], Setting::File(|o| &mut o.logs.events),
        "Write every event to this file as a line of JSON.").ours(),
    switch(&["PrintGC", "-verbose:gc"], |o| &mut o.logs.classic.pauses,
        "A line for each pause, in the format of JDK 8.")
        .in_hotspot("the unified format, after JDK 8"),
    switch(&["PrintGCDetails"], |o| &mut o.logs.classic.details,
        "Each pause with its phases, generations and processor time, in the format of JDK 8.")
        .in_hotspot("the unified format, after JDK 8"),
    switch(&["PrintGCApplicationStoppedTime"], |o| &mut o.logs.classic.stopped_time,
        "Each pause with its wait for threads to stop, in the format of JDK 8.")
        .in_hotspot("removed"),
    switch(&["PrintGCTimeStamps"], |o| &mut o.logs.classic.time_stamps,
        "Start the JDK 8 log's entries with the seconds since the heap was created.")
        .in_hotspot("removed"),
    switch(&["PrintGCDateStamps"], |o| &mut o.logs.classic.date_stamps,
        "Start the JDK 8 log's entries with the date and time.")
        .in_hotspot("removed"),
    flag(&["-Xloggc"], Setting::File(|o| &mut o.logs.classic.file),
        "Write the JDK 8 log to this file, with time stamps.")
        .in_hotspot("the unified format, after JDK 8"),
    switch(&["UsePerfData"], |o| &mut o.publish_counters,
        "Publish counters for g1gc stat. g1gc run turns this on.")
        .in_hotspot("on"),
    switch(&["PrintCommandLineFlags"], |o| &mut o.logs.print_flags,
        "Print the heap's sizes, its collector and the flags that were set."),
    switch(&["PrintFlagsFinal"], |o| &mut o.logs.print_final_flags,
        "Print the value of every flag."),
];

#[rustfmt::skip]
const FAULTS: &[Flag] = &[
    switch(&["VerifyBeforeGC"], |o| &mut o.verify_before,
        "Check the whole heap at the start of each pause."),
    switch(&["VerifyAfterGC"], |o| &mut o.verify_after,
        "Check the whole heap at the end of each pause."),
    number(&["SafepointTimeoutDelay"], MILLIS, |o| &mut o.safepoint_warning,
        "A thread that holds up a pause this long is named in a warning.")
        .in_hotspot("10000, and off without SafepointTimeout"),
    number(&["CollectEveryNthPoll"], counts(0, u32::MAX as u64), |o| &mut o.stress.collect_every_nth_poll,
        "Pause at every Nth poll of each thread; 0 turns this off.").ours(),
    switch(&["PoisonFreedRegions"], |o| &mut o.stress.poison_freed_regions,
        "Overwrite freed memory, so that a stale reference fails at once.").ours(),
    number(&["EvacuationFailurePercent"], PERCENT, |o| &mut o.stress.evacuation_failures,
        "The share of evacuations and cleanups that are abandoned at a random point.").ours(),
    number(&["StressSeed"], counts(0, u64::MAX), |o| &mut o.stress.seed,
        "Seeds the random choices of these levers.")
        .in_hotspot("seeds the compiler's stress modes"),
];

const UNNEEDED: &[Flag] = &[
    flag(&["UnlockExperimentalVMOptions"], Setting::Ignored, "No effect: no flag is locked."),
    flag(&["UnlockDiagnosticVMOptions"], Setting::Ignored, "No effect: no flag is locked."),
];

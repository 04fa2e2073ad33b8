//! Which phases run when. [`Core`] is what every collector shares, and an [`Algorithm`] is what sets one apart.

mod allocation;
mod cms;
mod concurrent;
mod error;
mod full;
mod g1;
mod generations;
mod inspect;
mod off_heap;
mod pause;
mod poll;
mod stop_the_world;
mod stress;
mod worker;
mod young;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use allocation::BUDGET;
pub use error::Error;
pub use inspect::{CensusEntry, PathStep, RegionInfo, RememberedCard};
use off_heap::OffHeap;
use pause::Stopped;
pub use poll::Collection;
pub use worker::Workers;

use crate::barrier::Logs;
use crate::config::{Bytes, Collector, ConfigError, MarkingPhase, Options};
use crate::object::Shape;
use crate::phase::compact::Destinations;
use crate::phase::evacuate::Lane;
use crate::phase::references::Discovered;
use crate::phase::verify::Expectations;
use crate::policy::{Policies, capacity_for};
use crate::space::{RegionId, Space, SpaceSettings, Usage};
use crate::sync::{AtomicBool, AtomicUsize, Mutex};
use crate::telemetry::{Event, HeapLayout, Listener, Occupancy, Statistics, Telemetry};
use crate::threads::{Gang, Globals, RootSource, Safepoint, Thread};

/// What came of a slice of concurrent work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    Worked,
    /// Others hold the work, or the next step is a pause that must wait this long.
    Waiting(Duration),
    /// A test is holding the cycle.
    Held,
    Idle,
}

/// Whether concurrent work may wait for a good moment to pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Urgency {
    Background,
    /// A thread can do nothing else until the cycle is over.
    Blocking,
}

/// A collector. Only `young_pause` and the hooks around a full collection run in a pause.
trait Algorithm: Send + Sync {
    /// Sets the first [`Plan`].
    fn start(&self, core: &Core);
    /// Collects the young generation and whatever else is due, and sets the next [`Plan`].
    fn young_pause(&self, pause: &mut Stopped<'_>, start_cycle: bool);
    /// Drops all concurrent work, before a full collection.
    fn abandon_cycle(&self, pause: &mut Stopped<'_>);
    /// Sets the next [`Plan`].
    fn after_full_collection(&self, pause: &mut Stopped<'_>);
    /// Does a short slice of concurrent work, which may be a pause.
    fn work(&self, core: &Core, thread: &Thread, urgency: Urgency) -> Progress;
    /// Has `thread` help in proportion to what has been allocated.
    fn pace(&self, core: &Core, thread: &Thread);
    /// Whether a young pause would now free old memory, or lead to one that does.
    fn wants_pause(&self, core: &Core) -> bool;
    /// At the end of a pause: whether no region will be young or tracked until the next.
    fn can_skip_stores(&self, _core: &Core) -> bool {
        false
    }
    fn expectations(&self) -> Expectations;
    /// The old regions that are waiting to be evacuated.
    fn candidates(&self) -> Vec<RegionId>;
}

/// What one pause decides for the time until the next.
#[derive(Clone, Copy, Debug, Default)]
struct Plan {
    /// Each of these three makes a young pause due.
    eden: Bytes,
    humongous: Bytes,
    dirty_slots: usize,
    survivor_capacity: Bytes,
    /// The size that collections aim to keep the heap within.
    capacity: Bytes,
    /// Free regions that allocation leaves for evacuation.
    floor: usize,
    /// The free regions to fault in before a pause.
    to_space: usize,
    /// While memory allows, no pause starts before this.
    not_before: Duration,
}

/// What can be changed while the heap runs.
#[derive(Clone, Copy)]
struct Controls {
    pause_target: Duration,
    hold: Option<MarkingPhase>,
}

pub struct Core {
    pub options: Options,
    pub space: Arc<Space>,
    pub logs: Arc<Logs>,
    pub globals: Arc<Globals>,
    pub safepoint: Safepoint,
    /// Running or blocking. Relaxed: it is only a hint.
    pub attachments: AtomicUsize,
    pub off_heap: OffHeap,
    /// Shapes made at run time, which must outlast every object.
    pub shapes: Mutex<Vec<Arc<Shape>>>,
    /// Callbacks for the roots that a runtime keeps for itself, and that belong to no thread.
    pub root_sources: Mutex<slab::Slab<RootSource>>,
    layout: HeapLayout,
    algorithm: Box<dyn Algorithm>,
    plan: Mutex<Plan>,
    controls: Mutex<Controls>,
    /// What only pauses use.
    history: Mutex<pause::History>,
    gang: Gang,
    lanes: Box<[Mutex<Lane>]>,
    /// The references that an evacuation discovers, apart from those of a marking that it interrupts.
    discovered: Discovered,
    destinations: Destinations,
    telemetry: Telemetry,
    created: Instant,
    cores: usize,
    is_shutting_down: AtomicBool,
}

impl Core {
    pub fn new(options: Options, policies: Policies, listeners: Vec<Box<dyn Listener>>) -> Result<Core, ConfigError> {
        options.validate()?;
        let region_size = options.effective_region_size();
        let regions = options.effective_max_heap().0 / region_size.0;
        let layout = HeapLayout {
            collector: options.collector,
            min_heap: options.effective_min_heap().min(region_size * regions),
            max_heap: region_size * regions,
            region_size,
            parallel_threads: options.effective_parallel_threads(),
            concurrent_threads: options.effective_concurrent_threads(),
            pause_target: options.pause_target,
            max_tenuring_threshold: options.max_tenuring_threshold,
        };
        let refused = |source| ConfigError::System { action: format!("reserve a heap of {}", layout.max_heap), source };
        let track_all = options.keep_all_remembered_sets && options.collector == Collector::G1;
        let poison_freed = options.stress.poison_freed_regions;
        let space = Space::new(SpaceSettings { regions, region_size, track_all, poison_freed }).map_err(refused)?;
        if options.pre_touch {
            space.pre_touch(layout.min_heap.0 / region_size.0);
        }
        let (geometry, space) = (space.geometry, Arc::new(space));
        let capacity = capacity_for(Bytes::ZERO, layout.min_heap, layout.max_heap);
        let algorithm: Box<dyn Algorithm> = match options.collector {
            Collector::G1 => Box::new(g1::G1::new(&options, &layout, geometry, policies)),
            Collector::Serial | Collector::Parallel => Box::new(stop_the_world::StopTheWorld::new(&options)),
            Collector::Cms => Box::new(cms::Cms::new(&options, &layout, geometry)),
        };
        let core = Core {
            logs: Arc::new(Logs::new(space.clone())),
            space,
            globals: Arc::new(Globals::new(geometry.size).map_err(refused)?),
            safepoint: Safepoint::default(),
            attachments: AtomicUsize::new(0),
            off_heap: OffHeap::default(),
            shapes: Mutex::default(),
            root_sources: Mutex::default(),
            algorithm,
            plan: Mutex::new(Plan { capacity, floor: allocation::usual_floor(regions), ..Plan::default() }),
            controls: Mutex::new(Controls { pause_target: options.pause_target, hold: None }),
            history: Mutex::new(pause::History::new(&options)),
            gang: Gang::new(layout.parallel_threads),
            lanes: (0..layout.parallel_threads).map(|_| Mutex::default()).collect(),
            discovered: Discovered::new(geometry),
            destinations: Destinations::new(geometry).map_err(refused)?,
            telemetry: Telemetry::new(&options, layout.clone(), listeners)?,
            created: Instant::now(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            is_shutting_down: AtomicBool::new(false),
            layout,
            options,
        };
        core.algorithm.start(&core);
        core.telemetry.note_occupancy(|| core.occupancy());
        Ok(core)
    }

    fn plan(&self) -> Plan {
        *self.plan.lock()
    }

    fn now(&self) -> Duration {
        self.created.elapsed()
    }

    pub fn layout(&self) -> &HeapLayout {
        &self.layout
    }

    pub fn pause_target(&self) -> Duration {
        self.controls.lock().pause_target
    }

    pub fn set_pause_target(&self, target: Duration) -> Result<(), ConfigError> {
        let (max_heap, region_size) = (Some(self.layout.max_heap), Some(self.layout.region_size));
        let min_heap = Some(self.layout.min_heap);
        Options { pause_target: target, min_heap, max_heap, region_size, ..self.options.clone() }.validate()?;
        self.controls.lock().pause_target = target;
        Ok(())
    }

    pub fn hold_marking(&self, hold: Option<MarkingPhase>) {
        self.controls.lock().hold = hold;
        self.logs.alarm.ring();
    }

    /// Whether the collector has deadlines, spaces its pauses and paces allocation. The baselines do none of that.
    fn aims_at_target(&self) -> bool {
        self.options.collector == Collector::G1
    }

    fn is_held_at(&self, phase: MarkingPhase) -> bool {
        self.controls.lock().hold == Some(phase)
    }

    /// Whether worker number `index` would have a core to itself.
    fn has_core_for_worker(&self, index: usize) -> bool {
        index < self.layout.concurrent_threads && self.safepoint.running_mutators() + index < self.cores
    }

    fn size_of(&self, regions: usize) -> Bytes {
        self.layout.region_size * regions
    }

    fn occupancy_of(&self, usage: &Usage) -> Occupancy {
        let plan = self.plan();
        Occupancy {
            eden: self.size_of(usage.eden),
            survivor: self.size_of(usage.survivor),
            old: self.size_of(usage.old) - usage.free_chunks,
            humongous: self.size_of(usage.humongous),
            eden_capacity: plan.eden,
            survivor_capacity: plan.survivor_capacity,
            capacity: plan.capacity.max(self.layout.max_heap - self.size_of(usage.free)),
        }
    }

    fn occupancy(&self) -> Occupancy {
        self.occupancy_of(&self.space.usage())
    }

    pub fn statistics(&self) -> Statistics {
        self.telemetry.statistics(self.occupancy())
    }

    fn warn(&self, message: String) {
        self.telemetry.emit(&Event::Warning { at: self.now(), message });
    }

    /// Gives a little free memory back to the system, if the heap holds well over its capacity.
    fn release_some_memory(&self) -> bool {
        let plan = self.plan();
        // What was faulted in for the next pause stays, or that pause would wait for it again.
        let needed = self.layout.max_heap - self.size_of(self.space.usage().free) + self.size_of(plan.to_space);
        let keep = plan.capacity.scaled(1.25).max(needed);
        keep < self.layout.max_heap && self.space.release_excess(keep.0 / self.layout.region_size.0)
    }
}

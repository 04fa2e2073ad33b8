//! One round from start to end: the heap, its threads, and the checks that need them all to have stopped.

use std::any::type_name;
use std::panic::resume_unwind;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use g1gc::telemetry::Event;
use g1gc::{Bytes, Collection, ConfigError, Error, Heap, Mutator, RecordShape, Tagged};

use crate::commons::Commons;
use crate::island::{Island, Visit};
use crate::objects::{Node, RECORD_LAYOUTS};
use crate::options::one_of;
use crate::{Coverage, PAUSES, Round, STEPS, trap};

/// Larger heaps are neither kept full nor filled up.
pub const LARGEST_FILLED: Bytes = Bytes::mib(32);

/// What the threads of a round share. The atomics are relaxed, so that they hide no race from a sanitizer.
pub struct World<'a> {
    pub heap: &'a Arc<Heap>,
    /// For fibers, whose objects must never meet those of the first.
    pub other_heap: &'a Arc<Heap>,
    pub commons: Commons,
    pub shapes: Vec<RecordShape<Tagged>>,
    pub pauses: &'a AtomicU64,
    /// What each island aims to keep alive, in bytes.
    pub island_weight: usize,
    /// Scales how often the program itself asks for collections, which would otherwise crowd out the heap's own.
    pub meddling: u32,
    progress: &'a AtomicU64,
    has_failed: AtomicBool,
}

pub fn run(round: &Round, progress: &AtomicU64) -> Result<Coverage, ConfigError> {
    let (events, pauses) = (Arc::new(Mutex::new(Coverage::default())), Arc::new(AtomicU64::new(0)));
    let listener = {
        let (events, pauses) = (events.clone(), pauses.clone());
        move |event: &Event| {
            pauses.fetch_add(matches!(event, Event::Pause(_)).into(), Relaxed);
            events.lock().expect("counting does not panic").note_event(event);
        }
    };
    let builder = Heap::builder().configure(|options| options.clone_from(&round.options)).listener(listener);
    let heap = Arc::new(trap::install(builder).build()?);
    let other_heap = Arc::new(Heap::with_flags(["-Xmx4m", "-XX:+UseSerialGC", "-XX:-UsePerfData"])?);
    let mut random = Rng::with_seed(!round.seed);
    let resources: Vec<Arc<AtomicUsize>> = (0..round.threads + random.usize(..2)).map(|_| Arc::default()).collect();
    let filled = heap.layout().max_heap.min(LARGEST_FILLED).scaled(one_of(&mut random, [0.05, 0.15, 0.3, 0.5]));
    let set_up = |m: &mut Mutator| {
        let shapes =
            RECORD_LAYOUTS.iter().map(|&layout| m.define_record("record", layout)).collect::<Result<_, _>>()?;
        let world = World {
            heap: &heap,
            other_heap: &other_heap,
            commons: m.retry(Commons::new)?,
            shapes,
            pauses: &pauses,
            island_weight: filled.0 / resources.len(),
            meddling: one_of(&mut random, [0, 1, 1, 4]),
            progress,
            has_failed: AtomicBool::new(false),
        };
        let islands = resources.iter().map(|resources| m.retry(|m| Island::new(m, resources)).map(Mutex::new));
        Ok::<_, Error>((world, islands.collect::<Result<Vec<_>, _>>()?))
    };
    let (world, islands) = heap.attach(set_up).expect("an empty heap has room to start in");

    let mut coverage = world.run_threads(&islands, round.threads, &mut random);
    heap.hold_marking(None);
    heap.attach(|m| world.finish(m, islands, &mut random, &mut coverage));
    drop(world);
    drop(heap);
    assert!(resources.iter().all(|count| count.load(Relaxed) == 0), "an owned value has outlived its heap");
    coverage.merge(&events.lock().expect("counting does not panic"));
    let was_short = coverage.count("cause: LastResort") > 0;
    assert!(was_short || coverage.count("soft reference cleared") == 0, "a soft reference was cleared needlessly");
    coverage.note(&format!("round: {:?}", round.options.collector));
    coverage.note(&format!("round: threads {}", round.threads));
    Ok(coverage)
}

impl World<'_> {
    pub fn note_progress(&self) {
        self.progress.fetch_add(1, Relaxed);
    }

    fn is_over(&self) -> bool {
        self.has_failed.load(Relaxed) || self.pauses.load(Relaxed) >= PAUSES
    }

    fn run_threads(&self, islands: &[Mutex<Island>], threads: usize, random: &mut Rng) -> Coverage {
        std::thread::scope(|scope| {
            let spawn = |_| {
                let mut random = random.fork();
                scope.spawn(move || self.travel(islands, threads, &mut random))
            };
            let mut coverage = Coverage::default();
            for thread in Vec::from_iter((0..threads).map(spawn)) {
                coverage.merge(&thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            coverage
        })
    }

    /// One thread's program: visits to islands, a few for each time that it attaches.
    fn travel(&self, islands: &[Mutex<Island>], threads: usize, random: &mut Rng) -> Coverage {
        let _alarm = OnPanic(&self.has_failed);
        let (mut coverage, mut steps_left) = (Coverage::default(), STEPS / threads);
        while steps_left > 0 && !self.is_over() {
            coverage.note("attach");
            self.heap.attach(|m| {
                for _ in 0..random.usize(1..4) {
                    let (first, steps) = (random.usize(..islands.len()), random.usize(1..600).min(steps_left));
                    let vacant =
                        islands.iter().cycle().skip(first).take(islands.len()).find_map(|it| it.try_lock().ok());
                    // A poisoned lock means that another thread is reporting a fault.
                    let Some(mut island) = vacant.or_else(|| m.blocking(|| islands[first].lock().ok())) else { return };
                    let mut visit = Visit::begin(m, self, &mut island, random, &mut coverage, threads == 1);
                    (0..steps).take_while(|_| !self.is_over()).for_each(|_| visit.step(m));
                    visit.end(m);
                    steps_left -= steps;
                }
            });
        }
        coverage
    }

    /// Checks that exactly the reachable objects are left, and that they are all that takes memory.
    fn finish(&self, m: &mut Mutator, islands: Vec<Mutex<Island>>, random: &mut Rng, coverage: &mut Coverage) {
        let mut islands: Vec<_> = islands.into_iter().map(|it| it.into_inner().expect("no thread failed")).collect();
        for island in &mut islands {
            let mut visit = Visit::begin(m, self, island, random, coverage, true);
            visit.unpin_all();
            visit.make_room(m);
            visit.end(m);
        }
        for island in &mut islands {
            let mut visit = Visit::begin(m, self, island, random, coverage, true);
            visit.settle(m, Collection::Full);
            visit.end(m);
            self.note_progress();
        }
        m.collect(Collection::Full);
        let census = m.census();
        let nodes = islands.iter().map(Island::retained_nodes).sum::<usize>();
        let counted = census.iter().find(|entry| entry.name == type_name::<Node>()).map_or(0, |entry| entry.count);
        assert_eq!(counted, nodes, "the census differs from the shadow");
        let live: Bytes = census.iter().map(|entry| entry.size).sum();
        let used: Bytes = m.regions().iter().map(|region| region.used).sum();
        // A compaction may leave a little garbage in regions that are nearly full.
        assert!(used <= live.scaled(1.06) + Mutator::BUDGET * 2, "a full collection left {used} for {live} of objects");
        self.commons.audit(m);
        m.verify().unwrap_or_else(|corruption| panic!("the heap is corrupt: {corruption}"));

        if random.bool() {
            drop(islands);
            let half = self.heap.layout().max_heap.min(LARGEST_FILLED) / 2;
            m.new_array::<u8>(half.0).expect("a heap whose roots are dropped has room again");
        }
    }
}

/// Raises a flag if its thread panics.
struct OnPanic<'a>(&'a AtomicBool);

impl Drop for OnPanic<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(std::thread::panicking(), Relaxed);
    }
}

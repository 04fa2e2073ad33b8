//! Evacuation: copying what is live out of a collection set, in a way that can be abandoned.
//!
//! ```text
//!   begin --> trace --> settle references --+--> commit: free the collection set
//!               |             |             |
//!               +-------------+-------------+--> undo: all is as it was, but for the cards
//! ```
//!
//! Until the commit, the only writes outside the copies are forwarding headers and slots that referred into the
//! collection set, and each lane logs both. New cards and remembered-set entries wait for the commit. Cards are
//! cleaned as they are read, so after an undo the young regions must be promoted, which makes cards needless.

mod chunks;
mod copy;
mod lane;
mod room;
mod scan;

use std::ops::Range;
use std::time::{Duration, Instant};

use atomic::Atomic;
use copy::Item;
pub use lane::{AGES, Lane};
use scan::Evacuator;

use super::references::Discovered;
use crate::barrier::{LOG_CAPACITY, Logs};
use crate::config::Bytes;
use crate::object::{Address, Slot, SlotRange, Words};
use crate::space::{Allocator, Attributes, Buffer, RegionId, RegionKind, Space, Walk};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex};
use crate::telemetry::{Outcome, WorkerTimes};
use crate::threads::{Gang, WorkPool};

const ROOTS_PER_TASK: usize = 512;
/// What undoing one log entry is allowed to cost.
const UNDO_PER_ENTRY: Duration = Duration::from_nanos(4);

/// How one evacuation is to go.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub lanes: usize,
    /// Young objects of this age or more become old.
    pub tenuring_threshold: usize,
    pub survivor_capacity: Bytes,
    /// When even an undo must be over.
    pub deadline: Option<Instant>,
    /// Fails after this many objects, or else just before the commit.
    pub injected_failure: Option<usize>,
}

/// What an evacuation did, whether or not it was undone.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Young objects copied, by their age before the pause.
    pub young_by_age: [Bytes; AGES],
    pub copied_from_old: Bytes,
    /// Copies that went to survivor regions.
    pub survived: Bytes,
    /// Roots, dirty slots and remembered slots read.
    pub slots: usize,
    /// In a heap with free lists, the chunks that hold the promoted objects.
    pub promoted_into: Vec<Range<Address>>,
    pub workers: Vec<WorkerTimes>,
}

impl Tally {
    pub fn copied_from_young(&self) -> Bytes {
        self.young_by_age.iter().copied().sum()
    }
}

enum Task {
    Roots(Vec<Slot>),
    Cards(RegionId),
    RememberedSet(RegionId),
    /// A tenured region, every slot of which is a root.
    Region(Walk),
    /// The rest of a copied array.
    Slots(SlotRange),
    Items(Vec<Item>),
}

pub struct Evacuation<'a> {
    space: &'a Space,
    discovered: &'a Discovered,
    lanes: &'a [Mutex<Lane>],
    settings: Settings,
    collected: Vec<RegionId>,
    pool: WorkPool<Task>,
    /// The old region that copies are appended to, and its top before them.
    open_old: Option<(RegionId, Address)>,
    new_old: Mutex<Vec<RegionId>>,
    has_free_lists: bool,
    survivor_room: AtomicUsize,
    /// The cost of an undo, in log entries. Relaxed, like `failure`: lanes need only see it soon.
    undo_entries: AtomicUsize,
    failure: Atomic<Failure>,
}

#[derive(Clone, Copy, PartialEq, bytemuck::NoUninit)]
#[repr(u8)]
enum Failure {
    None,
    Deadline,
    NoRoom,
    Injected,
}

impl<'a> Evacuation<'a> {
    /// Plans to evacuate `collected`: every young region, and any old ones whose remembered sets are complete.
    /// `promoted` were young until now and stay in place.
    ///
    /// # Safety
    /// The world is stopped until the commit or undo, all logs are refined, and `roots` are all the roots.
    pub unsafe fn begin(
        space: &'a Space,
        discovered: &'a Discovered,
        lanes: &'a [Mutex<Lane>],
        settings: Settings,
        collected: Vec<RegionId>,
        promoted: &[RegionId],
        roots: &[Slot],
    ) -> Evacuation<'a> {
        collected.iter().for_each(|&region| space.attributes.add(region, Attributes::COLLECTED));
        let pool = WorkPool::new(settings.lanes);
        let old = collected.iter().copied().filter(|&region| space.region(region).kind() == RegionKind::Old);
        pool.add_all(roots.chunks(ROOTS_PER_TASK).map(|roots| Task::Roots(roots.to_vec())));
        pool.add_all(space.cards.take_dirty_regions().into_iter().map(Task::Cards));
        pool.add_all(old.map(Task::RememberedSet));
        pool.add_all(promoted.iter().map(|&region| Task::Region(Walk::whole(space, region))));
        let has_free_lists = space.allocator().free_lists().is_some();
        Evacuation {
            space,
            discovered,
            lanes: &lanes[..settings.lanes],
            settings,
            collected,
            pool,
            open_old: space.allocator().open_old_region().map(|region| (region, space.region(region).top())),
            new_old: Mutex::default(),
            has_free_lists,
            survivor_room: AtomicUsize::new(Words::covering(settings.survivor_capacity).0),
            undo_entries: AtomicUsize::new(0),
            failure: Atomic::new(Failure::None),
        }
    }

    /// Copies all that is strongly reachable.
    pub fn trace(&self, gang: &Gang) {
        gang.run(self.lanes.len(), |lane| Evacuator::with(self, lane, |evacuator| evacuator.run()));
    }

    pub fn settle_references(&self) {
        Evacuator::with(self, 0, |evacuator| {
            while !evacuator.must_stop() && self.discovered.settle_some(evacuator) {
                evacuator.run();
            }
        });
        if self.settings.injected_failure.is_some() {
            self.fail(Failure::Injected);
        }
    }

    /// Carves a chunk for copies, and notes any old region that an undo would have to free.
    fn carve(&self, allocator: &mut Allocator<'_>, kind: RegionKind, least: Words, wanted: Words) -> Option<Buffer> {
        let open_before = allocator.open_old_region();
        let chunk = allocator.carve(kind, least, wanted, 0)?;
        if allocator.open_old_region() != open_before {
            self.new_old.lock().push(self.space.geometry.region_of(chunk.top));
        }
        Some(chunk)
    }

    fn fail(&self, failure: Failure) {
        // The first cause stands.
        _ = self.failure.compare_exchange(Failure::None, failure, Relaxed, Relaxed);
    }

    fn has_failed(&self) -> bool {
        self.failure.load(Relaxed) != Failure::None
    }

    /// Adds to the cost of an undo, and fails if there would soon be no time for it.
    fn check_deadline(&self, new_entries: usize) {
        if let Some(deadline) = self.settings.deadline {
            let entries = self.undo_entries.fetch_add(new_entries, Relaxed) + new_entries;
            if Instant::now() + UNDO_PER_ENTRY * u32::try_from(entries).unwrap_or(u32::MAX) >= deadline {
                self.fail(Failure::Deadline);
            }
        }
    }

    pub fn outcome(&self) -> Outcome {
        match self.failure.load(Relaxed) {
            Failure::None => Outcome::Completed,
            Failure::Deadline => Outcome::AbandonedAtDeadline,
            Failure::NoRoom => Outcome::ToSpaceExhausted,
            Failure::Injected => Outcome::InjectedFailure,
        }
    }

    /// Frees the collection set, and queues the references that now need remembering, but for those in `dead`
    /// regions, which the caller is about to free.
    pub fn commit(self, logs: &Logs, dead: &[RegionId]) -> Tally {
        assert!(!self.has_failed() && self.pool.is_done(), "only a finished evacuation can be committed");
        let (space, mut allocator) = (self.space, self.space.allocator());
        for lane in self.lanes {
            let lane = &mut *lane.lock();
            if let Some(shared) = allocator.free_lists() {
                lane.chunks.commit(&mut lane.buffers[1], shared);
            }
            lane.buffers.iter_mut().for_each(|buffer| allocator.give_back(buffer));
            if !dead.is_empty() {
                lane.edges.retain(|&edge| dead.binary_search(&space.geometry.region_of(Address(edge))).is_err());
            }
            lane.edges.chunks(LOG_CAPACITY).for_each(|log| _ = logs.stores.push(log.to_vec()));
        }
        // SAFETY: every live object has been copied out, and `begin`'s caller refined the logs.
        self.collected.iter().for_each(|&region| unsafe { allocator.free(region) });
        self.tally()
    }

    /// Restores the heap, and returns the young regions, which the caller must promote.
    pub fn undo(self) -> (Tally, Vec<RegionId>) {
        let (space, mut allocator) = (self.space, self.space.allocator());
        self.discovered.abandon();
        self.lanes.iter().for_each(|lane| lane.lock().undo());
        if let Some(shared) = allocator.free_lists() {
            // SAFETY: every lane has just restored the headers and slots that referred to copies.
            self.lanes.iter().for_each(|lane| unsafe { lane.lock().chunks.undo(shared) });
        }
        for region in allocator.take_young().into_iter().chain(self.new_old.lock().drain(..)) {
            // SAFETY: these held only copies, to which nothing refers any more.
            unsafe { allocator.free(region) };
        }
        allocator.set_open_old_region(self.open_old.map(|(region, _)| region));
        self.open_old.inspect(|&(region, top)| space.region(region).set_top(top));
        self.collected.iter().for_each(|&region| space.attributes.remove(region, Attributes::COLLECTED));
        let young = self.collected.iter().copied().filter(|&region| space.region(region).kind().is_young());
        (self.tally(), young.collect())
    }

    fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        self.lanes.iter().for_each(|lane| lane.lock().report_and_reset(&mut tally));
        tally
    }
}

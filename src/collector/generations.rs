//! A young and an old generation of fixed sizes, which Serial, Parallel and CMS share.
//!
//! The young generation is eden and two survivor spaces. The sizes are budgets of regions, and change only once the
//! old generation has been collected. Humongous objects count as old.

use super::allocation::usual_floor;
use super::young::Request;
use super::{Core, Stopped, full};
use crate::config::{Bytes, Collector, Options};
use crate::phase::evacuate::Tally;
use crate::policy::{Tenuring, capacity_for};
use crate::space::RegionId;
use crate::telemetry::{Cause, Outcome, PauseKind};

const DEFAULT_NEW_RATIO: usize = 2;
const SMALLEST_EDEN: Bytes = Bytes::kib(64);
/// When live objects overflow the old generation, the young one gets this share of what they leave.
const YOUNG_SHARE_OF_REST: f64 = 0.9;
/// Unless the program asked, the heap keeps this share of its size, so that a lull does not cost page faults.
const KEPT_SHARE: f64 = 0.75;
/// What is left of a peak in promotion after one more collection.
const FADING: f64 = 0.7;
/// Waking another lane pays only if there is this much for it to copy.
const COPYING_PER_LANE: Bytes = Bytes::kib(128);
/// A dirty slot costs about as much as copying this.
const COST_OF_A_SLOT: Bytes = Bytes(16);

pub struct Generations {
    capacity: Bytes,
    young: Bytes,
    tenuring: Tenuring,
    /// What young pauses promote: the recent peak, fading.
    promotion: Bytes,
    /// What the last young pause copied.
    copied: Option<Bytes>,
}

impl Generations {
    pub fn new(options: &Options) -> Generations {
        let tenuring = Tenuring::new(options.max_tenuring_threshold);
        Generations { capacity: Bytes::ZERO, young: Bytes::ZERO, tenuring, promotion: Bytes::ZERO, copied: None }
    }

    /// Sizes the heap and its generations for `live` in old objects.
    pub fn resize(&mut self, core: &Core, live: Bytes) {
        let (options, layout) = (&core.options, &core.layout);
        let least = options.young_size.map_or(Bytes::ZERO, |young| young + (live * 2).max(young / 2));
        let wanted = capacity_for(live, layout.min_heap, layout.max_heap).max(least);
        self.capacity = wanted.max(self.capacity.scaled(KEPT_SHARE)).min(layout.max_heap);
        let young = options.young_size.unwrap_or(self.capacity / (options.new_ratio.unwrap_or(DEFAULT_NEW_RATIO) + 1));
        self.young = young.min((usable(core) - core.occupancy().old_used()).scaled(YOUNG_SHARE_OF_REST));
    }

    pub fn young_size(&self) -> Bytes {
        self.young
    }

    /// The old generation's size now.
    pub fn old_size(&self, core: &Core) -> Bytes {
        self.capacity.min(usable(core)) - self.young
    }

    /// The old generation's size in a heap that has grown to its maximum.
    pub fn largest_old_size(&self, core: &Core) -> Bytes {
        usable(core) - self.young
    }

    pub fn expected_promotion(&self) -> Bytes {
        self.promotion
    }

    /// Whether the next young pause will probably find what it needs in `room`.
    pub fn expects_to_fit(&self, pause: &mut Stopped<'_>, room: Bytes) -> bool {
        let expected = self.promotion.min(pause.record.before.young_used());
        let inputs = [("old_room_bytes", room.0 as f64), ("expected_promotion_bytes", expected.0 as f64)];
        pause.decide("survivors_fit_flag", u8::from(expected < room).into(), &inputs);
        expected < room
    }

    fn lanes(&self, pause: &Stopped<'_>) -> usize {
        let options = &pause.core.options;
        let copying = self.copied.unwrap_or(pause.record.before.young_used());
        match options.collector {
            Collector::Cms if !options.parallel_new => 1,
            _ if pause.wants_every_lane() => usize::MAX,
            _ => 1 + (copying + COST_OF_A_SLOT * pause.core.space.cards.dirty_slots()).0 / COPYING_PER_LANE.0,
        }
    }

    /// Evacuates the young generation. Also returns the pinned regions, which became old where they stood.
    ///
    /// Nothing, if promotion failed. The evacuation has then been undone, and a full collection must follow.
    pub fn collect_young(&mut self, pause: &mut Stopped<'_>, tenure_all: bool) -> Option<(Tally, Vec<RegionId>)> {
        let (core, refining) = (pause.core, pause.refine());
        let survivors = core.survivors();
        let (tally, pinned) = pause.evacuate(&Request {
            old_regions: &[],
            lanes: self.lanes(pause),
            tenuring_threshold: if tenure_all { 0 } else { self.tenuring.threshold() },
            frees_humongous: true,
        });
        pause.record.workers[0].update_remembered_sets = refining;
        self.copied = Some(tally.copied_from_young());
        if pause.record.outcome == Outcome::ToSpaceExhausted {
            self.promotion = pause.record.promoted;
        }
        (pause.record.outcome == Outcome::Completed).then(|| {
            self.promotion = pause.record.promoted.max(self.promotion.scaled(FADING));
            self.tenuring.record(&tally.young_by_age, survivors, core.plan().survivor_capacity);
            (tally, pinned)
        })
    }

    pub fn after_full_collection(&mut self, pause: &mut Stopped<'_>) {
        let core = pause.core;
        // Compaction has outdated their remembered sets, so only marking can find these dead.
        let humongous = core.space.allocator().humongous_starts();
        humongous.into_iter().for_each(|start| core.space.untrack(start));
        if pause.record.cause == Cause::Explicit {
            self.capacity = Bytes::ZERO;
        }
        // Or else one bad spell would make every later collection a full one.
        self.promotion = self.promotion.scaled(FADING);
        self.resize(core, core.occupancy().old_used());
        self.plan_after(pause);
    }

    pub fn plan_after(&self, pause: &mut Stopped<'_>) {
        let core = pause.core;
        self.plan(core);
        pause.record.tenuring_threshold = self.tenuring.threshold() as u8;
        let sizes = [("young_bytes", self.young.0 as f64), ("old_bytes", self.old_size(core).0 as f64)];
        pause.decide("eden_bytes", core.plan().eden.0 as f64, &sizes);
    }

    /// Sets the plan for an empty eden.
    pub fn plan(&self, core: &Core) {
        let (usage, old_room) = (core.space.usage(), self.old_size(core) - core.occupancy().old_used());
        let mut plan = core.plan.lock();
        plan.floor = plan.floor.max(usual_floor(core.space.geometry.region_count()).min(usage.free / 2));
        let survivor_space = self.young / (core.options.survivor_ratio + 2);
        let free = core.size_of(usage.free.saturating_sub(plan.floor)) - survivor_space;
        plan.capacity = self.capacity;
        plan.eden = (self.young - survivor_space * 2).min(free).max(SMALLEST_EDEN);
        plan.survivor_capacity = survivor_space;
        plan.humongous = (old_room / 2).clamp(plan.eden / 4, plan.eden).max(core.layout.region_size);
        plan.dirty_slots = usize::MAX;
    }
}

/// The most that the generations may take together.
fn usable(core: &Core) -> Bytes {
    core.layout.max_heap - core.size_of(usual_floor(core.space.geometry.region_count()))
}

/// Makes a full collection of a young pause, or adds one to it if its evacuation has failed.
pub fn fall_back(pause: &mut Stopped<'_>, cause: Cause) {
    if pause.record.outcome != Outcome::Completed {
        pause.start_next_record();
    }
    (pause.record.kind, pause.record.cause) = (PauseKind::Full, cause);
    full::collect(pause);
}

//! Marking the old generation by incremental update.
//!
//! The program may hide a white object behind anything that the marker has passed, so each such place is visited
//! again:
//!
//! | place | how it is found | when |
//! |---|---|---|
//! | a tenured slot | the barrier dirties its card | preclean, and remark |
//! | an object that was promoted | the young pause lists its chunk | marking, and remark |
//! | a root or a young object | all of them are scanned | remark |
//!
//! Remark does all three with the world stopped, and marks to the end. Then no black object refers to a white one.

use crate::barrier::Mode;
use crate::collector::concurrent::{Settler, WALK_STRIDE, mark, walk};
use crate::collector::{Core, Progress, Stopped};
use crate::config::Bytes;
use crate::phase::mark::{Marker, Marking};
use crate::space::{Geometry, RegionId, RegionKind, Walk};
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;
use crate::telemetry::Step;
use crate::threads::WorkPool;

/// Waking another lane pays only if there is this much of the young generation for it to scan.
const YOUNG_PER_LANE: Bytes = Bytes::mib(1);

pub struct Trace {
    marking: Marking,
    promoted: WorkPool<Walk>,
    /// The next region of a pass over the dirty cards. Relaxed: remark makes up for any that a race skips.
    precleaned: AtomicUsize,
}

fn lanes(pause: &Stopped<'_>) -> usize {
    let (core, young) = (pause.core, pause.record.before.young_used());
    if core.options.verify_after { core.gang.lanes() } else { (1 + young.0 / YOUNG_PER_LANE.0).min(core.gang.lanes()) }
}

impl Trace {
    pub fn new(geometry: Geometry, lanes: usize) -> Trace {
        Trace { marking: Marking::new(geometry, lanes), promoted: WorkPool::new(1), precleaned: AtomicUsize::new(0) }
    }

    /// The initial mark: shades what the roots and the young generation refer to.
    pub fn start(&self, pause: &mut Stopped<'_>) {
        let space = &*pause.core.space;
        Marking::take_snapshot(space);
        space.allocator().set_watching(true);
        pause.world.set_mode(Mode::Updating);
        self.start_another_pass();
        self.shade_from_outside(pause);
        pause.end_step(Step::Mark);
    }

    /// Shades from the roots, the young generation and the dirty cards.
    fn shade_from_outside(&self, pause: &Stopped<'_>) {
        let (core, space) = (pause.core, &*pause.core.space);
        let mut marker = Marker::new(&core.logs, &self.marking, 0);
        core.roots(&pause.world).into_iter().for_each(|root| marker.shade(root.load()));
        drop(marker);
        let regions: Vec<_> = space.regions_where(RegionKind::holds_objects).collect();
        core.gang.for_each(lanes(pause), &regions, |&region| {
            let mut marker = Marker::new(&core.logs, &self.marking, region.index());
            if space.region(region).kind().is_young() {
                marker.scan_root_region(&mut Walk::whole(space, region), space.geometry.region_words());
            } else {
                marker.scan_modified(region);
            }
        });
    }

    pub fn add_promoted(&self, walks: impl Iterator<Item = Walk>) {
        self.promoted.add_all(walks);
    }

    /// Nothing, once there is no grey object.
    pub fn mark(&self, core: &Core, lane: usize, should_stop: impl Fn() -> bool) -> Option<Progress> {
        if self.promoted.is_done() {
            return mark(core, &self.marking, lane, should_stop);
        }
        let mut marker = Marker::new(&core.logs, &self.marking, lane);
        Some(walk(&self.promoted, should_stop, |walk| marker.scan_promoted(walk, WALK_STRIDE)))
    }

    pub fn start_another_pass(&self) {
        self.precleaned.store(0, Relaxed);
    }

    /// Marks through the dirty cards. Nothing, once the pass is over and there is no grey object.
    pub fn preclean(&self, core: &Core, lane: usize, should_stop: impl Fn() -> bool) -> Option<Progress> {
        let mut marker = Marker::new(&core.logs, &self.marking, lane);
        loop {
            let next = self.precleaned.fetch_add(1, Relaxed);
            if next >= core.space.geometry.region_count() {
                drop(marker);
                return self.mark(core, lane, should_stop);
            }
            let region = RegionId::from_index(next);
            if core.space.region(region).kind().is_tenured() {
                marker.scan_modified(region);
                if should_stop() {
                    return Some(Progress::Worked);
                }
            }
        }
    }

    /// The final remark. Afterwards the marks are final, and the references to dead objects are cleared and queued.
    pub fn finish(&self, pause: &mut Stopped<'_>) {
        let (core, space, discovered) = (pause.core, &*pause.core.space, &self.marking.discovered);
        pause.refine();
        Trace::stop_watching(pause);
        self.shade_from_outside(pause);
        core.gang.run(lanes(pause), |lane| {
            let mut marker = Marker::new(&core.logs, &self.marking, lane);
            walk(&self.promoted, || false, |walk| marker.scan_promoted(walk, WALK_STRIDE));
            // Sharing first, as the others wait only for work that the pool knows of.
            drop(marker);
            Marker::new(&core.logs, &self.marking, lane).run_with_others(|| false);
        });
        pause.end_step(Step::Mark);

        let mut settler = Settler(Marker::new(&core.logs, &self.marking, 0), space);
        while settler.0.run(|| false) && discovered.settle_some(&mut settler) {}
        drop(settler);
        while discovered.queue_some(&pause.thread.barrier, &core.globals) {}
        pause.end_step(Step::References);
    }

    fn stop_watching(pause: &Stopped<'_>) {
        pause.core.space.allocator().set_watching(false);
        pause.world.set_mode(Mode::Idle);
    }

    /// The caller discards the store logs.
    pub fn abandon(&self, pause: &Stopped<'_>) {
        let space = &*pause.core.space;
        Trace::stop_watching(pause);
        space.regions_where(RegionKind::is_tenured).for_each(|region| space.modified.clean(region, |_| {}));
        self.marking.discovered.abandon();
        self.marking.pool.drain();
        self.promoted.drain();
    }
}

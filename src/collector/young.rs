//! The two ways to empty eden: evacuating it, and promoting it in place.

use super::{Core, Stopped};
use crate::config::Bytes;
use crate::phase::evacuate::{Evacuation, Settings, Tally};
use crate::phase::humongous::Suspects;
use crate::space::{RegionId, RegionKind};
use crate::telemetry::{Outcome, Step};

/// How a pause wants its evacuation.
pub struct Request<'a> {
    pub old_regions: &'a [RegionId],
    pub lanes: usize,
    pub tenuring_threshold: usize,
    /// Whether the remembered sets of humongous objects are complete, so that dead ones can be freed.
    pub frees_humongous: bool,
}

impl Stopped<'_> {
    /// Relabels the young generation as old, and returns its regions. The logs must be refined.
    pub fn promote_young(&mut self) -> Vec<RegionId> {
        let young = self.core.space.allocator().take_young();
        self.promote(&young);
        self.core.space.cards.discard_all();
        young
    }

    fn promote(&mut self, regions: &[RegionId]) {
        let mut allocator = self.core.space.allocator();
        regions.iter().for_each(|&region| allocator.promote(region));
        self.record.promoted += regions.iter().map(|&region| self.core.space.used(region).bytes()).sum();
    }

    /// Evacuates the young generation and some old regions. The logs must be refined.
    ///
    /// Also returns the young regions that became old where they stood: those with pins, or all if it failed.
    pub fn evacuate(&mut self, request: &Request<'_>) -> (Tally, Vec<RegionId>) {
        let (core, space) = (self.core, &*self.core.space);
        let young = space.allocator().take_young();
        let (mut promoted, mut collected): (Vec<_>, Vec<_>) =
            young.into_iter().partition(|&region| space.region(region).is_pinned());
        self.promote(&promoted);
        collected.extend(request.old_regions);
        let suspects = Suspects::flag(space, request.frees_humongous);
        let settings = Settings {
            lanes: request.lanes.clamp(1, core.gang.lanes()),
            tenuring_threshold: request.tenuring_threshold,
            survivor_capacity: core.plan().survivor_capacity,
            deadline: self.deadline(),
            injected_failure: self.injected_failure(),
        };
        let roots = core.roots(&self.world);
        // SAFETY: `self` keeps the world stopped, and the caller refined the logs.
        let evacuation =
            unsafe { Evacuation::begin(space, &core.discovered, &core.lanes, settings, collected, &promoted, &roots) };
        self.end_step(Step::Prepare);
        evacuation.trace(&core.gang);
        self.end_step(Step::Evacuate);
        evacuation.settle_references();
        self.end_step(Step::References);
        let dead = suspects.unflag(space);
        self.record.outcome = evacuation.outcome();
        let tally = if self.record.outcome == Outcome::Completed {
            let tally = self.commit(evacuation, &dead);
            self.record.old_regions = request.old_regions.len();
            tally
        } else {
            let (tally, young) = evacuation.undo();
            self.promote(&young);
            space.cards.discard_all();
            promoted.extend(young);
            self.end_step(Step::Undo);
            tally
        };
        self.record.workers.clone_from(&tally.workers);
        (tally, promoted)
    }

    fn commit(&mut self, evacuation: Evacuation<'_>, dead_humongous: &[RegionId]) -> Tally {
        let (core, space) = (self.core, &*self.core.space);
        let dead: Vec<_> = dead_humongous.iter().flat_map(|&start| space.humongous_regions(start)).collect();
        let tally = evacuation.commit(&core.logs, &dead);
        // SAFETY: neither a root, a copy nor a tenured slot refers to these, and the commit logged none of their slots.
        dead_humongous.iter().for_each(|&start| unsafe { space.allocator().free_humongous(start) });
        while core.discovered.queue_some(&self.thread.barrier, &core.globals) {}
        self.record.humongous_freed = dead_humongous.len();
        self.record.copied = tally.copied_from_young() + tally.copied_from_old;
        self.record.promoted += tally.copied_from_young() - tally.survived;
        self.end_step(Step::FreeRegions);
        tally
    }
}

impl Core {
    /// What the survivor regions hold.
    pub(super) fn survivors(&self) -> Bytes {
        let space = &self.space;
        let is_survivor = |&&region: &&RegionId| space.region(region).kind() == RegionKind::Survivor;
        space.allocator().young_regions().iter().filter(is_survivor).map(|&region| space.used(region).bytes()).sum()
    }
}

//! The cleanup pause: free what marking found wholly dead, and choose the candidates for mixed pauses.
//!
//! That takes a step for each region, so a large heap under a short target needs several pauses. Young pauses may come
//! between them: they neither free nor fill a region that has been surveyed, but for the open one.

use std::collections::BTreeSet;

use super::{G1, State};
use crate::collector::Stopped;
use crate::config::Bytes;
use crate::object::Words;
use crate::policy::{Candidate, CandidateLimits, NanosPerByte, capacity_for, worth_evacuating};
use crate::space::{RegionId, RegionKind};
use crate::telemetry::{Outcome, Step};

/// The heap shrinks by no more than this share in a cycle, so that a lull does not cost page faults afterwards.
const SHRINK_SHARE: f64 = 0.25;

/// Regions between looks at the clock.
const STRIDE: usize = 32;

/// What the cleanup pauses of a cycle have found so far.
#[derive(Default)]
pub(super) struct Survey {
    next_region: usize,
    marked: Bytes,
    /// Each with what is live in it. Kept in order, so that no pause has to sort them.
    partly_live: BTreeSet<(Bytes, RegionId)>,
}

impl Survey {
    /// Frees the dead among the next regions, and notes the rest. The logs must be refined.
    fn advance(&mut self, pause: &mut Stopped<'_>) {
        let space = &*pause.core.space;
        let indices = self.next_region..space.geometry.region_count().min(self.next_region + STRIDE);
        self.next_region = indices.end;
        let regions = indices.map(RegionId::from_index);
        pause.free_dead_humongous(regions.clone());
        let mut allocator = space.allocator();
        for region in regions {
            self.marked += space.marks.sizes.of(region).bytes();
            if space.region(region).kind() != RegionKind::Old {
                continue;
            }
            let live = space.live(region);
            if live == Words(0) {
                // SAFETY: nothing in it is live, and the caller refined the logs.
                unsafe { allocator.free(region) };
            } else if Some(region) != allocator.open_old_region()
                && !space.region(region).is_pinned()
                && live.bytes() < pause.core.options.mixed_live_threshold.of(space.geometry.region_size())
            {
                self.partly_live.insert((live.bytes(), region));
            }
        }
    }
}

impl G1 {
    /// Says whether there are candidates. Nothing, if that is for another pause to find out.
    pub(super) fn clean_up(&self, pause: &mut Stopped<'_>) -> Option<bool> {
        let (regions, state) = (pause.core.space.geometry.region_count(), &mut *self.state.lock());
        pause.refine();
        let injected = pause.injected_break(state.survey.next_region);
        while state.survey.next_region < regions {
            state.survey.advance(pause);
            let is_injected = injected.is_some_and(|after| state.survey.next_region > after);
            if is_injected || pause.is_budget_spent() {
                pause.record.outcome =
                    if is_injected { Outcome::InjectedFailure } else { Outcome::AbandonedAtDeadline };
                pause.end_step(Step::FreeRegions);
                return None;
            }
        }
        self.conclude(pause, state);
        pause.end_step(Step::FreeRegions);
        Some(!state.candidates.is_empty())
    }

    /// Sizes the heap and chooses the candidates, from a finished survey.
    fn conclude(&self, pause: &mut Stopped<'_>, state: &mut State) {
        let (core, usage) = (pause.core, pause.core.space.usage());
        let Survey { marked, partly_live, .. } = std::mem::take(&mut state.survey);
        let mut plan = core.plan.lock();
        let wanted = capacity_for(marked, core.layout.min_heap, core.layout.max_heap);
        plan.capacity = wanted.max(plan.capacity.scaled(1.0 - SHRINK_SHARE));
        let (capacity, eden) = (plan.capacity, plan.eden);
        drop(plan);
        let old = core.size_of(usage.tenured());
        let limits = CandidateLimits {
            live: marked,
            headroom: capacity - core.options.reserve.of(capacity) - eden.min(capacity / 8) - old,
            waste: core.options.heap_waste.of(capacity),
        };
        let candidate = |(live, region): (Bytes, RegionId)| Candidate {
            region: region.index(),
            live,
            garbage: core.layout.region_size - live,
            remembered_slots: 0,
        };
        let candidates = worth_evacuating(partly_live.into_iter().map(candidate), &limits);
        let garbage: Bytes = candidates.iter().map(|candidate| candidate.garbage).sum();
        let inputs = [
            ("live_bytes", marked.0 as f64),
            ("headroom_bytes", limits.headroom.0 as f64),
            ("garbage_bytes", garbage.0 as f64),
        ];
        pause.decide("candidate_regions", candidates.len() as f64, &inputs);
        pause.decide("capacity_bytes", capacity.0 as f64, &inputs[..1]);
        // With candidates, the walk and the copying will cost about as much again.
        let work = self.cycle.ledger.work_time() * if candidates.is_empty() { 1 } else { 2 };
        state.old_cost = Some(NanosPerByte(work.as_nanos() as f64 / (limits.headroom + garbage).0.max(1) as f64));
        let grew = state.growth.map_or(Bytes::ZERO, |(_, grew)| grew);
        state.initiation.record_live((old - garbage - grew).max(marked));
        state.least_per_pause =
            core.options.mixed_count_target.map_or(0, |count| candidates.len().div_ceil(count.get() as usize));
        if candidates.is_empty() {
            self.note_relief(core, state);
        }
        self.set_candidates(core, state, candidates);
    }
}

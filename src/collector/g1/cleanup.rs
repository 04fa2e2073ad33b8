//! The cleanup pause: free what marking found wholly dead, and choose the candidates for mixed pauses.

use super::G1;
use crate::collector::Stopped;
use crate::config::Bytes;
use crate::object::Words;
use crate::policy::{Candidate, CandidateLimits, NanosPerByte, capacity_for, worth_evacuating};
use crate::space::RegionKind;
use crate::telemetry::Step;

/// The heap shrinks by no more than this share in a cycle, so that a lull does not cost page faults afterwards.
const SHRINK_SHARE: f64 = 0.25;

impl G1 {
    /// Says whether there are candidates.
    pub(super) fn clean_up(&self, pause: &mut Stopped<'_>) -> bool {
        let (core, space, state) = (pause.core, &*pause.core.space, &mut *self.state.lock());
        pause.refine();
        pause.free_dead_humongous();
        let mut allocator = space.allocator();
        let (open, mut partly_live, mut marked) = (allocator.open_old_region(), Vec::new(), Bytes::ZERO);
        for region in space.regions_where(RegionKind::is_tenured) {
            marked += space.region(region).marked().bytes();
            if space.region(region).kind() != RegionKind::Old {
                continue;
            }
            let live = space.live(region);
            if live == Words(0) {
                // SAFETY: nothing in it is live, and the logs were just refined.
                unsafe { allocator.free(region) };
            } else if Some(region) != open && !space.region(region).is_pinned() {
                let (live, garbage) = (live.bytes(), core.layout.region_size - live.bytes());
                partly_live.push(Candidate { region: region.index(), live, garbage, remembered_slots: 0 });
            }
        }
        let usage = allocator.usage();
        drop(allocator);

        let mut plan = core.plan.lock();
        let wanted = capacity_for(marked, core.layout.min_heap, core.layout.max_heap);
        plan.capacity = wanted.max(plan.capacity.scaled(1.0 - SHRINK_SHARE));
        let (capacity, eden) = (plan.capacity, plan.eden);
        drop(plan);
        let old = core.size_of(usage.old + usage.humongous);
        let limits = CandidateLimits {
            live: marked,
            headroom: capacity - core.options.reserve.of(capacity) - eden.min(capacity / 8) - old,
            live_threshold: core.options.mixed_live_threshold,
            waste: core.options.heap_waste.of(capacity),
        };
        let candidates = worth_evacuating(partly_live, &limits);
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
        pause.end_step(Step::FreeRegions);
        !state.candidates.is_empty()
    }
}

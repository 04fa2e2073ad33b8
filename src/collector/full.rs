//! The full collection: mark and compact the whole heap in one pause.

use super::Stopped;
use crate::barrier::Mode;
use crate::config::{Bytes, Collector};
use crate::phase::compact::Compaction;
use crate::phase::mark::{Marker, Marking};
use crate::policy::capacity_for;
use crate::space::RegionKind;
use crate::telemetry::{Cause, Step};

/// Each lane must have this much to do.
const OCCUPIED_PER_LANE: Bytes = Bytes::mib(2);

pub fn collect(pause: &mut Stopped<'_>) {
    let (core, space) = (pause.core, &*pause.core.space);
    let is_last_resort = pause.record.cause == Cause::LastResort;
    let is_serial = match core.options.collector {
        Collector::G1 => false,
        Collector::Parallel => !core.options.parallel_old,
        Collector::Serial | Collector::Cms => true,
    };
    let lanes =
        if is_serial { 1 } else { (pause.record.before.used().0 / OCCUPIED_PER_LANE.0).clamp(1, core.gang.lanes()) };
    start_afresh(pause);
    pause.end_step(Step::Prepare);

    let marking = Marking::new(space.geometry, lanes);
    marking.discovered.set_clears_soft(is_last_resort);
    Marking::take_snapshot(space);
    let roots = core.roots(&pause.world);
    let mut marker = Marker::new(&core.logs, &marking, 0);
    roots.iter().for_each(|root| marker.shade(root.load()));
    drop(marker);
    core.gang.run(lanes, |lane| Marker::new(&core.logs, &marking, lane).run_with_others(|| false));
    pause.end_step(Step::Mark);

    let mut marker = Marker::new(&core.logs, &marking, 0);
    while marking.discovered.settle_some(&mut marker) {
        marker.run(|| false);
    }
    drop(marker);
    while marking.discovered.queue_some(&pause.thread.barrier, &core.globals) {}
    pause.end_step(Step::References);

    pause.free_dead_humongous(space.geometry.regions());
    // SAFETY: `pause` keeps the world stopped, and the steps above have marked and tidied the heap.
    let compaction = unsafe { Compaction::summarize(space, &core.destinations, &core.gang, lanes, is_last_resort) };
    pause.end_step(Step::Summarize);
    compaction.adjust(roots);
    pause.end_step(Step::Adjust);
    compaction.move_objects();
    pause.end_step(Step::Compact);

    let usage = space.usage();
    let mut plan = core.plan.lock();
    plan.capacity = capacity_for(core.size_of(usage.tenured()), core.layout.min_heap, core.layout.max_heap);
    // With the heap all but full, the program gets the evacuation's share too, a half at a time.
    plan.floor = plan.floor.min(usage.free / 2);
    drop(plan);
    core.off_heap.note_cycle();
    core.algorithm.after_full_collection(pause);
    if is_last_resort {
        core.plan.lock().floor = 0;
    }
}

/// Makes every region tenured, with no marks, cards or remembered sets.
fn start_afresh(pause: &mut Stopped<'_>) {
    let (core, space) = (pause.core, &*pause.core.space);
    core.globals.clear_released(&pause.thread.barrier, usize::MAX);
    core.algorithm.abandon_cycle(pause);
    pause.world.set_mode(Mode::Idle);
    // What the collector itself stores from here on is about to move, and must not be remembered.
    pause.world.set_skips_stores(true);
    pause.world.flush_logs();
    core.logs.stores.clear();
    core.logs.overwritten.clear();
    pause.promote_young();
    for region in space.regions_where(RegionKind::is_tenured) {
        space.forget_marks(region);
        space.untrack(region);
        space.clear_remembered(region);
    }
}

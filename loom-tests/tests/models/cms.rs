//! The incremental-update barrier of CMS against its marker, and its sweep against refinement.

use g1gc_loom::barrier::Mode;
use g1gc_loom::model::outcome;
use g1gc_loom::object::Words;
use g1gc_loom::sync::{race, racer};
use g1gc_loom::world::{World, field};

use crate::marking::{chain, hide};
use crate::support::{LOST_EDGE, LOST_OBJECT, Model, Runtime};

fn initial_mark(world: &World) {
    world.space.allocator().set_watching(true);
    world.start_marking();
}

/// A preclean, or with all logs queued, the final remark.
fn mark_through_cards(world: &World) {
    world.refine_all();
    let mut marker = world.marker();
    world.space.geometry.regions().for_each(|region| marker.scan_modified(region));
    marker.run(|| false);
}

#[test]
fn a_reference_moved_behind_the_cms_marker_is_found_by_its_card() {
    let outcomes = &["marked by tracing", "marked by preclean", "marked by remark"];
    let faults = ["no store barrier", "stores within a region still filtered", "watched store dirties no card"];
    Model { preemptions: None, outcomes, twins: &faults.map(|fault| (fault, LOST_OBJECT)) }.check(|| {
        let world = World::new(1);
        let (objects @ [.., c], barrier) = (chain(&world), world.barrier(Mode::Updating));
        initial_mark(&world);
        race([
            racer("mutator", || {
                hide(&barrier, objects);
                barrier.flush();
            }),
            racer("marker", || {
                world.mark();
                let missed = usize::from(world.space.marks.is_white(c));
                mark_through_cards(&world);
                outcome(outcomes[missed + usize::from(world.space.marks.is_white(c))]);
            }),
        ]);
        mark_through_cards(&world);
        world.assert_nothing_lost();
    });
}

#[test]
fn a_thread_that_attaches_at_the_initial_mark_logs_stores_within_a_region() {
    let twins = &[("attach ignores the mode", LOST_OBJECT), ("stores within a region still filtered", LOST_OBJECT)];
    Model { preemptions: Some(3), outcomes: &["stored before marking", "stored while marking"], twins }.check(|| {
        let runtime = Runtime::new(1);
        let (world, objects) = (&runtime.world, chain(&runtime.world));
        let (leader, mutator) = (runtime.attached(), runtime.thread());
        race([
            racer("mutator", || {
                runtime.attach(&mutator);
                runtime.poll(&mutator);
                hide(&mutator.barrier, objects);
                let is_marking = mutator.barrier.mode.get() == Mode::Updating;
                outcome(if is_marking { "stored while marking" } else { "stored before marking" });
                runtime.safepoint.detach(&mutator);
            }),
            racer("leader", || {
                let stopped = runtime.stop(&leader);
                initial_mark(world);
                stopped.set_mode(Mode::Updating);
                drop(stopped);
                world.mark();
            }),
        ]);
        mark_through_cards(world);
        world.assert_nothing_lost();
    });
}

#[test]
fn a_sweep_cleans_a_dead_slot_and_not_its_live_neighbour() {
    let outcomes = &["refined before the sweep ended", "refined after it"];
    Model { preemptions: None, outcomes, twins: &[("dead slot cleaned by load and store", LOST_EDGE)] }.check(|| {
        let world = World::new(2);
        let (dead, live, y) = (world.old("dead", 1), world.old("live", 1), world.young("y", 0));
        world.link(field(dead, 0), y);
        let (barrier, cards) = (world.barrier(Mode::Idle), &world.space.cards);
        barrier.write(field(live, 0), y.into());
        barrier.flush();
        race([
            racer("refiner", || world.refine_all()),
            racer("sweeper", || {
                cards.discard_slots(dead.address()..dead.address() + Words(2));
                outcome(outcomes[usize::from(!cards.is_dirty(field(live, 0)))]);
            }),
        ]);
        assert!(!cards.is_dirty(field(dead, 0)), "a stale card names a free chunk");
        world.assert_edges_recorded(&[live]);
    });
}

//! Store logs, cards and remembered sets.

use g1gc_loom::barrier::Mode;
use g1gc_loom::model::{is_injected, outcome};
use g1gc_loom::object::{Header, Words};
use g1gc_loom::phase::rebuild::remember_all;
use g1gc_loom::space::{Referrer, Walk};
use g1gc_loom::sync::{race, racer};
use g1gc_loom::world::{ARRAY, World, field};

use crate::support::{DATA_RACE, LOST_EDGE, Model, Runtime};

#[test]
fn a_slot_stored_to_while_it_is_refined_is_recorded() {
    let twins = &[("no store barrier", LOST_EDGE), ("store logged before it is made", LOST_EDGE)];
    Model { preemptions: None, outcomes: &["first value refined", "first value missed"], twins }.check(|| {
        let world = World::new(4);
        let (a, y) = (world.old("a", 3), world.young("y", 0));
        let (first, second) = (world.tracked("first", 0), world.tracked("second", 0));
        let barrier = world.barrier(Mode::Idle);
        race([
            racer("mutator", || {
                for (index, value) in [(0, first), (1, first), (2, y), (0, second)] {
                    barrier.write(field(a, index), value.into());
                }
            }),
            racer("refiner", || world.refine_all()),
        ]);
        barrier.flush();
        world.assert_edges_recorded(&[a]);
        let is_refined = world.referrers(world.region_of(first)).contains(&Referrer::Slot(field(a, 0)));
        outcome(if is_refined { "first value refined" } else { "first value missed" });
    });
}

#[test]
fn a_pause_cleans_no_card_under_a_store() {
    let twins = &[("pause does not wait", DATA_RACE), ("pause does not flush", LOST_EDGE)];
    Model { preemptions: None, outcomes: &["1 stored before the pause", "2 stored before the pause"], twins }.check(
        || {
            let runtime = Runtime::new(2);
            let world = &runtime.world;
            let (a, y) = (world.old("a", 2), world.young("y", 0));
            let (mutator, leader) = (runtime.attached(), runtime.attached());
            race([
                racer("mutator", || {
                    mutator.barrier.write(field(a, 0), y.into());
                    runtime.poll(&mutator);
                    mutator.barrier.write(field(a, 1), y.into());
                    runtime.safepoint.leave(&mutator);
                }),
                racer("leader", || {
                    let _stopped = runtime.stop(&leader);
                    world.assert_edges_recorded(&[a]);
                    outcome(format!(
                        "{} stored before the pause",
                        1 + usize::from(world.target(field(a, 1)).is_some())
                    ));
                }),
            ]);
            mutator.barrier.flush();
            if world.logs.stores.backlog() > 0 {
                world.refine_all();
                assert_eq!(world.clean_cards(), [field(a, 1)], "{LOST_EDGE}: the store after the pause has no card");
            }
        },
    );
}

#[test]
fn two_refiners_dirty_one_card() {
    let twins = &[("bit set by load and store", LOST_EDGE)];
    Model { preemptions: None, outcomes: &["one refined both", "each refined one"], twins }.check(|| {
        let world = World::new(2);
        let (a, y) = (world.old("a", 2), world.young("y", 0));
        let barrier = world.barrier(Mode::Idle);
        for index in 0..2 {
            barrier.write(field(a, index), y.into());
            barrier.flush();
        }
        let mut logs = 0;
        race([
            racer("refiner 1", || logs = std::iter::from_fn(|| world.logs.refine_next().then_some(())).count()),
            racer("refiner 2", || _ = world.logs.refine_next()),
        ]);
        world.assert_edges_recorded(&[a]);
        outcome(if logs == 2 { "one refined both" } else { "each refined one" });
    });
}

#[test]
fn no_stale_entry_names_a_region_reused_for_a_humongous_object() {
    let twins = &[
        ("pause does not wait", DATA_RACE),
        ("region freed before logs are refined", DATA_RACE),
        ("freed region keeps its cards", "stale card"),
        ("freed region keeps its incarnation", "stale entry"),
    ];
    Model { preemptions: None, outcomes: &["refined by the worker", "refined in the pause"], twins }.check(|| {
        let runtime = Runtime::new(3);
        let (world, space) = (&runtime.world, &*runtime.world.space);
        let (dead, y, tracked) = (world.old("dead", 2), world.young("y", 0), world.tracked("tracked", 0));
        let (worker, leader, region) = (runtime.attached(), runtime.attached(), world.region_of(dead));
        leader.barrier.write(field(dead, 0), y.into());
        leader.barrier.write(field(dead, 1), tracked.into());
        race([
            racer("worker", || {
                runtime.safepoint.yield_to_pause(&worker);
                outcome(if world.logs.refine_next() { "refined by the worker" } else { "refined in the pause" });
                runtime.safepoint.leave(&worker);
            }),
            racer("leader", || {
                let stopped = runtime.stop(&leader);
                if !is_injected("region freed before logs are refined") {
                    world.refine_all();
                }
                // SAFETY: nothing refers to `dead`, and the logs are refined.
                unsafe { space.allocator().free(region) };
                drop(stopped);
                let reservation = space.allocator().reserve_run(region.index()..region.index() + 1);
                // SAFETY: the region is reserved. Zeroing the words that `dead` had stands for zeroing it all.
                unsafe { space.zero(dead.address()..dead.address() + Words(3)) };
                let humongous = space.allocator().make_humongous(reservation, Words(40));
                humongous.set_header(Header::new(&ARRAY));
                humongous.set_any_length(&ARRAY, 38);
            }),
        ]);
        assert!(!space.cards.is_dirty(field(dead, 0)), "a stale card names the length of the new object");
        assert_eq!(world.referrers(world.region_of(tracked)), [], "a stale entry names the new object");
    });
}

#[test]
fn a_remembered_set_grows_while_it_is_read() {
    let outcomes = &["read before the merge", "read after the merge"];
    Model { preemptions: None, outcomes, twins: &[("remembered set not locked", DATA_RACE)] }.check(|| {
        let world = World::new(2);
        let (a, tracked) = (world.old("a", 3), world.tracked("tracked", 0));
        (0..3).for_each(|index| field(a, index).store(tracked.into()));
        // One short of the length at which the recent entries are merged into the table.
        (1..world.space.geometry.region_words().0 / 2).for_each(|_| world.space.remember(field(a, 0)));
        race([
            racer("refiner 1", || world.space.remember(field(a, 1))),
            racer("refiner 2", || world.space.remember(field(a, 2))),
            racer("reader", || {
                let referrers = world.referrers(world.region_of(tracked));
                assert!(referrers.contains(&Referrer::Slot(field(a, 0))), "{LOST_EDGE}");
                outcome(outcomes[usize::from(referrers.len() <= 3)]);
            }),
        ]);
        world.assert_edges_recorded(&[a]);
    });
}

#[test]
fn a_reference_that_moves_behind_the_rebuilding_walk_is_remembered() {
    let outcomes = &["the walk saw the old slot", "the walk missed it"];
    Model { preemptions: None, outcomes, twins: &[("no store barrier", LOST_EDGE)] }.check(|| {
        let world = World::new(2);
        let (a, tracked) = (world.old("a", 2), world.tracked("tracked", 0));
        field(a, 1).store(tracked.into());
        let (barrier, mut walk) = (world.barrier(Mode::Idle), Walk::whole(&world.space, world.region_of(a)));
        race([
            racer("mutator", || {
                barrier.write(field(a, 0), field(a, 1).load());
                barrier.write(field(a, 1), a.into());
            }),
            racer("rebuilder", || remember_all(&world.space, &mut walk, Words(64))),
        ]);
        barrier.flush();
        world.assert_edges_recorded(&[a]);
        let has_seen = world.referrers(world.region_of(tracked)).contains(&Referrer::Slot(field(a, 1)));
        outcome(outcomes[usize::from(!has_seen)]);
    });
}

#[test]
fn a_thread_that_attaches_as_the_store_barrier_is_turned_on_gets_it() {
    let twins = &[("attach ignores the store switch", LOST_EDGE), ("store switch misses attached threads", LOST_EDGE)];
    Model { preemptions: None, outcomes: &["stored before the pause", "stored after the pause"], twins }.check(|| {
        let runtime = Runtime::new(2);
        let (world, leader, mutator) = (&runtime.world, runtime.attached(), runtime.thread());
        let (a, target) = (world.old("a", 1), world.tracked("target", 0));
        world.space.untrack(world.region_of(target));
        runtime.stop(&leader).set_skips_stores(true);
        race([
            racer("mutator", || {
                runtime.attach(&mutator);
                runtime.poll(&mutator);
                mutator.barrier.write(field(a, 0), target.into());
                let is_tracked = world.space.is_tracked(world.region_of(target));
                outcome(if is_tracked { "stored after the pause" } else { "stored before the pause" });
                runtime.safepoint.detach(&mutator);
            }),
            racer("leader", || {
                let stopped = runtime.stop(&leader);
                world.space.track(world.region_of(target));
                stopped.set_skips_stores(false);
                // Stands for the walk that finds older references.
                world.space.remember(field(a, 0));
            }),
        ]);
        world.assert_edges_recorded(&[a]);
    });
}

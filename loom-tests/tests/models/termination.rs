//! Markers that share work, and agree that it is done.

use std::cell::Cell;

use g1gc_loom::model::outcome;
use g1gc_loom::object::{Object, Words};
use g1gc_loom::sync::{race, racer};
use g1gc_loom::world::{World, field};

use crate::support::{LOST_OBJECT, Model};

/// A root with two children, which is enough to share, and a grandchild that both refer to.
fn diamond(world: &World) -> [Object; 4] {
    let objects @ [a, b, c, d] = [world.old("a", 2), world.old("b", 1), world.old("c", 1), world.old("d", 0)];
    for (slot, target) in [(field(a, 0), b), (field(a, 1), c), (field(b, 0), d), (field(c, 0), d)] {
        world.link(slot, target);
    }
    world.root(a);
    world.start_marking();
    objects
}

fn assert_counted_once(world: &World, [a, ..]: [Object; 4]) {
    assert_eq!(
        world.space.marks.sizes.of(world.space.geometry.region_of(a.address())),
        Words(8),
        "live words were miscounted"
    );
}

#[test]
fn no_marker_finishes_while_another_holds_work() {
    let twins = &[
        ("done when queues are empty", LOST_OBJECT),
        ("relaxed finish", LOST_OBJECT),
        ("marks set by load and store", LOST_OBJECT),
    ];
    Model { preemptions: Some(3), outcomes: &["one marker worked", "both worked"], twins }.check(|| {
        let world = World::new(1);
        let (objects, has_worked) = (diamond(&world), [Cell::new(false), Cell::new(false)]);
        let mark = |lane: usize| {
            let mut marker = world.marker();
            marker.run(|| {
                has_worked[lane].set(true);
                false
            });
            marker.run_with_others(|| false);
            world.assert_marked(&objects);
        };
        race([racer("marker 1", || mark(0)), racer("marker 2", || mark(1))]);
        assert_counted_once(&world, objects);
        outcome(if has_worked.iter().all(Cell::get) { "both worked" } else { "one marker worked" });
    });
}

#[test]
fn a_marker_that_is_interrupted_leaves_its_work_to_others() {
    let twins = &[("interrupted marker drops its work", LOST_OBJECT)];
    Model { preemptions: Some(4), outcomes: &["looked done", "work was left"], twins }.check(|| {
        let world = World::new(1);
        let objects = diamond(&world);
        race([
            racer("assistant", || {
                let mut strides = 0..1;
                world.marker().run(|| strides.next().is_none());
            }),
            racer("worker", || {
                world.mark();
                let is_done = world.marking.pool.is_done();
                if is_done {
                    world.assert_marked(&objects);
                }
                outcome(if is_done { "looked done" } else { "work was left" });
            }),
        ]);
        world.mark();
        world.assert_nothing_lost();
        assert_counted_once(&world, objects);
    });
}

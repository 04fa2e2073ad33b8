//! New objects, as other threads first see them.

use std::cell::Cell;

use g1gc_loom::barrier::Mode;
use g1gc_loom::model::outcome;
use g1gc_loom::object::SlotValue;
use g1gc_loom::sync::{race, racer};
use g1gc_loom::world::{World, field, slots};

use crate::support::{GARBAGE, LOST_EDGE, LOST_OBJECT, Model};

#[test]
fn a_thread_that_sees_a_new_object_sees_its_header_and_fields() {
    let twins = &[("relaxed slot store", GARBAGE), ("relaxed slot load", GARBAGE)];
    Model { preemptions: None, outcomes: &["seen", "not seen"], twins }.check(|| {
        let world = World::new(2);
        let (a, barrier, number) = (world.old("a", 1), world.barrier(Mode::Marking), SlotValue::from_number(7));
        world.root(a);
        world.start_marking();
        race([
            racer("allocator", || {
                let new = world.young("new", 1);
                field(new, 0).store(number);
                barrier.write(field(a, 0), new.into());
            }),
            racer("reader", || {
                let new = world.target(field(a, 0));
                new.inspect(|&new| assert_eq!(slots(new).iter().map(|slot| slot.load()).collect::<Vec<_>>(), [number]));
                outcome(if new.is_some() { "seen" } else { "not seen" });
            }),
            racer("marker", || world.mark()),
        ]);
        world.assert_nothing_lost();
    });
}

#[test]
fn a_barrier_that_sees_a_new_object_sees_that_its_region_is_young() {
    let twins = &[("relaxed slot store", LOST_EDGE), ("relaxed slot load", LOST_EDGE)];
    Model { preemptions: None, outcomes: &["copied", "not seen"], twins }.check(|| {
        let world = World::new(2);
        let (a, barriers) = (world.old("a", 2), [Mode::Idle; 2].map(|mode| world.barrier(mode)));
        race([
            racer("allocator", || barriers[0].write(field(a, 0), world.young("new", 0).into())),
            racer("copier", || barriers[1].write(field(a, 1), field(a, 0).load())),
        ]);
        barriers.iter().for_each(|barrier| barrier.flush());
        world.assert_edges_recorded(&[a]);
        outcome(if world.target(field(a, 1)).is_some() { "copied" } else { "not seen" });
    });
}

#[test]
fn the_marker_keeps_what_moves_into_a_new_object_without_reading_it() {
    let twins = &[("no snapshot barrier", LOST_OBJECT)];
    Model { preemptions: None, outcomes: &["marked beside the program", "marked by remark"], twins }.check(|| {
        let world = World::new(2);
        let (a, b, barrier) = (world.old("a", 1), world.old("b", 0), world.barrier(Mode::Marking));
        world.link(field(a, 0), b);
        world.root(a);
        world.start_marking();
        let new = Cell::new(a);
        race([
            racer("allocator", || {
                new.set(world.young("new", 1));
                field(new.get(), 0).store(field(a, 0).load());
                barrier.write(field(a, 0), new.get().into());
            }),
            racer("marker", || world.mark()),
        ]);
        outcome(if world.space.marks.is_white(b) { "marked by remark" } else { "marked beside the program" });
        barrier.flush();
        world.mark();
        world.assert_nothing_lost();
        assert!(!world.space.marks.is_marked(new.get()), "a mark above the snapshot would never be cleared");
    });
}

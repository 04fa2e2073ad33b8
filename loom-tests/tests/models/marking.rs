//! The snapshot barrier against the marker, and the start and end of marking.

use g1gc_loom::barrier::{Barrier, Mode};
use g1gc_loom::model::outcome;
use g1gc_loom::object::{Object, Slot, SlotValue, Words};
use g1gc_loom::space::RegionKind;
use g1gc_loom::sync::{race, racer};
use g1gc_loom::threads::Thread;
use g1gc_loom::world::{ARRAY, World, field};

use crate::support::{DATA_RACE, LOST_OBJECT, Model, Runtime};

const WHO_MARKED: &[&str] = &["marked beside the program", "marked by remark"];

/// `a` is the root, and the only path to `c` is through `b`, which is scanned after `a`.
pub fn chain(world: &World) -> [Object; 3] {
    let [a, b, c] = [world.old("a", 2), world.old("b", 1), world.old("c", 0)];
    world.link(field(a, 1), b);
    world.link(field(b, 0), c);
    world.root(a);
    [a, b, c]
}

pub fn hide(barrier: &Barrier, [a, b, _]: [Object; 3]) {
    barrier.write(field(a, 0), field(b, 0).load());
    barrier.write(field(b, 0), SlotValue::NULL);
}

fn remark(world: &World, hidden: Object) {
    outcome(WHO_MARKED[usize::from(world.space.marks.is_white(hidden))]);
    world.mark();
    world.assert_nothing_lost();
}

fn move_into_a_scanned_object(fault: &'static str, delete: fn(&Barrier, Slot, SlotValue)) {
    Model { preemptions: None, outcomes: WHO_MARKED, twins: &[(fault, LOST_OBJECT)] }.check(|| {
        let world = World::new(1);
        let ([a, b, c], barrier) = (chain(&world), world.barrier(Mode::Marking));
        world.start_marking();
        race([
            racer("mutator", || {
                let value = field(b, 0).load();
                barrier.write(field(a, 0), value);
                delete(&barrier, field(b, 0), value);
            }),
            racer("marker", || world.mark()),
        ]);
        barrier.flush();
        remark(&world, c);
    });
}

#[test]
fn a_reference_moved_by_a_write_is_marked() {
    move_into_a_scanned_object("no snapshot barrier", |barrier, slot, _| barrier.write(slot, SlotValue::NULL));
}

#[test]
fn a_reference_moved_by_a_swap_is_marked() {
    move_into_a_scanned_object("no snapshot barrier on exchange", |barrier, slot, _| {
        _ = barrier.swap(slot, SlotValue::NULL)
    });
}

#[test]
fn a_reference_moved_by_a_compare_exchange_is_marked() {
    move_into_a_scanned_object("no snapshot barrier on exchange", |barrier, slot, old| {
        barrier.compare_exchange(slot, old, SlotValue::NULL).unwrap();
    });
}

#[test]
fn a_reference_moved_by_an_overlapping_copy_is_marked() {
    let twins = &[("no snapshot barrier on copy", LOST_OBJECT)];
    Model { preemptions: None, outcomes: WHO_MARKED, twins }.check(|| {
        let world = World::new(1);
        let (array, c) = (world.allocate(RegionKind::Old, "array", &ARRAY, 3), world.old("c", 0));
        let (mut from, barrier) = (array.tail_slots(&ARRAY), world.barrier(Mode::Marking));
        let to = from.clone().split_off_front(Words(2));
        from.split_off_front(Words(1));
        world.link(from.get(0), c);
        world.root(array);
        world.start_marking();
        race([racer("mutator", || barrier.copy(from, to)), racer("marker", || world.mark())]);
        barrier.flush();
        remark(&world, c);
    });
}

#[test]
fn two_mutators_that_overwrite_one_slot_lose_nothing() {
    let twins = &[("no snapshot barrier", LOST_OBJECT)];
    Model { preemptions: Some(3), outcomes: WHO_MARKED, twins }.check(|| {
        let world = World::new(1);
        let (objects @ [a, b, c], barriers) = (chain(&world), [Mode::Marking; 2].map(|mode| world.barrier(mode)));
        world.start_marking();
        race([
            racer("mutator 1", || hide(&barriers[0], objects)),
            racer("mutator 2", || barriers[1].write(field(b, 0), a.into())),
            racer("marker", || world.mark()),
        ]);
        barriers.iter().for_each(Barrier::flush);
        remark(&world, c);
    });
}

#[test]
fn a_card_that_cms_cleans_under_a_store_is_read_or_left_dirty() {
    let faults = [
        "no store barrier",
        "card that looks dirty is skipped",
        "card cleaned by load and store",
        "relaxed card cleaning",
    ];
    Model { preemptions: None, outcomes: WHO_MARKED, twins: &faults.map(|fault| (fault, LOST_OBJECT)) }.check(|| {
        let world = World::new(1);
        let (a, held, barrier) = (world.old("a", 1), world.old("held", 0), world.barrier(Mode::Updating));
        world.space.allocator().set_watching(true);
        world.root(a);
        world.start_marking();
        world.mark();
        let store = |value: Object| {
            barrier.write(field(a, 0), value.into());
            barrier.flush();
            world.refine_all();
        };
        let scan_cards = || {
            let mut marker = world.marker();
            marker.scan_modified(world.region_of(a));
            marker.run(|| false);
        };
        // The card starts dirty, and `held` is in a local variable that is gone by remark.
        store(a);
        race([racer("mutator", || store(held)), racer("precleaner", scan_cards)]);
        outcome(WHO_MARKED[usize::from(world.space.marks.is_white(held))]);
        scan_cards();
        world.assert_nothing_lost();
    });
}

/// A leader starts marking and marks, while another thread does `program`.
fn start_marking_beside(model: Model<'_>, is_attached: bool, program: fn(&Runtime, &Thread, [Object; 3])) {
    model.check(|| {
        let runtime = Runtime::new(1);
        let (world, objects) = (&runtime.world, chain(&runtime.world));
        let (leader, mutator) = (runtime.attached(), if is_attached { runtime.attached() } else { runtime.thread() });
        race([
            racer("mutator", || {
                program(&runtime, &mutator, objects);
                outcome(if mutator.barrier.is_marking() { "stored while marking" } else { "stored before marking" });
                runtime.safepoint.leave(&mutator);
            }),
            racer("leader", || {
                let stopped = runtime.stop(&leader);
                world.start_marking();
                stopped.set_mode(Mode::Marking);
                drop(stopped);
                world.mark();
            }),
        ]);
        let _stopped = runtime.stop(&leader);
        remark(world, objects[2]);
    });
}

const AROUND_THE_START: &[&str] = &["stored before marking", "stored while marking", WHO_MARKED[0], WHO_MARKED[1]];

#[test]
fn marking_never_starts_inside_a_barrier() {
    let twins = &[("pause does not wait", DATA_RACE), ("no snapshot barrier", LOST_OBJECT)];
    let model = Model { preemptions: None, outcomes: AROUND_THE_START, twins };
    start_marking_beside(model, true, |runtime, thread, objects| {
        runtime.poll(thread);
        hide(&thread.barrier, objects);
    });
}

#[test]
fn a_thread_that_attaches_as_marking_starts_gets_the_barrier() {
    let model =
        Model { preemptions: None, outcomes: AROUND_THE_START, twins: &[("attach ignores the mode", LOST_OBJECT)] };
    start_marking_beside(model, false, |runtime, thread, objects| {
        runtime.attach(thread);
        hide(&thread.barrier, objects);
    });
}

/// A leader marks and remarks, while a mutator with one entry in its log does `depart`.
fn end_marking_beside(fault: &'static str, depart: fn(&Runtime, &Thread)) {
    Model { preemptions: None, outcomes: WHO_MARKED, twins: &[(fault, LOST_OBJECT)] }.check(|| {
        let runtime = Runtime::new(1);
        let (world, objects, leader) = (&runtime.world, chain(&runtime.world), runtime.attached());
        world.start_marking();
        runtime.stop(&leader).set_mode(Mode::Marking);
        let mutator = runtime.attached();
        race([
            racer("mutator", || {
                hide(&mutator.barrier, objects);
                depart(&runtime, &mutator);
            }),
            racer("leader", || {
                world.mark();
                let stopped = runtime.stop(&leader);
                remark(world, objects[2]);
                stopped.set_mode(Mode::Clearing);
            }),
        ]);
    });
}

#[test]
fn remark_drains_the_part_full_log_of_a_polling_or_blocking_thread() {
    end_marking_beside("pause does not flush", |runtime, thread| {
        runtime.poll(thread);
        runtime.safepoint.leave(thread);
    });
}

#[test]
fn remark_drains_the_part_full_log_of_a_detaching_thread() {
    end_marking_beside("detach does not flush", |runtime, thread| runtime.safepoint.detach(thread));
}

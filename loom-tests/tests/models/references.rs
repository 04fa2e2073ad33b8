//! Weak references, finalization, ephemerons and queues beside the program.

use g1gc_loom::barrier::Mode;
use g1gc_loom::model::outcome;
use g1gc_loom::object::{Reference, SlotValue, Strength};
use g1gc_loom::space::RegionKind::Old;
use g1gc_loom::sync::{race, racer};
use g1gc_loom::world::{World, field, name};

use crate::support::{LOST_OBJECT, Model};

/// Clears, revives and traces, as the cycle does after remark.
fn settle(world: &World) {
    let mut marker = world.marker();
    while marker.run(|| false) && world.marking.discovered.settle_some(&mut marker) {}
}

#[test]
fn a_weak_reference_read_during_marking_keeps_its_referent() {
    let outcomes = &["marked beside the program", "marked by remark"];
    Model { preemptions: None, outcomes, twins: &[("weak read not logged", LOST_OBJECT)] }.check(|| {
        let world = World::new(1);
        let (a, b, barrier) = (world.old("a", 2), world.old("b", 0), world.barrier(Mode::Marking));
        let weak = world.reference(Old, "weak", Strength::Weak, b);
        world.link(field(a, 1), weak.object());
        world.root(a);
        world.start_marking();
        race([
            racer("mutator", || barrier.write(field(a, 0), barrier.read_weak(weak))),
            racer("marker", || world.mark()),
        ]);
        outcome(outcomes[usize::from(world.space.marks.is_white(b))]);
        barrier.flush();
        settle(&world);
        world.assert_nothing_lost();
        assert_eq!(world.target(weak.referent()), Some(b));
    });
}

#[test]
fn a_weak_read_during_clearing_returns_no_dead_or_revived_object() {
    const DEAD: &str = "read a dead object";
    let twins = &[("weak read ignores marks", DEAD), ("weak read not repeated", DEAD), ("relaxed mark", DEAD)];
    Model { preemptions: None, outcomes: &["read before the revival", "read after the revival"], twins }.check(|| {
        let world = World::new(1);
        let (live, dead, barrier) = (world.old("live", 0), world.old("dead", 0), world.barrier(Mode::Clearing));
        let references @ [to_live, to_dead, record] =
            [("to_live", Strength::Weak, live), ("to_dead", Strength::Weak, dead), ("record", Strength::Final, dead)]
                .map(|(name, strength, referent)| world.reference(Old, name, strength, referent));
        references.iter().map(|it| it.object()).chain([live]).for_each(|object| _ = world.root(object));
        world.start_marking();
        world.mark();
        race([
            racer("mutator", || {
                assert_eq!(barrier.read_weak(to_dead), SlotValue::NULL, "{DEAD}");
                assert_eq!(barrier.read_weak(to_live), live.into());
                let is_revived = world.space.marks.is_marked(dead);
                outcome(if is_revived { "read after the revival" } else { "read before the revival" });
            }),
            racer("settler", || settle(&world)),
        ]);
        assert_eq!((world.target(to_dead.referent()), world.target(record.value())), (None, Some(dead)));
        world.assert_nothing_lost();
    });
}

#[test]
fn an_ephemeron_scanned_as_another_marker_reaches_its_key_keeps_its_value() {
    let twins = &[("key not checked under the lock", LOST_OBJECT), ("waiters not traced", LOST_OBJECT)];
    Model { preemptions: Some(5), outcomes: &["it waited", "the key came first"], twins }.check(|| {
        let world = World::new(1);
        let (key, value) = (world.old("key", 0), world.old("value", 0));
        let ephemeron = world.ephemeron(Old, "ephemeron", key, value).object();
        world.start_marking();
        let mark_from = |root| {
            let mut marker = world.marker();
            marker.shade(root);
            marker.run(|| false);
        };
        race([racer("marker 1", || mark_from(ephemeron.into())), racer("marker 2", || mark_from(key.into()))]);
        world.assert_marked(&[ephemeron, key, value]);
        let was_discovered = world.marking.discovered.settle_some(&mut world.marker());
        outcome(if was_discovered { "it waited" } else { "the key came first" });
    });
}

#[test]
fn each_queued_reference_goes_to_one_taker() {
    let twins = &[("queue joined without compare-exchange", "each once")];
    Model { preemptions: None, outcomes: &["took first", "took second"], twins }.check(|| {
        let world = World::new(1);
        let (queue, [settler, taker]) = (world.old("queue", 1), [Mode::Clearing; 2].map(|mode| world.barrier(mode)));
        let [first, second] = ["first", "second"].map(|name| world.reference(Old, name, Strength::Weak, queue));
        // SAFETY: the queue's one field holds null.
        let (head, mut taken) = (unsafe { Reference::head_of(queue) }, Vec::new());
        settler.enqueue(head, first);
        race([
            racer("settler", || settler.enqueue(head, second)),
            racer("taker", || taken.extend(taker.dequeue(head))),
        ]);
        outcome(format!("took {}", name(taken[0].object())));
        taken.extend(std::iter::from_fn(|| taker.dequeue(head)));
        assert!(taken == [first, second] || taken == [second, first], "the references were not taken each once");
    });
}

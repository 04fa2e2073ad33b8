//! Two lanes that evacuate, and commit or undo.

use g1gc_loom::config::Bytes;
use g1gc_loom::model::outcome;
use g1gc_loom::object::{Header, Object, SlotValue, Strength};
use g1gc_loom::phase::evacuate::{Evacuation, Lane, Settings};
use g1gc_loom::space::{Attributes, RegionKind};
use g1gc_loom::sync::{Gang, Mutex};
use g1gc_loom::telemetry::Outcome;
use g1gc_loom::world::{World, field, slots};

use crate::support::{LOST_EDGE, LOST_OBJECT, Model};

/// Traces the young generation on two lanes. The roots are one task, and each region with dirty cards is another.
fn evacuate(world: &World, injected_failure: Option<usize>, finish: impl FnOnce(Evacuation<'_>)) {
    let lanes: [Mutex<Lane>; 2] = Default::default();
    let settings = Settings {
        lanes: 2,
        tenuring_threshold: 15,
        survivor_capacity: Bytes::mib(1),
        deadline: None,
        injected_failure,
    };
    let (young, discovered) = (world.space.allocator().take_young(), &world.marking.discovered);
    // SAFETY: no mutator runs, and `World::link` refines its log.
    let evacuation =
        unsafe { Evacuation::begin(&world.space, discovered, &lanes, settings, young, &[], &world.roots()) };
    evacuation.trace(&Gang);
    evacuation.settle_references();
    finish(evacuation);
}

#[test]
fn two_lanes_that_reach_one_object_keep_one_copy() {
    let twins = &[("forwarding without compare-exchange", "two copies"), ("relaxed forwarding load", LOST_EDGE)];
    Model { preemptions: Some(4), outcomes: &["1 made a copy", "2 made a copy"], twins }.check(|| {
        let world = World::new(4);
        let (a, y, number) = (world.old("a", 1), world.young("y", 1), SlotValue::from_number(7));
        field(y, 0).store(number);
        world.link(field(a, 0), y);
        let root = world.root(y);
        evacuate(&world, None, |evacuation| _ = evacuation.commit(&world.logs, &[]));
        assert_eq!(root.load(), field(a, 0).load(), "two copies were kept");
        assert_eq!(field(world.target(root).unwrap(), 0).load(), number);
        world.assert_edges_recorded(&[a]);
        // In so small a heap, each lane's buffer is a whole region.
        outcome(format!("{} made a copy", world.space.usage().survivor));
    });
}

fn contents(objects: &[Object]) -> Vec<(Header, Vec<SlotValue>)> {
    assert!(objects.iter().all(|object| object.forwardee().is_none()), "an object is still forwarded");
    // An undo may leave a young object one pause older, which nothing reads once its region is promoted.
    objects
        .iter()
        .map(|&object| (object.header().with_age(0), slots(object).iter().map(|slot| slot.load()).collect()))
        .collect()
}

/// One lane starts at `x` and the other at `y`, which `x` reaches through `z`. The one free region goes to the first
/// to copy, and the other appends to the old region if that has room.
fn abandon(model: Model<'_>, has_old_room: bool, injected_failure: Option<usize>) {
    model.check(|| {
        let world = World::new(3);
        let objects @ [a, x, z, y] = [world.old("a", 1), world.young("x", 3), world.young("z", 3), world.young("y", 0)];
        world.link(field(x, 0), z);
        world.link(field(z, 0), y);
        world.link(field(a, 0), y);
        if !has_old_room {
            world.space.allocator().set_open_old_region(None);
        }
        let top = world.space.region_at(a.address()).top();
        let (root, before) = (world.root(x), contents(&objects));
        evacuate(&world, injected_failure, |evacuation| {
            if evacuation.outcome() == Outcome::Completed {
                evacuation.commit(&world.logs, &[]);
                let z = world.target(field(world.target(root).unwrap(), 0)).unwrap();
                assert_eq!(field(z, 0).load(), field(a, 0).load());
                return outcome("committed");
            }
            outcome(format!("undone with {} forwarded", objects.iter().filter_map(|it| it.forwardee()).count()));
            assert_eq!(evacuation.undo().1, [world.region_of(x)]);
            assert_eq!((root.load(), contents(&objects)), (x.into(), before), "a word was not restored");
            assert_eq!((world.space.usage().free, world.space.region_at(a.address()).top()), (1, top));
            assert!(!world.space.attributes_at(x.address()).has(Attributes::COLLECTED));
        });
    });
}

#[test]
fn an_evacuation_abandoned_while_another_lane_copies_is_undone() {
    let twins = &[
        ("forwarding not logged for undo", "still forwarded"),
        ("only one lane undone", "still forwarded"),
        ("slots not restored", "not restored"),
    ];
    let outcomes = &["undone with 1 forwarded", "undone with 2 forwarded"];
    abandon(Model { preemptions: Some(4), outcomes, twins }, true, Some(0));
}

#[test]
fn an_evacuation_in_which_one_lane_finds_no_room_is_undone() {
    let outcomes = &["committed", "undone with 1 forwarded", "undone with 3 forwarded"];
    abandon(
        Model { preemptions: Some(4), outcomes, twins: &[("only one lane undone", "still forwarded")] },
        false,
        None,
    );
}

#[test]
fn an_ephemeron_copied_as_another_lane_copies_its_key_keeps_its_value() {
    let twins = &[("key not checked under the lock", LOST_OBJECT), ("waiters not traced", LOST_OBJECT)];
    Model { preemptions: Some(4), outcomes: &["1 made a copy", "2 made a copy"], twins }.check(|| {
        let world = World::new(5);
        let (a, key, value) = (world.old("a", 1), world.young("key", 0), world.young("value", 0));
        let ephemeron = world.ephemeron(RegionKind::Eden, "ephemeron", key, value);
        // Settling would find `value` anyway, but would first clear a weak reference to it.
        let weak = world.reference(RegionKind::Eden, "weak", Strength::Weak, value);
        world.link(field(a, 0), key);
        let roots = [ephemeron, weak].map(|reference| world.root(reference.object()));
        evacuate(&world, None, |evacuation| _ = evacuation.commit(&world.logs, &[]));
        let [ephemeron, weak] = roots.map(|root| world.target(root).unwrap());
        assert_eq!(field(ephemeron, 0).load(), field(a, 0).load());
        let value = world.target(field(ephemeron, 1));
        assert!(
            value.is_some() && value == world.target(field(weak, 0)),
            "{LOST_OBJECT}: the value was taken for dead"
        );
        assert_eq!(world.space.region_at(value.unwrap().address()).kind(), RegionKind::Survivor);
        outcome(format!("{} made a copy", world.space.usage().survivor));
    });
}

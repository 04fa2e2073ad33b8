//! The runtime's bits of a header. A cell stands for the data that they guard: loom fails any unordered use of it.

use g1gc_loom::model::outcome;
use g1gc_loom::sync::{Cell, race, racer};
use g1gc_loom::world::World;

use crate::support::{DATA_RACE, Model};

#[test]
fn the_runtime_bits_are_a_lock_while_another_thread_takes_the_hash() {
    let twins =
        &[("runtime bits changed without acquiring", DATA_RACE), ("runtime bits changed without releasing", DATA_RACE)];
    Model { preemptions: Some(3), outcomes: &["1 held it", "2 held it"], twins }.check(|| {
        let (world, holders) = (World::new(1), Cell::new(0));
        let object = world.old("a", 0);
        let try_lock = || {
            if object.compare_exchange_runtime_bits(0, 1).is_ok() {
                holders.set(holders.get() + 1);
                object.update_runtime_bits(|_| 0);
            }
        };
        race([
            racer("first", try_lock),
            racer("second", try_lock),
            racer("hasher", || _ = world.space.identity_hash(object)),
        ]);
        assert_eq!(object.runtime_bits(), 0);
        outcome(format!("{} held it", holders.get()));
    });
}

#[test]
fn a_thread_that_reads_the_runtime_bits_sees_what_came_before_their_change() {
    let twins =
        &[("runtime bits read without acquiring", DATA_RACE), ("runtime bits changed without releasing", DATA_RACE)];
    Model { preemptions: None, outcomes: &["frozen", "not yet"], twins }.check(|| {
        let (world, data) = (World::new(1), Cell::new(0));
        let object = world.old("a", 0);
        race([
            racer("freezer", || {
                data.set(7);
                object.update_runtime_bits(|_| 1);
            }),
            racer("reader", || {
                let is_frozen = object.runtime_bits() == 1;
                assert!(!is_frozen || data.get() == 7);
                outcome(if is_frozen { "frozen" } else { "not yet" });
            }),
        ]);
    });
}

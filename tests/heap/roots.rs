//! Local and global roots.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use g1gc::config::MarkingPhase;
use g1gc::policy::{PausePredictor, Work};
use g1gc::{Collection, Mutator, Stack, Tagged};

use crate::support::*;

#[test]
fn a_root_keeps_its_object_until_it_is_dropped_or_changed() {
    for collection in COLLECTIONS {
        with_heap("", |_, m| {
            let objects = [0, 1, 2, 3, 4, 5].map(|value| node(m, value, None));
            let watches = objects.map(|object| m.root(m.weak(object).unwrap()));
            let [_local, dropped_local, changed_local] = [0, 1, 2].map(|index| m.root(objects[index]));
            let [_global, dropped_global, changed_global] = [3, 4, 5].map(|index| m.global(objects[index]).unwrap());
            drop((dropped_local, dropped_global));
            changed_local.set(m, objects[0]);
            changed_global.set(m, objects[3]);
            m.collect(collection);
            assert!(watches.iter().filter_map(|watch| watch.get(m).get(m)).map(value_of).eq([0, 3]), "{collection:?}");
        });
    }
}

#[test]
fn any_number_of_local_roots_can_be_dropped_in_any_order() {
    with_heap("", |_, m| {
        let mut roots: Vec<_> = (0..10_000).map(|value| (value, rooted(m, value))).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut roots);
        roots.truncate(5_000);
        roots.extend((10_000..12_000).map(|value| (value, rooted(m, value))));
        collect_every_way(m);
        assert!(roots.iter().all(|(value, root)| value_of(root.get(m)) == *value));
        assert_eq!(m.census()[0].count, 7_000);
    });
}

#[test]
fn an_object_passed_from_a_global_to_a_local_root_during_marking_is_kept() {
    with_heap("", |heap, m| {
        let global = m.global(node(m, 7, None)).unwrap();
        heap.mark_until(m, MarkingPhase::AfterStart);
        let local = m.root(global.get(m));
        drop(global);
        m.collect(Collection::Young);
        heap.finish_marking(m);
        assert_eq!(value_of(local.get(m)), 7);
    });
}

struct LastWork(Arc<Mutex<Work>>);

impl PausePredictor for LastWork {
    fn predict(&self, _: &Work) -> Duration {
        Duration::ZERO
    }

    fn record(&mut self, work: &Work, _: Duration) {
        *self.0.lock().unwrap() = *work;
    }
}

/// The slots that a young pause reads while what `make` returns is unchanged.
fn slots_scanned_with<T>(make: impl FnOnce(&mut Mutator) -> T) -> usize {
    let work = Arc::<Mutex<Work>>::default();
    with_built(steady("-Xmx64m").pause_predictor(LastWork(work.clone())), |_, m| {
        let _roots = make(m);
        m.collect(Collection::Full);
        m.collect(Collection::Young);
        work.lock().unwrap().slots
    })
}

#[test]
fn a_million_unchanged_global_roots_add_next_to_nothing_to_a_young_pause() {
    let one = |m: &mut Mutator| m.retry(|m| m.global(m.alloc(0u64)?)).unwrap();
    let scanned = slots_scanned_with(|m| (0..1_000_000).map(|_| one(m)).collect::<Vec<_>>());
    assert!((1..2_500).contains(&scanned), "{scanned}");
}

#[test]
fn ten_thousand_parked_stacks_add_next_to_nothing_to_a_young_pause() {
    let one = |m: &mut Mutator| {
        m.poll().unwrap();
        let mut stack = Stack::<Tagged>::new(m);
        (0..20u64).for_each(|value| stack.push(m, m.alloc(value).unwrap().into()));
        stack.park(m).unwrap()
    };
    let scanned = slots_scanned_with(|m| (0..10_000).map(|_| one(m)).collect::<Vec<_>>());
    assert!((1..100).contains(&scanned), "{scanned}");
}

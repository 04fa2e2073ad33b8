//! Ephemerons.

use g1gc::{Always, Collection, Ephemeron, Ref};

use crate::support::*;

#[test]
fn a_value_lives_as_long_as_its_key_even_if_it_refers_to_it() {
    for collection in COLLECTIONS {
        with_heap("", |_, m| {
            let live = rooted(m, 1);
            let entry = |key| m.root(m.ephemeron(key, node(m, 7, Some(key))).unwrap());
            let [kept, twin, lost] = [live.get(m), live.get(m), node(m, 2, None)].map(entry);
            m.collect(collection);
            for entry in [&kept, &twin] {
                let (key, value) = entry.get(m).get(m).unwrap();
                assert_eq!((key, value.next.get(m), value_of(value)), (live.get(m), Some(key), 7));
            }
            assert!(lost.get(m).get(m).is_none() && !lost.get(m).set(m, live.get(m)));
            drop(live);
            m.collect(Collection::Concurrent);
            assert!(kept.get(m).get(m).is_none() && twin.get(m).get(m).is_none());
        });
    }
}

#[test]
fn a_value_replaced_in_any_phase_is_kept_and_so_is_the_one_that_was_read() {
    for phase in PHASES {
        with_heap("", |heap, m| {
            let key = rooted(m, 0);
            let entry = m.root(m.ephemeron(key.get(m), node(m, 1, None)).unwrap());
            heap.mark_until(m, phase);
            let first = m.root(entry.get(m).get(m).unwrap().1);
            assert!(entry.get(m).set(m, node(m, 2, None)));
            m.collect(Collection::Young);
            heap.finish_marking(m);
            collect_every_way(m);
            assert_eq!([first.get(m), entry.get(m).get(m).unwrap().1].map(value_of), [1, 2]);
        });
    }
}

#[test]
fn reading_a_dying_key_before_remark_saves_its_value() {
    for (index, phase) in PHASES.into_iter().enumerate() {
        with_heap("", |heap, m| {
            let key = rooted(m, 0);
            let entry = m.root(m.ephemeron(key.get(m), node(m, 1, None)).unwrap());
            m.collect(Collection::Full);
            drop(key);
            heap.mark_until(m, phase);
            let _key = m.root(entry.get(m).get(m).map(|(key, _)| key));
            heap.finish_marking(m);
            assert_eq!(entry.get(m).get(m).map(|(_, value)| value_of(value)), (index < 2).then_some(1), "{phase:?}");
        });
    }
}

#[test]
fn a_young_value_under_a_humongous_key_is_kept() {
    with_heap("", |_, m| {
        let key = m.new_array::<u8>(50_000).unwrap();
        let (entry, holder) = (m.root(m.ephemeron(key.get(m), node(m, 1, None)).unwrap()), m.new_array(1).unwrap());
        Ref::<[u8]>::set(&holder.get(m)[0], m, Some(key.get(m)));
        drop(key);
        collect_every_way(m);
        assert_eq!(value_of(entry.get(m).get(m).unwrap().1), 1);
    });
}

/// Rescanning until nothing changes would take 10^11 steps here, and so would never be seen to pass.
#[test]
fn a_shuffled_chain_of_a_million_lives_and_dies_with_its_first_key() {
    const LENGTH: usize = 1_000_000;
    with_built(steady("-Xmx400m -Xmn120m -XX:-PoisonFreedRegions"), |_, m| {
        let entries = m.new_array::<Ref<Ephemeron<usize, Always<usize>>>>(LENGTH).unwrap();
        let first = m.root(m.alloc(0usize).unwrap());
        let last = m.root(first.get(m));
        for link in 1..=LENGTH {
            m.poll().unwrap();
            let next = m.alloc(link).unwrap();
            entries.get(m)[link * 7_919 % LENGTH].set(m, Some(m.ephemeron(last.get(m), next).unwrap()));
            last.set(m, next);
        }
        drop(last);
        let links = |m: &g1gc::Mutator| {
            let pairs = entries.get(m).view().iter().filter_map(|slot| slot.get(m).unwrap().get(m));
            pairs.filter(|(key, value)| **key + 1 == **value).count()
        };
        for collection in COLLECTIONS {
            m.collect(collection);
            assert_eq!(links(m), LENGTH, "{collection:?}");
        }
        drop(first);
        m.collect(Collection::Concurrent);
        assert_eq!(links(m), 0);
    });
}

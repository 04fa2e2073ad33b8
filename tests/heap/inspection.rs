//! The census, and paths from roots.

use g1gc::{Any, CensusEntry, Collection, Mutator, PathStep, Ref};

use crate::support::*;

fn path_names(path: Option<Vec<PathStep>>) -> Option<Vec<(String, Option<usize>)>> {
    path.map(|steps| steps.into_iter().map(|step| (step.name, step.word)).collect())
}

#[test]
fn a_census_counts_reachable_objects_by_type_largest_first_and_moves_nothing() {
    with_heap("", |heap, m| {
        let (kept, _text) = (list(m, NODE * 10), m.new_str("nine byte").unwrap());
        churn(m, NODE * 100);
        let entry = |name: &str, count, size| CensusEntry { name: name.to_owned(), count, size };
        let expected = [entry(std::any::type_name::<Node>(), 10, NODE * 10), entry("str", 1, g1gc::Bytes(32))];
        assert_eq!((m.census(), heap.pauses().len()), (expected.to_vec(), 0));
        for phase in PHASES {
            heap.mark_until(m, phase);
            assert_eq!(m.census(), expected);
            heap.finish_marking(m);
        }
        assert_eq!(size_of_list(m, &kept), NODE * 10);
    });
}

#[test]
fn a_census_counts_what_soft_references_and_live_keys_hold_and_not_what_weak_ones_do() {
    with_heap("", |_, m| {
        let key = m.root(m.alloc(0u8).unwrap());
        let _weak = m.root(m.weak(node(m, 0, None)).unwrap());
        let _soft = m.root(m.soft(node(m, 0, None)).unwrap());
        let _entries = [key.get(m), m.alloc(0).unwrap()].map(|key| m.root(m.ephemeron(key, node(m, 0, None)).unwrap()));
        let nodes = m.census().into_iter().find(|entry| entry.name == std::any::type_name::<Node>());
        assert_eq!(nodes.unwrap().count, 2);
    });
}

#[test]
fn the_path_to_a_leak_is_the_shortest_and_names_each_word() {
    with_heap("", |_, m| {
        let holder = m.new_array::<Ref<Any>>(4).unwrap();
        let leak = m.alloc_str("leak").unwrap().erase();
        let boxed = |inner| m.alloc_array::<Ref<Any>>(1, |_| Some(inner)).unwrap().erase();
        holder.get(m)[0].set(m, Some(boxed(boxed(leak))));
        holder.get(m)[3].set(m, Some(boxed(leak)));
        let leak = m.root(leak);
        m.collect(Collection::Young);
        let array = std::any::type_name::<[Ref<Any>]>().to_owned();
        let expected = vec![(array.clone(), Some(5)), (array, Some(2)), ("str".to_owned(), None)];
        assert_eq!(path_names(m.path_to(leak)), Some(expected));
    });
}

#[test]
fn there_is_no_path_to_an_object_that_only_the_asker_or_a_weak_reference_holds() {
    with_heap("", |_, m| {
        let steps = |m: &mut Mutator, root| m.path_to(root).map(|path| path.len());
        let object = rooted(m, 0);
        let (again, _weak) = (m.root(object.get(m)), m.root(m.weak(object.get(m)).unwrap()));
        assert_eq!((steps(m, again), steps(m, object)), (Some(1), None));
        let _crowd: Vec<_> = (0..5_000).map(|value| m.root(g1gc::TaggedValue::from(value))).collect();
        let beyond_the_local_roots = rooted(m, 1);
        assert_eq!(steps(m, beyond_the_local_roots), None);
    });
}

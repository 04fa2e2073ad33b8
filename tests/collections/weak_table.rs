use g1gc::collections::{Vector, WeakTable};
use g1gc::config::MarkingPhase;
use g1gc::{Always, Collection, Heap, Tagged, TaggedValue};

use crate::{RESTLESS, with_heap};

#[test]
fn entries_go_with_their_keys_even_if_values_refer_to_them() {
    for collection in [Collection::Concurrent, Collection::Full] {
        with_heap(RESTLESS, |mutator| {
            let table = mutator.root(WeakTable::<i32, Always<i32>>::new(mutator)?);
            let kept = mutator.root(Vector::<Always<i32>>::new(mutator)?);
            for number in 0..6000 {
                mutator.poll()?;
                let key = mutator.alloc(number)?;
                table.get(mutator).insert(mutator, key, key)?;
                if number % 3 == 0 {
                    kept.get(mutator).push(mutator, key)?;
                }
            }
            mutator.collect(collection);
            assert_eq!(table.get(mutator).iter(mutator).count(), 2000);
            WeakTable::purge(&table, mutator);
            let table = table.get(mutator);
            assert_eq!(table.len(), 2000);
            assert!(kept.get(mutator).iter(mutator).all(|key| table.remove(mutator, key) == Some(key)));
            assert!(table.is_empty());
            Ok(())
        });
    }
}

#[test]
fn a_live_key_keeps_a_chain_of_values_alive() {
    with_heap(RESTLESS, |mutator| {
        let table = mutator.root(WeakTable::<i32, Always<i32>>::new(mutator)?);
        let first = mutator.root(mutator.alloc(0)?);
        let last = mutator.root(first.get(mutator));
        for number in 1..=5000 {
            mutator.poll()?;
            let (table, next) = (table.get(mutator), mutator.alloc(number)?);
            assert_eq!(table.insert(mutator, last.get(mutator), first.get(mutator))?, None);
            assert_eq!(table.insert(mutator, last.get(mutator), next)?, Some(first.get(mutator)));
            last.set(mutator, next);
        }
        drop(last);
        mutator.collect(Collection::Concurrent);
        let chain = std::iter::successors(Some(first.get(mutator)), |&key| table.get(mutator).get(mutator, key));
        assert!(chain.map(|key| *key).eq(0..=5000));
        Ok(())
    });
}

#[test]
fn insertions_alone_keep_a_table_of_dying_keys_small() {
    with_heap(&["-Xmx16m"], |mutator| {
        let table = mutator.root(WeakTable::<i32, Tagged>::new(mutator)?);
        for number in 0..1_000_000 {
            mutator.poll()?;
            table.get(mutator).insert(mutator, mutator.alloc(number)?, TaggedValue::from(number))?;
        }
        assert!(table.get(mutator).len() < 250_000);
        Ok(())
    });
}

#[test]
fn sweeping_during_marking_keeps_no_key_alive() {
    let heap = Heap::with_flags(["-Xmx16m"]).unwrap();
    heap.attach(|mutator| {
        let table = mutator.root(WeakTable::<i32, Tagged>::new(mutator).unwrap());
        let key = mutator.root(mutator.alloc(1).unwrap());
        table.get(mutator).insert(mutator, key.get(mutator), TaggedValue::NULL).unwrap();
        mutator.collect(Collection::Full);
        drop(key);
        heap.hold_marking(Some(MarkingPhase::AfterStart));
        mutator.collect(Collection::Concurrent);
        WeakTable::purge(&table, mutator);
        assert_eq!(table.get(mutator).len(), 1);
        heap.hold_marking(None);
        mutator.advance_marking();
        assert_eq!(table.get(mutator).iter(mutator).count(), 0);
    });
}

use g1gc::collections::{Equivalence, HashMap, Vector};
use g1gc::{Always, Collection, Error, Gc, Mutator, Tagged};

use crate::{RESTLESS, with_heap};

/// Compares boxed numbers by value, and gives them only so many hashes.
#[derive(Clone, Copy)]
struct Modulo(u64);

impl Equivalence<Always<u64>> for Modulo {
    fn hash(&self, _: &Mutator, key: Gc<'_, u64>) -> u64 {
        *key % self.0
    }

    fn equal<'m>(&self, _: &'m Mutator, left: Gc<'m, u64>, right: Gc<'m, u64>) -> bool {
        *left == *right
    }
}

#[test]
fn behaves_like_a_std_map_with_good_and_bad_hashes() {
    for (hashes, keys) in [(u64::MAX, 20_000), (50, 2000), (1, 100)] {
        with_heap(RESTLESS, |mutator| {
            let root = mutator.root(HashMap::<_, Always<u64>, _>::with_equivalence(mutator, Modulo(hashes))?);
            let (mut model, mut random) = (std::collections::HashMap::new(), fastrand::Rng::with_seed(hashes));
            for step in 0..60_000 {
                mutator.poll()?;
                let (map, key) = (root.get(mutator), mutator.alloc(random.u64(..keys))?);
                if step == 10_000 {
                    map.clear(mutator);
                    model.clear();
                }
                let (found, expected) = match random.u8(..4) {
                    0 => (map.get(mutator, key), model.get(&*key).copied()),
                    1 => (map.remove(mutator, key), model.remove(&*key)),
                    _ => (map.insert(mutator, key, mutator.alloc(step)?)?, model.insert(*key, step)),
                };
                assert_eq!((found.map(|value| *value), map.len()), (expected, model.len()));
            }
            assert_eq!(model, root.get(mutator).iter(mutator).map(|(key, value)| (*key, *value)).collect());
            Ok(())
        });
    }
}

#[test]
fn finds_keys_by_identity_after_they_move() {
    with_heap(RESTLESS, |mutator| {
        let keys = mutator.root(Vector::<Always<u8>>::new(mutator)?);
        let map = mutator.root(HashMap::<Tagged, Tagged>::new(mutator)?);
        for number in 0..5000 {
            mutator.poll()?;
            let key = mutator.alloc(7u8)?;
            keys.get(mutator).push(mutator, key)?;
            assert_eq!(map.get(mutator).insert(mutator, key.into(), number.into())?, None);
        }
        mutator.collect(Collection::Full);
        for (key, number) in keys.get(mutator).iter(mutator).zip(0..) {
            assert_eq!(map.get(mutator).get(mutator, key.into()), Some(number.into()));
        }
        assert!(!map.get(mutator).contains_key(mutator, mutator.alloc(7u8)?.into()));
        Ok(())
    });
}

#[test]
fn compares_text_keys_by_content_and_keeps_the_order_of_insertion() {
    with_heap(&[], |mutator| {
        let map = HashMap::<_, Tagged, _>::with_text_keys(mutator)?;
        for (name, number) in ["b", "", "a", "b"].into_iter().zip(0..) {
            map.insert(mutator, mutator.alloc_str(name)?, number.into())?;
        }
        assert_eq!((map.get_str(mutator, "b"), map.get_str(mutator, "c")), (Some(3.into()), None));
        assert!(map.iter(mutator).map(|(key, _)| key.view()).eq(["b", "", "a"]));
        Ok(())
    });
}

#[test]
fn fills_most_of_the_heap_and_loses_nothing_when_it_is_full() {
    with_heap(&["-Xmx32m"], |mutator| {
        let (root, mut count) = (mutator.root(HashMap::<Tagged, Tagged>::new(mutator)?), 0);
        let error = loop {
            match mutator.retry(|mutator| root.get(mutator).insert(mutator, count.into(), (-count).into()).map(drop)) {
                Ok(()) => count += 1,
                Err(error) => break error,
            }
        };
        assert_eq!(error, Error::OutOfMemory);
        assert!(count > 600_000, "only {count} entries fitted");
        let map = root.get(mutator);
        assert_eq!((map.len(), map.get(mutator, count.into())), (count as usize, None));
        assert!((0..count).all(|key| map.remove(mutator, key.into()) == Some((-key).into())));
        mutator.poll()
    });
}

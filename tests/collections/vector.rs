use g1gc::collections::Vector;
use g1gc::{Always, Error, Maybe, NanBoxed, Tagged};

use crate::{RESTLESS, live_bytes, with_heap};

#[test]
fn behaves_like_a_vec_while_objects_move() {
    with_heap(RESTLESS, |mutator| {
        let (root, mut model) = (mutator.root(Vector::<Always<u64>>::new(mutator)?), Vec::new());
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..60_000 {
            mutator.poll()?;
            let (vector, index) = (root.get(mutator), random.usize(..model.len() + 2));
            match random.u32(..10_000) {
                0 => {
                    vector.truncate(mutator, index);
                    model.truncate(index);
                }
                1..1500 => assert_eq!(vector.pop(mutator).map(|value| *value), model.pop()),
                1500..2000 => {
                    let expected = (index < model.len()).then(|| model.swap_remove(index));
                    assert_eq!(vector.swap_remove(mutator, index).map(|value| *value), expected);
                }
                2000..4000 => {
                    let is_in_range = model.get_mut(index).map(|value| *value = step).is_some();
                    assert_eq!(vector.set(mutator, index, mutator.alloc(step)?), is_in_range);
                }
                _ => {
                    vector.push(mutator, mutator.alloc(step)?)?;
                    model.push(step);
                }
            }
            assert_eq!(vector.get(mutator, index).as_deref(), model.get(index));
            assert_eq!(vector.last(mutator).as_deref(), model.last());
        }
        assert!(root.get(mutator).iter(mutator).map(|value| *value).eq(model));
        Ok(())
    });
}

#[test]
fn holds_nulls_and_immediates() {
    with_heap(&[], |mutator| {
        let (options, doubles) = (Vector::<Maybe<str>>::new(mutator)?, Vector::<NanBoxed>::new(mutator)?);
        options.push(mutator, None)?;
        doubles.push(mutator, 1.5.into())?;
        assert_eq!((options.get(mutator, 0), options.get(mutator, 1)), (Some(None), None));
        assert_eq!(doubles.pop(mutator), Some(1.5.into()));
        assert!(doubles.is_empty());
        Ok(())
    });
}

#[test]
fn fills_most_of_the_heap_and_loses_nothing_when_it_is_full() {
    with_heap(&["-Xmx16m"], |mutator| {
        let (root, mut count) = (mutator.root(Vector::<Tagged>::new(mutator)?), 0);
        let error = loop {
            // No poll: it is the growth itself that fails.
            match mutator.retry(|mutator| root.get(mutator).push(mutator, count.into())) {
                Ok(()) => count += 1,
                Err(error) => break error,
            }
        };
        assert_eq!(error, Error::OutOfMemory);
        assert!(count > 1_250_000, "only {count} values fitted");
        assert!(root.get(mutator).iter(mutator).eq((0..count).map(Into::into)));
        root.get(mutator).clear(mutator);
        mutator.poll()
    });
}

#[test]
fn lets_go_of_removed_values_and_their_pages() {
    with_heap(&["-Xmx64m"], |mutator| {
        let root = mutator.root(Vector::<Always<u64>>::new(mutator)?);
        for value in 0..600_000 {
            mutator.poll()?;
            root.get(mutator).push(mutator, mutator.alloc(value)?)?;
        }
        root.get(mutator).truncate(mutator, 5000);
        (10..5000).for_each(|_| _ = root.get(mutator).pop(mutator));
        assert_eq!(mutator.census().iter().find(|entry| entry.name == "u64").unwrap().count, 10);
        assert!(live_bytes(mutator) < 16 << 10);
        Ok(())
    });
}

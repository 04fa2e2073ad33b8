//! The vector and the map, which only the safe interface has.

use divan::Bencher;
use divan::counter::ItemsCount;
use g1gc::collections::{HashMap, Vector};
use g1gc::{Error, Gc, Mutator, Tagged, TaggedValue};

use crate::fixture::warm_heap;

const SIZES: [usize; 2] = [10_000, 100_000];

fn numbers<'m>(count: usize) -> impl Iterator<Item = TaggedValue<'m>> {
    (0..count as i64).map(TaggedValue::wrapping_int)
}

fn new_vector(m: &Mutator, count: usize) -> Result<Gc<'_, Vector<Tagged>>, Error> {
    let vector = Vector::new(m)?;
    numbers(count).try_for_each(|number| vector.push(m, number)).map(|()| vector)
}

fn new_map(m: &Mutator, count: usize) -> Result<Gc<'_, HashMap<Tagged, Tagged>>, Error> {
    let map = HashMap::new(m)?;
    numbers(count).try_for_each(|number| map.insert(m, number, number).map(drop)).map(|()| map)
}

fn time_growth(bencher: Bencher, count: usize, grow: impl Fn(&Mutator) -> Result<usize, Error>) {
    warm_heap().attach(|m| {
        bencher.counter(ItemsCount::new(count)).bench_local(|| {
            assert_eq!(m.retry(&grow), Ok(count));
            m.poll().unwrap();
        });
    });
}

#[divan::bench(args = SIZES)]
fn vector_push(bencher: Bencher, count: usize) {
    time_growth(bencher, count, |m| Ok(new_vector(m, count)?.len()));
}

#[divan::bench(args = SIZES)]
fn map_insert(bencher: Bencher, count: usize) {
    time_growth(bencher, count, |m| Ok(new_map(m, count)?.len()));
}

#[divan::bench(args = SIZES)]
fn vector_get(bencher: Bencher, count: usize) {
    warm_heap().attach(|m| {
        let vector = new_vector(m, count).unwrap();
        let is_right = || numbers(count).enumerate().all(|(index, number)| vector.get(m, index) == Some(number));
        bencher.counter(ItemsCount::new(count)).bench_local(|| assert!(is_right()));
    });
}

#[divan::bench(args = SIZES)]
fn map_get(bencher: Bencher, count: usize) {
    warm_heap().attach(|m| {
        let map = new_map(m, count).unwrap();
        let is_right = || numbers(count).all(|number| map.get(m, number) == Some(number));
        bencher.counter(ItemsCount::new(count)).bench_local(|| assert!(is_right()));
    });
}

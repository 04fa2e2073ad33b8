use g1gc::collections::{HashMap, Vector, WeakTable};
use g1gc::{Always, Error, Gc, Heap, Mutator, Tagged};

const INTACT: u64 = 0x5afe_5afe;

#[test]
fn racing_writers_finish_and_see_only_intact_objects() {
    let heap = Heap::with_flags(["-Xmx32m", "-XX:+PoisonFreedRegions", "-XX:CollectEveryNthPoll=5000"]).unwrap();
    let (vector, map, table) = heap.attach(|mutator| {
        let vector = mutator.global(Vector::<Always<u64>>::new(mutator).unwrap()).unwrap();
        let map = mutator.global(HashMap::<Tagged, Always<u64>>::new(mutator).unwrap()).unwrap();
        (vector, map, mutator.global(WeakTable::<u64, Always<u64>>::new(mutator).unwrap()).unwrap())
    });
    let race = |mutator: &mut Mutator, seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..100_000 {
            mutator.poll()?;
            let (vector, map, table) = (vector.get(mutator), map.get(mutator), table.get(mutator));
            let (key, new) = (random.i32(..).rem_euclid(2000), mutator.alloc(INTACT)?);
            let old = vector.get(mutator, key as usize).unwrap_or(new);
            let seen: [Option<Gc<u64>>; 3] = match random.u32(..4000) {
                0 => {
                    vector.clear(mutator);
                    map.clear(mutator);
                    table.clear(mutator);
                    continue;
                }
                1..1000 => [vector.pop(mutator), map.remove(mutator, key.into()), table.remove(mutator, old)],
                _ => {
                    vector.push(mutator, new)?;
                    [Some(old), map.insert(mutator, key.into(), new)?, table.insert(mutator, old, new)?]
                }
            };
            assert!(seen.into_iter().flatten().all(|value| *value == INTACT));
        }
        Ok::<(), Error>(())
    };
    std::thread::scope(|scope| {
        for seed in 0..4 {
            let (heap, race) = (&heap, &race);
            scope.spawn(move || heap.attach(|mutator| race(mutator, seed)).unwrap());
        }
    });
    heap.attach(Mutator::verify).unwrap();
}

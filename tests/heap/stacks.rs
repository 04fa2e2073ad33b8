//! Value stacks, and parking them.

use g1gc::config::MarkingPhase;
use g1gc::{Always, Collection, Error, Mutator, Stack, Tagged, TaggedValue};

use crate::support::*;

fn counting(m: &mut Mutator, depth: u64) -> Stack<Always<u64>> {
    let mut stack = Stack::new(m);
    for value in 0..depth {
        m.poll().unwrap();
        stack.push(m, m.alloc(value).unwrap());
    }
    stack
}

#[test]
fn a_stack_acts_as_a_vector_does_through_collections() {
    with_heap("", |_, m| {
        let (mut stack, mut model, mut random) = (counting(m, 0), Vec::new(), fastrand::Rng::with_seed(1));
        for step in 0..300 {
            match random.u8(..6) {
                0 | 1 => (0..random.u64(..1_500)).for_each(|value| {
                    stack.push(m, m.alloc(value).unwrap());
                    model.push(value);
                }),
                2 => (0..random.u64(..900)).for_each(|_| assert_eq!(stack.pop(m).map(|it| *it), model.pop())),
                3 => {
                    let length = random.usize(..model.len() + 100) & [!0, !255][step % 2];
                    stack.truncate(m, length);
                    model.truncate(length);
                }
                4 => stack = stack.park(m).unwrap().resume(m),
                _ => (0..model.len()).step_by(97).for_each(|index| {
                    model[index] = random.u64(..);
                    stack.set(m, index, m.alloc(model[index]).unwrap());
                }),
            }
            if step % 10 == 0 {
                m.collect(COLLECTIONS[step % 3]);
            }
            assert!((0..stack.len()).map(|index| *stack.get(m, index)).eq(model.iter().copied()), "step {step}");
        }
    });
}

#[test]
fn a_parked_stack_outlives_its_thread_and_resumes_on_another() {
    let heap = Observed::new(verified(""));
    for depth in [0, 1, 256, 5_000] {
        let park = || heap.attach(|m| counting(m, depth).park(m).unwrap());
        let parked = std::thread::scope(|scope| scope.spawn(park).join().unwrap());
        heap.attach(|m| {
            collect_every_way(m);
            let mut stack = parked.resume(m);
            m.collect(Collection::Full);
            assert!(std::iter::from_fn(|| stack.pop(m).map(|it| *it)).eq((0..depth).rev()));
        });
    }
}

#[test]
fn a_stack_resumed_during_marking_keeps_its_values() {
    with_heap("", |heap, m| {
        let parked = counting(m, 3_000).park(m).unwrap();
        heap.mark_until(m, MarkingPhase::AfterStart);
        let mut stack = parked.resume(m);
        stack.truncate(m, 700);
        m.collect(Collection::Young);
        heap.finish_marking(m);
        assert!((0..700).all(|index| *stack.get(m, index) == index as u64));
    });
}

#[test]
fn endless_recursion_ends_in_out_of_memory_and_unwinding_mends_it() {
    with_built(steady("-Xmx4m"), |_, m| {
        let mut stack = Stack::<Tagged>::new(m);
        while m.poll().is_ok() && stack.len() < 1_000_000 {
            stack.push(m, (stack.len() as i32).into());
        }
        assert_eq!(m.poll(), Err(Error::OutOfMemory));
        assert!(stack.len() > 450_000 && (0..stack.len()).all(|at| stack.get(m, at).as_int() == Some(at as i64)));
        stack.truncate(m, 10);
        churn(m, g1gc::Bytes::mib(8));
    });
}

#[test]
fn a_lent_top_is_the_stack_itself_wherever_it_starts_and_ends() {
    with_heap("", |_, m| {
        let (mut stack, mut model, mut random) = (Stack::<Tagged>::new(m), Vec::new(), fastrand::Rng::with_seed(2));
        let unbox = |value: TaggedValue| value.downcast::<u64>().map(|number| *number);
        for _ in 0..100 {
            let start = random.usize(..model.len() + 3_000);
            let end = start + random.usize(..600);
            model.resize(end, None);
            let top = stack.top_mut(m, start..end);
            assert_eq!(top.len(), end - start);
            for (value, expected) in top.iter_mut().zip(&mut model[start..]) {
                assert_eq!(unbox(*value), *expected);
                *value = m.alloc(*expected.insert(random.u64(..))).unwrap().into();
            }
            m.collect(Collection::Young);
            assert_eq!(Vec::from_iter((0..stack.len()).map(|index| unbox(stack.get(m, index)))), model);
        }
    });
}

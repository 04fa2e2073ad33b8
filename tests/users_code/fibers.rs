//! Fibers that are each attached, and whose scopes end in any order.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::mpsc;

use corosensei::{Coroutine, Yielder};
use g1gc::{Bytes, Collection, Mutator, Stack, Tagged, TaggedValue};

use crate::bystander::{Bystander, NOT_IN_ORDER};
use crate::support::*;

type Fiber = Coroutine<(), (), ()>;

#[test]
fn fibers_that_switch_only_while_blocking_share_a_thread_in_any_order() {
    for collector in COLLECTORS {
        let heaps = [(); 2].map(|()| Rc::new(Observed::new(verified(&format!("-Xmx8m -Xmn512k {collector}")))));
        let fiber = |number: usize| {
            let heap = heaps[number % 2].clone();
            Fiber::new(move |fiber, ()| {
                heap.attach(|m| {
                    let kept = list(m, Bytes::kib(8) * number);
                    for _ in 0..10 {
                        m.blocking(|| fiber.suspend(()));
                        churn(m, Bytes::kib(64));
                        assert_eq!(size_of_list(m, &kept), Bytes::kib(8) * number);
                    }
                })
            })
        };
        let (mut fibers, mut random) = (Vec::from_iter((0..12).map(fiber)), fastrand::Rng::with_seed(1));
        while !fibers.is_empty() {
            let next = random.usize(..fibers.len());
            if random.u8(..20) == 0 || fibers[next].resume(()).as_return().is_some() {
                fibers.swap_remove(next);
            }
        }
        for heap in heaps {
            assert!(heap.pauses().len() > 2);
            heap.attach(|m| assert_eq!((m.verify(), m.census()), (Ok(()), Vec::new())));
        }
    }
}

scoped_tls::scoped_thread_local!(static RUNNING: Mutator);

#[test]
fn a_stranded_mutator_refuses_every_use_and_so_mixes_no_heaps() {
    let [heap, other] = [(); 2].map(|()| Rc::new(Observed::new(verified(""))));
    let own = heap.clone();
    let mut fiber = Fiber::new(move |fiber, ()| {
        own.attach(|m| {
            let (root, global, mut stack) = (rooted(m, 1), m.global(node(m, 2, None)).unwrap(), Stack::new(m));
            assert_panics(NOT_IN_ORDER, || m.blocking(|| fiber.suspend(())));
            RUNNING.with(|running| {
                let foreign = node(running, 3, Some(node(running, 4, None)));
                assert_panics("stranded", || m.root(foreign));
                assert_panics("stranded", || m.global(foreign));
                assert_panics("stranded", || m.pin(foreign));
                assert_panics("stranded", || m.weak(foreign));
                assert_panics("stranded", || foreign.next.get(m));
                assert_panics("stranded", || foreign.next.set(m, None));
                assert_panics("stranded", || foreign.next.swap(m, None));
                assert_panics("stranded", || foreign.identity_hash(m));
                assert_panics("another mutator", || root.get(running));
                assert_eq!(value_of(foreign.next.get(running)), 4);
            });
            // That the other mutator has gone changes nothing.
            fiber.suspend(());
            assert_panics("stranded", || m.alloc(1u8));
            assert_panics("stranded", || root.get(m));
            assert_panics("stranded", || global.get(m));
            assert_panics("stranded", || Stack::<Tagged>::push(&mut stack, m, TaggedValue::NULL));
            assert_panics("stranded", || m.poll());
            assert_panics("stranded", || m.blocking(|| ()));
            assert_panics("stranded", || m.retry(|_| Ok(())));
            assert_panics("stranded", || m.collect(Collection::Full));
        })
    });
    fiber.resume(());
    other.attach(|m| {
        assert_eq!(RUNNING.set(m, || fiber.resume(())).as_yield(), Some(()));
        collect_every_way(m);
    });
    assert_eq!(fiber.resume(()).as_return(), Some(()));
    heap.attach(collect_every_way);
}

#[test]
fn a_fiber_that_switches_without_blocking_strands_the_mutator_that_resumed_it() {
    let heap = Rc::new(Observed::new(verified("")));
    let own = heap.clone();
    let mut fiber = Fiber::new(move |fiber, ()| {
        own.attach(|m| {
            let kept = rooted(m, 1);
            fiber.suspend(());
            collect_every_way(m);
            assert_eq!(value_of(kept.get(m)), 1);
        })
    });
    assert_panics(NOT_IN_ORDER, || heap.attach(|m| m.blocking(|| fiber.resume(()))));
    assert_eq!(fiber.resume(()).as_return(), Some(()));
}

#[test]
fn a_fiber_is_dropped_while_a_pause_waits_for_its_thread() {
    let heap = Rc::new(Observed::new(verified("-XX:SafepointTimeoutDelay=1")));
    let (bystander, shared, (attached, is_attached)) = (Bystander::new(&heap), &*heap, mpsc::channel());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            is_attached.recv().unwrap();
            shared.attach(|m| m.collect(Collection::Full));
        });
        heap.attach(|_| {
            attached.send(()).unwrap();
            eventually(|| !heap.warnings().is_empty());
            drop(bystander);
        });
    });
    assert_eq!(heap.statistics().full_pauses, 1);
}

thread_local! {
    static HOOKED: RefCell<Option<Fiber>> = const { RefCell::new(None) };
}

scoped_tls::scoped_thread_local!(static STACK: Stack<Tagged>);

/// The standard library aborts on a panic in the hook, so that is no lever here.
#[test]
fn a_panic_hook_switches_to_a_fiber_that_uses_what_was_refused() {
    in_own_process("fibers::a_panic_hook_switches_to_a_fiber_that_uses_what_was_refused", || {
        let foreign = with_heap("", |_, m| rooted(m, 1));
        let read = |_: &Yielder<(), ()>, ()| {
            assert_eq!(RUNNING.with(|m| STACK.with(|stack| value_of(stack.get(m, 0).downcast()))), 7);
        };
        std::panic::set_hook(Box::new(|_| _ = HOOKED.take().map(|mut fiber| fiber.resume(()))));
        with_heap("", |heap, m| {
            let mut stack = Stack::new(m);
            stack.push(m, node(m, 7, None).into());
            let refused: [&dyn Fn(); 3] = [&|| _ = stack.get(m, 1), &|| _ = foreign.get(m), &|| heap.attach(|_| ())];
            for refused in refused {
                HOOKED.set(Some(Fiber::new(read)));
                assert!(RUNNING.set(m, || STACK.set(&stack, || catch_unwind(AssertUnwindSafe(refused)))).is_err());
                assert!(HOOKED.take().is_none());
            }
            collect_every_way(m);
        });
    });
}

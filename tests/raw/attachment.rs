//! Attaching, detaching and blocking without a scope.

use g1gc::raw::{AlreadyAttached, Context};
use g1gc::{Any, Collection, Gc};

use crate::support::{checked_heap, run};

#[test]
fn a_running_thread_cannot_attach_again_but_a_blocking_one_can() {
    let (heap, other) = (checked_heap(&[]), checked_heap(&[]));
    run(&heap, |runtime| unsafe {
        assert_eq!(heap.attach_raw().err(), Some(AlreadyAttached));
        assert_eq!(other.attach_raw().err(), Some(AlreadyAttached));
        runtime.thread.blocking(|| other.attach(|m| m.collect(Collection::Full)));
        assert!(runtime.thread.is_running());
    });
    heap.attach(|_| assert_eq!(unsafe { heap.attach_raw() }.err(), Some(AlreadyAttached)));
    assert!(Context::running_ptr().is_null());
}

#[test]
fn a_thread_that_detaches_while_blocking_holds_up_no_pause() {
    let heap = checked_heap(&[]);
    run(&heap, |runtime| unsafe { runtime.thread.begin_blocking() });
    heap.attach(|m| m.collect(Collection::Full));
    assert_eq!(heap.statistics().full_pauses, 1);
}

#[test]
fn a_mutator_and_its_raw_context_share_objects() {
    checked_heap(&[]).attach(|m| unsafe {
        let number = m.alloc(7_u64).unwrap();
        let (hash, key) = (number.identity_hash(m), m.raw().new_global(number.into_raw().into()).unwrap());
        m.collect(Collection::Full);
        let object = m.raw().global_slot(key).load().object();
        assert_eq!(m.raw().identity_hash(object), hash);
        assert_eq!(Gc::<Any>::from_raw(m, object).downcast::<u64>().map(|number| *number), Some(7));
    });
}

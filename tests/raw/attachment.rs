//! Attaching, detaching and blocking without a scope.

use std::cell::Cell;
use std::mem::DropGuard;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use corosensei::Coroutine;
use g1gc::raw::{AlreadyAttached, Attachment, Context};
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

#[test]
fn a_blocking_section_cannot_end_while_another_attachment_is_running() {
    let (heap, other) = (checked_heap(&[]), checked_heap(&[]));
    run(&heap, |runtime| unsafe {
        runtime.registers.set(0, runtime.cell(7));
        let mut inner = None;
        let enter = || inner = Some(other.attach_raw().unwrap());
        assert!(catch_unwind(AssertUnwindSafe(|| runtime.thread.blocking(enter))).is_err());
        assert!(!runtime.thread.is_running() && inner.as_ref().unwrap().context().is_running());
        drop(inner);
        runtime.thread.end_blocking();
        runtime.collect(Collection::Full);
        assert_eq!(runtime.number(runtime.registers.get(0)), 7);
    });
}

#[test]
fn a_panic_in_a_root_callback_outside_a_collection_or_in_its_destructor_leaves_the_heap_whole() {
    let heap = checked_heap(&[]);
    run(&heap, |runtime| unsafe {
        runtime.registers.set(0, runtime.cell(7));
        let bomb = DropGuard::new((), |()| panic!("in the callback's destructor"));
        let key = runtime.thread.add_heap_roots(move |_| panic!("in the callback, which holds {:?}", *bomb));
        assert!(catch_unwind(AssertUnwindSafe(|| runtime.thread.verify())).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| runtime.thread.remove_heap_roots(key))).is_err());
        runtime.collect(Collection::Full);
        assert_eq!((runtime.thread.verify(), runtime.number(runtime.registers.get(0))), (Ok(()), 7));
    });
}

thread_local! {
    static FIBER: Cell<Option<Coroutine<(), (), ()>>> = const { Cell::new(None) };
}

#[test]
fn a_root_callback_switches_to_a_fiber_that_ends_its_attachment() {
    let heap = Rc::new(checked_heap(&[]));
    let own = heap.clone();
    let mut fiber = Coroutine::new(move |fiber, ()| {
        own.attach(|m| {
            let _kept = m.root(m.alloc(1u8).unwrap());
            m.blocking(|| fiber.suspend(()));
        })
    });
    fiber.resume(());
    FIBER.set(Some(fiber));
    run(&heap, |runtime| unsafe {
        runtime.registers.set(0, runtime.cell(7));
        runtime.thread.add_heap_roots(|_| drop(FIBER.take()));
        runtime.collect(Collection::Full);
        assert!(FIBER.take().is_none());
        assert_eq!((runtime.thread.census().len(), runtime.number(runtime.registers.get(0))), (1, 7));
    });
}

#[test]
fn an_attachment_can_stand_for_one_of_a_shorter_borrow() {
    fn shorten<'short, 'long: 'short>(attachment: Attachment<'long>) -> Attachment<'short> {
        attachment
    }
    let heap = checked_heap(&[]);
    assert!(shorten(unsafe { heap.attach_raw() }.unwrap()).context().is_running());
}

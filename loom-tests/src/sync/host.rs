//! A stack of its own for a model, which outlasts loom's threads.
//!
//! After a failure loom unwinds its main thread first, and the racers later. They borrow what the model has set up, so
//! that must not be on the main thread's stack.

use std::cell::{Cell, RefCell};
use std::ptr;

use corosensei::{Coroutine, Yielder};

thread_local! {
    static YIELDER: Cell<*const Yielder<(), ()>> = const { Cell::new(ptr::null()) };
}

#[derive(Default)]
pub struct Host(RefCell<Option<Coroutine<(), (), ()>>>);

impl Host {
    /// Runs `model` to its end, for loom's main thread.
    pub fn run(&self, model: impl FnOnce() + 'static) {
        let start = |yielder: &Yielder<(), ()>, ()| {
            YIELDER.set(yielder);
            let _ended = std::mem::DropGuard::new((), |()| YIELDER.set(ptr::null()));
            model();
        };
        let mut hosted = self.0.borrow_mut();
        let stack = hosted.take().map(Coroutine::into_stack).unwrap_or_default();
        let model = hosted.insert(Coroutine::with_stack(stack, start));
        while model.resume(()).as_yield().is_some() {
            loom::thread::park();
        }
    }

    /// Ends a model whose race has failed, once loom has ended the racers.
    pub fn unwind(&self) {
        drop(self.0.take());
    }
}

/// Parks loom's main thread, from the model that it is running.
pub(super) fn park() {
    // SAFETY: the pointer is null but while a model runs. Only a model's main thread comes here, and so on that stack.
    unsafe { YIELDER.get().as_ref() }.expect("a race needs a model").suspend(());
}

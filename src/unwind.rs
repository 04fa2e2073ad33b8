//! Stopping panics where they must not pass.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs users' code in the middle of the collector's. Nothing, if it panicked.
pub fn contain<R>(action: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(action)).map_err(discard).ok()
}

/// Drops a value of the user's, whose destructor may panic.
pub fn discard<T>(value: T) {
    let dropped = catch_unwind(AssertUnwindSafe(|| drop(value)));
    // What it panics with has a destructor too. That could go on for ever, so the third is never run.
    std::mem::forget(dropped.or_else(|payload| catch_unwind(AssertUnwindSafe(|| drop(payload)))));
}

/// Collector code that unwinds has left the heap half changed, and no thread may see that.
pub struct AbortOnUnwind;

impl AbortOnUnwind {
    pub fn dismiss(self) {
        std::mem::forget(self);
    }
}

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        std::process::abort();
    }
}

/// Ends the process, where even a panic would let safe code go on to undefined behaviour.
#[cold]
pub fn abort(cause: &str) -> ! {
    let _guard = AbortOnUnwind;
    panic!("{cause}")
}

//! Safepoints: polling, blocking and collecting.

use std::mem::DropGuard;

use crate::collector::{CensusEntry, Collection, Core, Error};
use crate::config::Bytes;
use crate::phase::verify::Corruption;
use crate::threads::{RUNNING, Thread};

/// An attached thread and its heap. It cannot leave the thread, and is used under the [rules](super#rules).
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) thread: &'a Thread,
    pub(crate) core: &'a Core,
}

/// Safepoints.
impl Context<'_> {
    /// Lets a pause happen, starts one if it is due, and secures the [budget](super::BUDGET). Usually it is one load
    /// and a branch. Call it at least every few hundred microseconds.
    ///
    /// # Safety
    /// This is a [safepoint](super#rules).
    #[inline(always)]
    pub unsafe fn poll(self) -> Result<(), Error> {
        if self.thread.needs_attention() { self.poll_slowly(Bytes::ZERO) } else { Ok(()) }
    }

    /// A poll that secures `size` instead, if that is more. Beyond one region it needs twice that to be free.
    ///
    /// # Safety
    /// This is a [safepoint](super#rules).
    #[inline(always)]
    pub unsafe fn reserve(self, size: Bytes) -> Result<(), Error> {
        let is_secured = !self.thread.needs_attention() && size <= self.thread.secured.get().bytes();
        if is_secured { Ok(()) } else { self.poll_slowly(size) }
    }

    #[cold]
    #[inline(never)]
    fn poll_slowly(self, size: Bytes) -> Result<(), Error> {
        self.core.poll(self.thread, self.core.check_size(size)?)
    }

    pub(super) fn open(self) {
        RUNNING.set(self.as_ptr());
        self.thread.locals.open();
    }

    pub(super) fn close(self) {
        self.thread.locals.close();
        RUNNING.set(std::ptr::null_mut());
    }

    /// Lets pauses go ahead without this thread, until [`Context::end_blocking`]. They still update its roots.
    ///
    /// # Safety
    /// This is a [safepoint](super#rules), and until it ends the thread is not running.
    pub unsafe fn begin_blocking(self) {
        self.core.prepare_to_block(self.thread);
        self.leave();
    }

    fn leave(self) {
        self.close();
        self.core.safepoint.leave(self.thread);
    }

    /// Does nothing if another attachment is running on this OS thread. Fibers can end scopes in any order.
    fn try_resume(self) {
        if RUNNING.get().is_null() {
            self.core.safepoint.enter(self.thread);
            self.open();
        }
    }

    /// Waits out any pause, and secures the budget if there is room.
    ///
    /// # Panics
    /// If the thread is running in another attachment. This one is then still blocking.
    ///
    /// # Safety
    /// The thread is blocking.
    pub unsafe fn end_blocking(self) {
        self.try_resume();
        assert!(
            self.is_running(),
            "a blocking section ended while another mutator was running on this thread; \
             an attached fiber must switch to another only from inside `blocking`"
        );
        self.core.renew_budget(self.thread);
    }

    /// Runs `action` as a blocking section, which ends even if it panics.
    ///
    /// # Panics
    /// If `action` leaves the thread running in another attachment, as a switch of fibers can. This one is then still
    /// blocking, as it is if such an action panics. [`Context::is_running`] tells.
    ///
    /// # Safety
    /// As for [`Context::begin_blocking`].
    pub unsafe fn blocking<R>(self, action: impl FnOnce() -> R) -> R {
        // SAFETY: passed on to the caller.
        unsafe { self.begin_blocking() };
        let section = DropGuard::new(self, Context::try_resume);
        let outcome = action();
        // SAFETY: the section began above.
        unsafe { DropGuard::dismiss(section).end_blocking() };
        outcome
    }

    /// Lets pauses go ahead during the collector's own `work`. The budget is left as it is.
    ///
    /// # Safety
    /// As for [`Context::begin_blocking`], and `work` runs no users' code.
    pub(super) unsafe fn outside(self, work: impl FnOnce()) {
        self.leave();
        let _section = DropGuard::new(self, Context::try_resume);
        work();
    }

    /// Runs `action`, which may pause, and then replaces the budget that a pause takes away.
    ///
    /// # Safety
    /// This is a safepoint.
    pub(crate) unsafe fn at_safepoint<R>(self, action: impl FnOnce(&Core, &Thread) -> R) -> R {
        let outcome = action(self.core, self.thread);
        self.core.renew_budget(self.thread);
        outcome
    }

    /// Runs a collection now.
    ///
    /// # Safety
    /// This is a [safepoint](super#rules).
    pub unsafe fn collect(self, collection: Collection) {
        // SAFETY: passed on to the caller.
        unsafe { self.at_safepoint(|core, thread| core.collect(thread, collection)) }
    }

    /// Stops the world and checks its roots, references, cards, remembered sets and marks. It finds most missed
    /// barriers and stale references.
    ///
    /// # Safety
    /// This is a [safepoint](super#rules).
    pub unsafe fn verify(self) -> Result<(), Corruption> {
        // SAFETY: passed on to the caller.
        unsafe { self.at_safepoint(Core::verify) }
    }

    /// Stops the world and counts what the roots keep alive by shape, largest first.
    ///
    /// # Safety
    /// This is a [safepoint](super#rules).
    pub unsafe fn census(self) -> Vec<CensusEntry> {
        // SAFETY: passed on to the caller.
        unsafe { self.at_safepoint(Core::census) }
    }

    /// Counts `size` of memory outside the heap, which objects keep alive, toward starting collections.
    pub fn report_off_heap(self, size: Bytes) {
        self.core.off_heap.grow(size);
        self.thread.barrier.raise_attention();
    }

    /// Takes back [`Context::report_off_heap`], once the memory is freed.
    pub fn release_off_heap(self, size: Bytes) {
        self.core.off_heap.shrink(size);
    }
}

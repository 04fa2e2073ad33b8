//! A thread's handle on a heap: polling, blocking, collecting and inspecting.

use std::mem::DropGuard;
use std::ptr::NonNull;

use super::{Gc, Kind, Root};
use crate::barrier::Barrier;
use crate::collector::{BUDGET, CensusEntry, Collection, Core, Error, PathStep, RegionInfo, RememberedCard};
use crate::config::Bytes;
use crate::object::{SlotValue, Words};
use crate::phase::verify::Corruption;
use crate::raw::{Attachment, Context};
use crate::threads::Thread;
use crate::unwind::abort;

/// A runtime's error type, which can hold an [`Error`]. [`Mutator::retry_with`] looks inside it.
pub trait Failure: From<Error> {
    /// The heap's error, if this is one.
    fn as_heap_error(&self) -> Option<Error>;
}

impl Failure for Error {
    fn as_heap_error(&self) -> Option<Error> {
        Some(*self)
    }
}

/// An attached thread. [`Heap::attach`](crate::Heap::attach) lends one.
///
/// Methods that take `&self` never collect. Those that take `&mut self` may, and so end every [`Gc`].
pub struct Mutator {
    /// Nothing once it is stranded: a blocking section could not end, so no use of it may go ahead.
    thread: Option<NonNull<Thread>>,
    core: NonNull<Core>,
}

#[cold]
#[inline(never)]
fn stranded() -> ! {
    panic!("this mutator is stranded: its blocking section ended while another mutator was running on the thread")
}

impl Mutator {
    /// What each poll secures: this much can then be allocated without fail, in objects of less than half a region.
    /// Far more usually can.
    pub const BUDGET: Bytes = BUDGET;

    pub(super) fn scope<R>(core: &Core, action: impl FnOnce(&mut Mutator) -> R) -> R {
        let attachment = Attachment::new(core);
        let attachment =
            attachment.expect("this thread is attached already; enter another heap from `Mutator::blocking`");
        let thread = attachment.context().thread;
        // A stranded mutator can be swapped with a running one, which would then outlive its attachment.
        let check = |lent: Mutator| {
            if lent.thread != (!thread.is_stranded.get()).then_some(thread.into()) {
                abort("the mutators of two attachments were swapped");
            }
        };
        action(&mut DropGuard::new(Mutator { thread: Some(thread.into()), core: core.into() }, check))
    }

    #[inline(always)]
    fn check_not_stranded(&self) -> NonNull<Thread> {
        self.thread.unwrap_or_else(|| stranded())
    }

    #[inline(always)]
    pub(crate) fn context(&self) -> Context<'_> {
        let thread = self.check_not_stranded();
        // SAFETY: a mutator is only ever lent by `scope`, during which both are alive.
        unsafe { Context { thread: thread.as_ref(), core: self.core.as_ref() } }
    }

    #[inline(always)]
    pub(super) fn barrier(&self) -> &Barrier {
        &self.context().thread.barrier
    }

    /// # Safety
    /// `value` is from a slot or root of kind `K` in this heap, and was read since the last safepoint.
    #[inline(always)]
    pub(super) unsafe fn decode<K: Kind>(&self, value: SlotValue) -> K::Value<'_> {
        self.check_not_stranded();
        // SAFETY: `self` is the running mutator, or that would have panicked. Its borrow keeps safepoints away.
        unsafe { K::decode(value.bits()) }
    }

    /// A safepoint: lets a pause happen, starts one if it is due, and secures [`Mutator::BUDGET`]. Usually it is one
    /// load and a branch. Call it at least every few hundred microseconds, such as in loops and on calls.
    ///
    /// It also drops the values that dead [`Owned`](crate::Owned) objects held.
    #[inline(always)]
    pub fn poll(&mut self) -> Result<(), Error> {
        // SAFETY: fact 1.
        unsafe { self.context().poll() }
    }

    /// Whether [`Mutator::poll`] has anything to do. An interpreter can ask this in place of polling, and put its
    /// references back in roots only when the answer is yes. It can be yes again straight after a poll, so make some
    /// progress before asking.
    #[inline(always)]
    pub fn is_poll_due(&self) -> bool {
        self.context().thread.needs_attention()
    }

    /// A poll that secures `size` instead, if that is more. Beyond one region it needs twice that to be free, since
    /// objects may not pack well; [`Mutator::retry`] needs only what is used.
    #[inline(always)]
    pub fn reserve(&mut self, size: Bytes) -> Result<(), Error> {
        // SAFETY: fact 1.
        unsafe { self.context().reserve(size) }
    }

    /// Runs `action`, and whenever it gives [`Error::BudgetExceeded`], makes more room and runs it again. So it should
    /// allocate all that it needs before it changes anything.
    pub fn retry<R>(&mut self, action: impl FnMut(&Mutator) -> Result<R, Error>) -> Result<R, Error> {
        self.retry_with(action)
    }

    /// [`Mutator::retry`] for an action that gives the runtime's own errors.
    pub fn retry_with<R, E: Failure>(&mut self, mut action: impl FnMut(&Mutator) -> Result<R, E>) -> Result<R, E> {
        self.check_not_stranded();
        let this = DropGuard::new(self, |this| {
            let Context { thread, core } = this.context();
            if !thread.reservations.borrow().is_empty() {
                Core::cancel_reservations(thread, &mut core.space.allocator());
            }
        });
        let (mut budget, mut humongous, mut is_heap_spent, mut is_last_try) = (BUDGET, Vec::new(), false, false);
        loop {
            this.context().thread.refused_humongous.set(None);
            match action(&this) {
                Err(error) if error.as_heap_error() == Some(Error::BudgetExceeded) => {}
                outcome => return outcome,
            }
            if is_last_try {
                return Err(Error::OutOfMemory.into());
            }
            let Context { thread, core } = this.context();
            match thread.refused_humongous.get() {
                Some(size) => humongous.push(size),
                None => budget = budget * 4,
            }
            Core::cancel_reservations(thread, &mut core.space.allocator());
            for &size in &humongous {
                let reservation = core.reserve_humongous(thread, size)?;
                thread.reservations.borrow_mut().push(reservation);
            }
            // A guess that is too large has still had everything collected, which may be enough.
            budget = budget.min(core.layout().max_heap);
            is_last_try = is_heap_spent;
            if is_last_try {
                core.last_resort(thread);
            } else {
                is_heap_spent = !core.secure_guess(thread, Words::covering(budget));
            }
        }
    }

    /// Runs `action` while pauses go ahead without this thread. Wait for locks, threads and input in here, and switch
    /// to any fiber that is attached itself. It may collect first, but drops no [`Owned`](crate::Owned) value.
    ///
    /// # Panics
    /// If another mutator is running on this thread when `action` ends, which takes a switch of fibers. This mutator
    /// is then stranded: each use of it panics, until its attachment ends. The heap and the other mutator go on.
    pub fn blocking<R>(&mut self, action: impl FnOnce() -> R) -> R {
        self.check_not_stranded();
        let this = DropGuard::new(self, |this| {
            if !this.context().is_running() {
                this.context().thread.is_stranded.set(true);
                this.thread = None;
            }
        });
        // SAFETY: fact 1. `action` cannot reach this mutator, and the guard keeps fact 2 if the section cannot end.
        unsafe { this.context().blocking(action) }
    }

    /// Runs a collection now, and then drops the values of the [`Owned`](crate::Owned) objects that it found dead.
    pub fn collect(&mut self, collection: Collection) {
        // SAFETY: fact 1.
        unsafe { self.context().collect(collection) }
    }

    /// For tests: works on the current concurrent cycle until it ends or [is held](crate::Heap::hold_marking). Its
    /// mixed pauses are left to come.
    pub fn advance_marking(&mut self) {
        self.inspect(Core::advance_cycle);
    }

    /// Counts `size` of memory outside the heap, which objects keep alive, toward starting collections.
    pub fn report_off_heap(&self, size: Bytes) {
        self.context().report_off_heap(size);
    }

    /// Takes back [`Mutator::report_off_heap`], once the memory is freed.
    pub fn release_off_heap(&self, size: Bytes) {
        self.context().release_off_heap(size);
    }

    fn inspect<R>(&mut self, look: impl FnOnce(&Core, &Thread) -> R) -> R {
        // SAFETY: fact 1.
        unsafe { self.context().at_safepoint(look) }
    }

    /// Stops the world and checks its references, cards, remembered sets and marks.
    pub fn verify(&mut self) -> Result<(), Corruption> {
        self.inspect(Core::verify)
    }

    /// Stops the world and counts what the roots keep alive by type, largest first.
    pub fn census(&mut self) -> Vec<CensusEntry> {
        self.inspect(Core::census)
    }

    /// Stops the world and finds a shortest path by which any other root keeps the object in `target` alive.
    pub fn path_to<K: Kind>(&mut self, target: Root<K>) -> Option<Vec<PathStep>> {
        target.check_owner(self);
        // The root follows the object until the world has stopped, and then must not count.
        self.inspect(|core, thread| {
            // SAFETY: the owner was checked above, and this is called once the world has stopped.
            core.path_to(thread, || core.space.geometry.referent(unsafe { target.into_bits(core, thread) }))
        })
    }

    /// Stops the world and describes each region.
    pub fn regions(&mut self) -> Vec<RegionInfo> {
        self.inspect(Core::regions)
    }

    /// The number of the region that `object` starts in.
    pub fn region_of<T: ?Sized>(&self, object: Gc<'_, T>) -> usize {
        self.barrier().geometry.region_of(object.object().address()).index()
    }

    /// Stops the world and lists the remembered set of `region` in card order, if it has one. Young regions share the
    /// card table instead.
    pub fn remembered_set(&mut self, region: usize) -> Option<Vec<RememberedCard>> {
        self.inspect(|core, thread| core.remembered_set(thread, region))
    }
}

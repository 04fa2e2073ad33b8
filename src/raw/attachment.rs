//! A thread's membership of a heap.

use std::ptr::NonNull;

use super::Context;
use crate::barrier::Barrier;
use crate::collector::Core;
use crate::threads::{Role, Thread};

/// Attaches the current thread as running, and detaches it when dropped. Forgetting it holds up every later pause.
pub struct Attachment<'heap> {
    /// Not a `Box`, whose uniqueness a pause would break.
    thread: NonNull<Thread>,
    core: &'heap Core,
}

impl<'heap> Attachment<'heap> {
    pub fn new(core: &'heap Core) -> Attachment<'heap> {
        let current = std::thread::current();
        let name = current.name().map_or_else(|| format!("{:?}", current.id()), str::to_owned);
        let thread = Box::leak(Box::new(Thread::new(Barrier::new(core.logs.clone()), Role::Mutator, name)));
        let attachment = Attachment { thread: thread.into(), core };
        let thread = attachment.context().thread;
        // SAFETY: the thread is freed only by `drop`, which detaches it, and an attachment is not `Send`.
        unsafe { core.safepoint.attach(thread) };
        thread.locals.open();
        attachment
    }

    #[inline(always)]
    pub fn context(&self) -> Context<'_> {
        // SAFETY: the thread lives as long as `self`.
        Context { thread: unsafe { self.thread.as_ref() }, core: self.core }
    }
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        let thread = self.context().thread;
        let mut allocator = self.core.space.allocator();
        thread.retire_buffers(&mut allocator);
        Core::cancel_reservations(thread, &mut allocator);
        drop(allocator);
        thread.locals.close();
        self.core.safepoint.detach(thread);
        // SAFETY: it came from a box, and no pause can reach it now.
        drop(unsafe { Box::from_raw(self.thread.as_ptr()) });
    }
}

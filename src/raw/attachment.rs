//! A thread's membership of a heap.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

use super::Context;
use crate::barrier::Barrier;
use crate::collector::Core;
use crate::threads::{Role, Thread};

thread_local! {
    /// This thread's attachment that is not blocking, if it has one. Two would hold up each other's pauses.
    pub(super) static RUNNING: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
}

/// What a thread pointer points to.
#[repr(C)]
struct Member<'heap> {
    thread: Thread,
    core: &'heap Core,
}

/// The thread is attached to a heap already, and is not blocking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this thread is attached already; detach it or begin a blocking section first")]
pub struct AlreadyAttached;

/// An attached thread, from [`Heap::attach_raw`](crate::Heap::attach_raw). Dropping it detaches the thread, whether
/// that is running or blocking.
pub struct Attachment<'heap> {
    /// Not a `Box`, whose uniqueness a pause would break.
    member: NonNull<Member<'heap>>,
}

impl<'heap> Attachment<'heap> {
    pub(crate) fn new(core: &'heap Core) -> Result<Attachment<'heap>, AlreadyAttached> {
        if !RUNNING.get().is_null() {
            return Err(AlreadyAttached);
        }
        let current = std::thread::current();
        let name = current.name().map_or_else(|| format!("{:?}", current.id()), str::to_owned);
        let thread = Thread::new(Barrier::new(core.logs.clone()), Role::Mutator, name);
        let attachment = Attachment { member: Box::leak(Box::new(Member { thread, core })).into() };
        // For `Context::from_ptr`, and for compiled code.
        attachment.member.expose_provenance();
        let context = attachment.context();
        // SAFETY: the thread is freed only by `drop`, which detaches it, and an attachment is not `Send`.
        unsafe { core.safepoint.attach(context.thread) };
        context.open();
        context.renew_budget();
        Ok(attachment)
    }

    /// What the thread can do.
    #[inline(always)]
    pub fn context(&self) -> Context<'_> {
        // SAFETY: the member lives as long as `self`.
        let Member { thread, core } = unsafe { self.member.as_ref() };
        Context { thread, core }
    }
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        let context @ Context { thread, core } = self.context();
        if context.is_running() {
            context.close();
        } else {
            core.safepoint.enter(thread);
        }
        let mut allocator = core.space.allocator();
        thread.retire_buffers(&mut allocator);
        Core::cancel_reservations(thread, &mut allocator);
        drop(allocator);
        core.safepoint.detach(thread);
        // SAFETY: it came from a box, and no pause can reach it now.
        drop(unsafe { Box::from_raw(self.member.as_ptr()) });
    }
}

/// The thread pointer.
impl<'a> Context<'a> {
    /// The one pointer that compiled code keeps, from which the offsets in [`inline`](super::inline) count. It does not
    /// change while the thread is attached.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(ptr::from_ref(self.thread).addr())
    }

    /// Undoes [`Context::as_ptr`], for the slow paths that compiled code calls.
    ///
    /// # Safety
    /// `pointer` is that of an attachment of the current thread, which outlives `'a`.
    #[inline(always)]
    pub unsafe fn from_ptr(pointer: *mut c_void) -> Context<'a> {
        // SAFETY: passed on to the caller.
        let Member { thread, core } = unsafe { &*pointer.cast() };
        Context { thread, core }
    }

    /// The pointer of the current thread's attachment that is not blocking, or else null.
    #[inline(always)]
    pub fn running_ptr() -> *mut c_void {
        RUNNING.get()
    }

    /// Whether the thread is outside any blocking section.
    #[inline(always)]
    pub fn is_running(self) -> bool {
        RUNNING.get() == self.as_ptr()
    }
}

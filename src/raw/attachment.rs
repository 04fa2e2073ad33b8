//! A thread's membership of a heap.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

use super::Context;
use crate::barrier::Barrier;
use crate::collector::Core;
use crate::object::Words;
use crate::sync::Ordering::Relaxed;
use crate::threads::{RUNNING, Role, Thread, WORKER};

/// What a thread pointer points to.
#[repr(C)]
struct Member<'heap> {
    thread: Thread,
    core: &'heap Core,
    /// What is left of attachments that ended in a pause that this one led, which still had pointers to them. They
    /// are only freed, so they do without the lifetime, which would make an attachment invariant.
    remains: RefCell<Vec<NonNull<Member<'static>>>>,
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
        // The record is large, and this order lets it be built in place.
        let (room, thread) = (Box::new_uninit(), Thread::new(Barrier::new(core.logs.clone()), Role::Mutator, name));
        let member = Box::write(room, Member { thread, core, remains: RefCell::default() });
        let attachment = Attachment { member: Box::into_non_null(member) };
        // For `Context::from_ptr`, and for compiled code.
        attachment.member.expose_provenance();
        let context = attachment.context();
        // SAFETY: the thread is freed only by `drop`, which detaches it, and an attachment is not `Send`.
        unsafe { core.safepoint.attach(context.thread) };
        core.attachments.fetch_add(1, Relaxed);
        context.open();
        // A host that attaches for each short call may never poll. A full heap is for the next poll to report.
        _ = core.poll(context.thread, Words(0));
        Ok(attachment)
    }

    #[inline(always)]
    fn member(&self) -> &Member<'heap> {
        // SAFETY: the member lives as long as `self`.
        unsafe { self.member.as_ref() }
    }

    /// What the thread can do.
    #[inline(always)]
    pub fn context(&self) -> Context<'_> {
        Context { thread: &self.member().thread, core: self.member().core }
    }

    /// For one that is blocking: the attachment through which this OS thread has stopped the same heap, if any.
    fn own_leader(&self) -> Option<&Member<'heap>> {
        // SAFETY: a thread that has an attachment is no worker, so this is null or a member that is still attached.
        let running = unsafe { RUNNING.get().cast::<Member<'heap>>().as_ref() }?;
        (ptr::eq(running.core, self.member().core) && running.core.safepoint.is_stopped()).then_some(running)
    }
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        let context @ Context { thread, core } = self.context();
        core.attachments.fetch_sub(1, Relaxed);
        if context.is_running() {
            context.close();
        } else if let Some(leader) = self.own_leader() {
            // A policy is doing this, so the pause cannot be waited for. It has taken the thread's buffers already.
            core.safepoint.remove(thread);
            leader.remains.borrow_mut().push(self.member.cast());
            return context.clear_thread_roots();
        } else {
            core.safepoint.enter_to_detach(thread);
        }
        let mut allocator = core.space.allocator();
        thread.retire_buffers(&mut allocator);
        Core::cancel_reservations(thread, &mut allocator);
        drop(allocator);
        core.safepoint.detach(thread);
        for member in self.member().remains.take().into_iter().chain([self.member.cast()]) {
            // SAFETY: it came from a box, and no pause can reach it now.
            drop(unsafe { Box::from_non_null(member) });
        }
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
        let Member { thread, core, .. } = unsafe { &*pointer.cast() };
        Context { thread, core }
    }

    /// The pointer of the current thread's attachment that is not blocking, or else null.
    #[inline(always)]
    pub fn running_ptr() -> *mut c_void {
        Some(RUNNING.get()).filter(|&running| running != WORKER).unwrap_or_default()
    }

    /// Whether the thread is outside any blocking section.
    #[inline(always)]
    pub fn is_running(self) -> bool {
        RUNNING.get() == self.as_ptr()
    }
}

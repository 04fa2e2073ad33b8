//! Attaching, safepoints and collections.

use std::cell::RefCell;
use std::ffi::c_uint;
use std::sync::Arc;

use g1gc::raw::{Attachment, Context};
use g1gc::{Bytes, Collection, Heap};

use crate::arguments::{Out, ThreadPointer, choose, deliver, invalid, required, running};
use crate::status::{Failure, Status, guard};

struct Attached {
    /// First, so that it is dropped before the heap that it borrows.
    attachment: Attachment<'static>,
    _heap: Arc<Heap>,
}

thread_local! {
    /// Dropped when the thread exits, which detaches it.
    static ATTACHED: RefCell<Vec<Attached>> = const { RefCell::new(Vec::new()) };
}

/// Where `thread` is among the calling thread's attachments. The pointer is not followed, so it may be any.
fn position_of(thread: ThreadPointer) -> Result<usize, Failure> {
    if thread.is_null() {
        return Err(invalid("`thread` is null"));
    }
    let is_it = |attached: &Attached| attached.attachment.context().as_ptr() == thread;
    let position = ATTACHED.try_with(|all| all.borrow().iter().position(is_it)).ok().flatten();
    position.ok_or_else(|| Status::InvalidState.because("`thread` has detached, or belongs to another OS thread"))
}

#[cold]
pub fn why_not_running(thread: ThreadPointer) -> Failure {
    let is_blocking = || Status::InvalidState.because("the thread is blocking; call g1gc_end_blocking first");
    position_of(thread).err().unwrap_or_else(is_blocking)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_attach(heap: *const Heap, thread: Out<'_, ThreadPointer>) -> Status {
    let attach = || {
        // SAFETY: it is null, or from `Arc::into_raw`. The count taken here keeps it for as long as the attachment.
        let (borrowed, _heap) = unsafe {
            let borrowed = required(heap.as_ref(), "heap")?;
            Arc::increment_strong_count(heap);
            (borrowed, Arc::from_raw(heap))
        };
        // SAFETY: the header's rules are those of the raw layer, and `g1gc_end_blocking` checks the nesting.
        let attachment = unsafe { borrowed.attach_raw() }.map_err(|error| Status::InvalidState.because(error))?;
        let (pointer, attached) = (attachment.context().as_ptr(), Attached { attachment, _heap });
        let kept = ATTACHED.try_with(|all| all.borrow_mut().push(attached));
        kept.map(|()| pointer).map_err(|_| Status::InvalidState.because("the thread is exiting"))
    };
    guard(|| deliver(thread, attach))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_detach(thread: ThreadPointer) -> Status {
    guard(|| position_of(thread).map(|position| drop(ATTACHED.with_borrow_mut(|all| all.swap_remove(position)))))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_reserve(thread: ThreadPointer, bytes: usize) -> Status {
    // SAFETY: the header makes this a safepoint.
    running(thread, |thread| Ok(unsafe { thread.reserve(Bytes(bytes)) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_begin_blocking(thread: ThreadPointer) -> Status {
    running(thread, |thread| {
        // SAFETY: the header makes this a safepoint.
        unsafe { thread.begin_blocking() };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_end_blocking(thread: ThreadPointer) -> Status {
    guard(|| {
        position_of(thread)?;
        match Context::running_ptr() {
            running if running == thread => Err(Status::InvalidState.because("the thread is not blocking")),
            running if !running.is_null() => Err(Status::InvalidState.because("the thread is running in another heap")),
            _ => {
                // SAFETY: it is an attachment of this thread's, none of which is running.
                unsafe { Context::from_ptr(thread).end_blocking() };
                Ok(())
            }
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_collect(thread: ThreadPointer, collection: c_uint) -> Status {
    const COLLECTIONS: [Collection; 3] = [Collection::Young, Collection::Concurrent, Collection::Full];
    running(thread, |thread| {
        // SAFETY: the header makes this a safepoint.
        choose(&COLLECTIONS, collection, "g1gc_collection").map(|it| unsafe { thread.collect(it) })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_verify(thread: ThreadPointer) -> Status {
    // SAFETY: the header makes this a safepoint.
    running(thread, |thread| unsafe { thread.verify() }.map_err(|corruption| Status::Corrupt.because(corruption)))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_report_off_heap(thread: ThreadPointer, bytes: usize) -> Status {
    running(thread, |thread| {
        thread.report_off_heap(Bytes(bytes));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_release_off_heap(thread: ThreadPointer, bytes: usize) -> Status {
    running(thread, |thread| {
        thread.release_off_heap(Bytes(bytes));
        Ok(())
    })
}

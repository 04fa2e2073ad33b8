//! Root callbacks and global roots.

use std::ffi::c_void;
use std::ptr;

use g1gc::raw::{GlobalKey, HeapRootsKey, Slot, SlotRange, SlotValue};

use crate::arguments::{Out, ThreadPointer, check_array, invalid, producing, required, running};
use crate::status::{Failure, Status, guard};

/// `g1gc_visitor`.
struct Visitor<'a>(&'a mut dyn FnMut(Slot));

/// `g1gc_root_callback`.
type Callback = unsafe extern "C" fn(data: *mut c_void, visitor: &mut Visitor<'_>);

/// # Safety
/// `callback` may be called with `data` on any thread.
unsafe fn reporter(callback: Callback, data: *mut c_void) -> impl FnMut(&mut dyn FnMut(Slot)) + Send + 'static {
    let data = data.expose_provenance();
    // SAFETY: passed on to the caller.
    move |visit| unsafe { callback(ptr::with_exposed_provenance_mut(data), &mut Visitor(visit)) }
}

/// `g1gc_heap_roots` and `g1gc_global`: a key plus one, so that zero names nothing.
#[repr(C)]
struct Handle {
    id: usize,
}

impl Handle {
    fn new(key: usize) -> Handle {
        Handle { id: key + 1 }
    }

    #[inline(always)]
    fn key(&self) -> Result<usize, Failure> {
        self.id.checked_sub(1).ok_or_else(|| invalid("the handle names nothing; it may have been released already"))
    }

    fn take(&mut self) -> Result<usize, Failure> {
        self.key().inspect(|_| self.id = 0)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_visit(visitor: Option<&mut Visitor<'_>>, slots: *mut usize, count: usize) -> Status {
    guard(|| {
        check_array(slots, count, "slots")?;
        // SAFETY: the callback passes slots that last until the pause ends.
        unsafe { SlotRange::from_raw_parts(slots, count) }.for_each(&mut *required(visitor, "visitor")?.0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_set_thread_roots(
    thread: ThreadPointer,
    callback: Option<Callback>,
    data: *mut c_void,
) -> Status {
    running(thread, |thread| {
        match callback {
            // SAFETY: the header asks of the callback what the raw layer does.
            Some(callback) => unsafe { thread.set_thread_roots(reporter(callback, data)) },
            None => thread.clear_thread_roots(),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_add_heap_roots(
    thread: ThreadPointer,
    callback: Option<Callback>,
    data: *mut c_void,
    roots: Out<'_, Handle>,
) -> Status {
    producing(thread, roots, |thread| {
        // SAFETY: the header asks of the callback what the raw layer does.
        Ok(Handle::new(unsafe { thread.add_heap_roots(reporter(required(callback, "callback")?, data)) }.0))
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_remove_heap_roots(thread: ThreadPointer, roots: Option<&mut Handle>) -> Status {
    running(thread, |thread| {
        let was_there = thread.remove_heap_roots(HeapRootsKey(required(roots, "roots")?.take()?));
        was_there.then_some(()).ok_or_else(|| invalid("`roots` names no callback of this heap"))
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_global_new(thread: ThreadPointer, value: SlotValue, global: Out<'_, Handle>) -> Status {
    producing(thread, global, |thread| Ok(Handle::new(thread.new_global(value)?.0)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_global_slot(thread: ThreadPointer, global: Handle, slot: Out<'_, Slot>) -> Status {
    // SAFETY: by rule 5 the handle is of this heap, and releasing it would have zeroed it.
    producing(thread, slot, |thread| Ok(unsafe { thread.global_slot(GlobalKey(global.key()?)) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_global_release(thread: ThreadPointer, global: Option<&mut Handle>) -> Status {
    running(thread, |thread| {
        // SAFETY: as in `g1gc_global_slot`.
        required(global, "global")?.take().map(|key| unsafe { thread.release_global(GlobalKey(key)) })
    })
}

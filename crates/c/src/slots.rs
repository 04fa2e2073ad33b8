//! Bulk stores, and the slow paths of the inline barriers.

use g1gc::raw::{Context, SlotRange, SlotValue};

use crate::arguments::{ThreadPointer, check_array, invalid, running};
use crate::status::{Failure, Status};

/// # Safety
/// If the words are in the heap, they are slots of one object.
#[inline(always)]
unsafe fn destination(thread: Context<'_>, to: *mut usize, count: usize) -> Result<SlotRange, Failure> {
    check_array(to, count, "to")?;
    let is_in_heap = |index| thread.contains(to.wrapping_add(index));
    if count > 0 && !(is_in_heap(0) && is_in_heap(count - 1)) {
        return Err(invalid("`to` is not within the heap; write roots by plain assignment"));
    }
    // SAFETY: passed on to the caller.
    Ok(unsafe { SlotRange::from_raw_parts(to, count) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_fill(thread: ThreadPointer, to: *mut usize, count: usize, value: SlotValue) -> Status {
    // SAFETY: the caller passes slots of one object.
    running(thread, |thread| unsafe { destination(thread, to, count).map(|to| thread.fill(to, value)) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_copy(thread: ThreadPointer, to: *mut usize, from: *mut usize, count: usize) -> Status {
    running(thread, |thread| {
        check_array(from, count, "from")?;
        // SAFETY: the caller passes slots of one object, and as many valid values.
        unsafe { destination(thread, to, count).map(|to| thread.copy(SlotRange::from_raw_parts(from, count), to)) }
    })
}

/// A barrier has no status to return, and going on with a full log would lose objects.
fn hand_over(thread: ThreadPointer, action: impl FnOnce(Context<'_>)) {
    let body = |thread: Context<'_>| {
        action(thread);
        Ok(())
    };
    if running(thread, body) != Status::Ok {
        eprintln!("g1gc: a write barrier failed; only the running thread that attached may use a g1gc_thread");
        std::process::abort();
    }
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_slow_hand_over_stores(thread: ThreadPointer) {
    hand_over(thread, |thread| thread.hand_over_stores());
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_slow_hand_over_overwritten(thread: ThreadPointer) {
    hand_over(thread, |thread| thread.hand_over_overwritten());
}

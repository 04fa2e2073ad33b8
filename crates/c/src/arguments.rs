//! Checking what C passes.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;

use g1gc::raw::{Context, Object, SlotValue};

use crate::status::{Failure, Status, guard};
use crate::threads::why_not_running;

/// `g1gc_thread *`.
pub type ThreadPointer = *mut c_void;
/// Where a result goes.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

pub fn invalid(message: impl Display) -> Failure {
    Status::InvalidArgument.because(message)
}

#[inline(always)]
pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T, Failure> {
    pointer.ok_or_else(|| invalid(format_args!("`{name}` is null")))
}

/// Writes what `make` gives to `out`, which is checked first so that nothing is made in vain.
#[inline(always)]
pub fn deliver<T>(out: Out<'_, T>, make: impl FnOnce() -> Result<T, Failure>) -> Result<(), Failure> {
    let out = out.ok_or_else(|| invalid("the pointer for the result is null"))?;
    out.write(make()?);
    Ok(())
}

/// Runs the body of an exported function that needs `thread` to be the caller, and running.
#[inline(always)]
pub fn running(thread: ThreadPointer, body: impl FnOnce(Context<'_>) -> Result<(), Failure>) -> Status {
    guard(|| {
        if thread.is_null() || thread != Context::running_ptr() {
            return Err(why_not_running(thread));
        }
        // SAFETY: it is this thread's attachment, which no body ends.
        body(unsafe { Context::from_ptr(thread) })
    })
}

/// [`running`], for a function with one result.
#[inline(always)]
pub fn producing<T>(
    thread: ThreadPointer,
    out: Out<'_, T>,
    body: impl FnOnce(Context<'_>) -> Result<T, Failure>,
) -> Status {
    running(thread, |thread| deliver(out, || body(thread)))
}

#[inline(always)]
pub fn object(thread: Context<'_>, value: SlotValue, name: &str) -> Result<Object, Failure> {
    let bits = value.bits();
    thread
        .referent(value)
        .ok_or_else(move || invalid(format_args!("`{name}` is {bits:#x}, not an object of this heap")))
}

/// The choice that a C enum numbers.
pub fn choose<T: Copy>(choices: &[T], number: c_uint, name: &str) -> Result<T, Failure> {
    choices.get(number as usize).copied().ok_or_else(|| invalid(format_args!("{number} is not a {name}")))
}

/// # Safety
/// `first` is null, or points to `count` elements that outlive `'a`.
pub unsafe fn slice<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    check_array(first, count, name)?;
    // SAFETY: passed on to the caller.
    Ok(unsafe { std::slice::from_raw_parts(first, count) })
}

/// Refuses what cannot be an array of `count` elements.
#[inline(always)]
pub fn check_array<T>(first: *const T, count: usize, name: &str) -> Result<(), Failure> {
    match count {
        0 => Ok(()),
        _ if first.is_null() || !first.is_aligned() => Err(invalid(format_args!("`{name}` is null or misaligned"))),
        _ if count > isize::MAX as usize / size_of::<T>() => Err(invalid(format_args!("`{name}` cannot be so long"))),
        _ => Ok(()),
    }
}

/// # Safety
/// `start` is null, or a C string that outlives `'a`.
pub unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str, Failure> {
    // SAFETY: passed on to the caller.
    let text = required((!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }), name)?;
    text.to_str().map_err(|_| invalid(format_args!("`{name}` is not UTF-8: {text:?}")))
}

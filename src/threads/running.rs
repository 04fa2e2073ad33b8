//! What each OS thread is running as.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

thread_local! {
    /// This thread's attachment that is not blocking, if it has one. Two would hold up each other's pauses, and let
    /// the objects of two heaps mix.
    pub static RUNNING: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
}

/// What a worker has there. It is no attachment, but keeps the listeners and policies that it runs from making one.
pub const WORKER: *mut c_void = ptr::dangling_mut();

//! The C library of g1gc, on [`g1gc::raw`]. `include/g1gc.h` declares and documents it.
//!
//! Each exported function runs its body in `status::guard`, which turns errors and panics into a status. Its `unsafe`
//! blocks rest on the rules at the top of the header, which the C caller keeps, and on the checks in `arguments`.

mod arguments;
mod heap;
mod layout;
mod objects;
mod references;
mod roots;
mod slots;
mod status;
mod threads;

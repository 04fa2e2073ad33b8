//! The command under Serial, Parallel and CMS.

mod checksums;
mod names;
#[allow(dead_code)]
#[path = "../report/support.rs"]
mod support;

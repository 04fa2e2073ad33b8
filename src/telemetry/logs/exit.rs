//! Completing the logs of heaps that are still there when the process exits.

use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::Backlog;

struct Open {
    backlog: Weak<Backlog>,
    /// A forked child must not write its parent's events again.
    process: u32,
}

/// `None` while no handler is registered.
static OPEN: Mutex<Option<Vec<Open>>> = Mutex::new(None);

pub(super) fn finish_at_exit(backlog: &Arc<Backlog>) -> io::Result<()> {
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the handler is a plain function, which may run on any thread at any time.
    if open.is_none() && unsafe { nix::libc::atexit(finish_all) } != 0 {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    let open = open.get_or_insert_default();
    open.retain(|open| open.backlog.strong_count() > 0);
    open.push(Open { backlog: Arc::downgrade(backlog), process: std::process::id() });
    Ok(())
}

extern "C" fn finish_all() {
    let open = OPEN.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default();
    let own = open.into_iter().filter(|open| open.process == std::process::id());
    own.filter_map(|open| open.backlog.upgrade()).for_each(|backlog| backlog.finish());
}

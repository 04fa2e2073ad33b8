//! Stopping panics where they must not pass.

/// Collector code that unwinds has left the heap half changed, and no thread may see that.
pub struct AbortOnUnwind;

impl AbortOnUnwind {
    pub fn dismiss(self) {
        std::mem::forget(self);
    }
}

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        std::process::abort();
    }
}

//! Pinning.

use std::sync::Arc;

use super::{Context, GlobalKey, Object};
use crate::collector::Error;
use crate::space::Space;
use crate::threads::Globals;

/// Keeps an object alive and in place until it is dropped, on any thread. Collections go on around its region.
pub struct Pin {
    object: Object,
    root: GlobalKey,
    globals: Arc<Globals>,
    /// Keeps the memory mapped, even if the heap is dropped.
    space: Arc<Space>,
}

/// Pinning.
impl Context<'_> {
    /// Pins `object`. Its data, though not its slots, can then be used by threads that are not running.
    pub fn pin(self, object: Object) -> Result<Pin, Error> {
        let root = self.new_global(object.into())?;
        self.core.space.region_at(object.address()).pin();
        Ok(Pin { object, root, globals: self.core.globals.clone(), space: self.core.space.clone() })
    }
}

impl Pin {
    /// The object, which no safepoint makes stale while the pin lasts.
    #[inline(always)]
    pub fn object(&self) -> Object {
        self.object
    }

    pub(crate) fn heap(&self) -> &Arc<Globals> {
        &self.globals
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        // Before the root goes, so that a pinned region is never a dead one.
        self.space.region_at(self.object.address()).unpin();
        self.globals.release(self.root);
    }
}

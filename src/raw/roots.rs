//! Root callbacks and global roots.

use super::{Context, GlobalKey, Slot, SlotValue};
use crate::collector::Error;
use crate::threads::Globals;

/// Names a callback that [`Context::add_heap_roots`] added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapRootsKey(
    /// Numbers start at zero, and those of removed callbacks are used again.
    pub usize,
);

/// Roots.
impl Context<'_> {
    /// Has every pause call `report` for this thread's roots, in place of any earlier callback, until it detaches.
    ///
    /// **The callback runs on whichever thread leads the pause:** this one, another mutator, or one of the heap's
    /// workers. So it cannot use thread-local storage. Every attached thread is then at a safepoint or blocking, all
    /// that they wrote before is visible, and callbacks run one at a time. A pause may call it more than once, and
    /// the time counts toward the pause.
    ///
    /// # Safety
    /// `report` passes `visit` each slot outside the heap that holds a reference of this thread's. It may pass
    /// immediates, and a slot more than once. Slots are updated after it returns, so each stays valid, and is left
    /// alone, until the pause ends: a copy in a local variable will not do. `report` uses no [`Context`], drops no
    /// [`Stack`](crate::Stack) or [`Root`](crate::Root), and waits for nothing that a stopped thread may hold. A panic in
    /// a collection aborts the process.
    pub unsafe fn set_thread_roots(self, report: impl FnMut(&mut dyn FnMut(Slot)) + Send + 'static) {
        self.thread.root_source.replace(Some(Box::new(report)));
    }

    /// Drops this thread's callback, if it has one.
    pub fn clear_thread_roots(self) {
        self.thread.root_source.take();
    }

    /// Adds a callback for roots that belong to no thread. It lasts until it is removed or the heap is dropped.
    /// Every pause scans all that it reports, so many roots that seldom change cost less as
    /// [global](Context::new_global) ones.
    ///
    /// # Safety
    /// As for [`Context::set_thread_roots`], which also says where it runs. It may be called while no thread is
    /// attached.
    pub unsafe fn add_heap_roots(self, report: impl FnMut(&mut dyn FnMut(Slot)) + Send + 'static) -> HeapRootsKey {
        HeapRootsKey(self.core.root_sources.lock().insert(Box::new(report)))
    }

    /// Drops the callback that `key` names, and says whether there was one. Its slots are not touched again.
    pub fn remove_heap_roots(self, key: HeapRootsKey) -> bool {
        let removed = self.core.root_sources.lock().try_remove(key.0);
        removed.is_some()
    }

    /// A root that any thread can use. While it is unchanged it adds next to nothing to a young pause. It may
    /// allocate, but is not a safepoint.
    pub fn new_global(self, value: SlotValue) -> Result<GlobalKey, Error> {
        let new_chunk = || self.allocate_zeroed(Globals::CHUNK_SHAPE, Globals::CHUNK_LENGTH);
        self.core.globals.add(&self.thread.barrier, value, new_chunk)
    }

    /// The slot of a global root. It is in the heap, so it moves, and stores into it need the barriers.
    ///
    /// # Safety
    /// `key` is from [`Context::new_global`] on this heap, and has not been released.
    #[inline(always)]
    pub unsafe fn global_slot(self, key: GlobalKey) -> Slot {
        // SAFETY: passed on to the caller.
        unsafe { self.core.globals.slot(key) }
    }

    /// Gives up a global root.
    ///
    /// # Safety
    /// As for [`Context::global_slot`].
    pub unsafe fn release_global(self, key: GlobalKey) {
        self.core.globals.release(key);
    }
}

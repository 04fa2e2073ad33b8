//! Roots that belong to no thread.
//!
//! They are slots of arrays on the heap, written through the barriers. So a pause scans only the directory of those
//! arrays, and finds the roots that changed by their dirty cards.

use std::any::TypeId;
use std::io;

use crate::barrier::Barrier;
use crate::config::Bytes;
use crate::object::{Address, Object, Shape, ShapeName, Slot, SlotMap, SlotValue, Tail, Words};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex, Table};

/// The number of a global root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalKey(
    /// Numbers start at zero, and those of released roots are used again.
    pub usize,
);

#[derive(Default)]
struct Keys {
    chunks: usize,
    free: Vec<GlobalKey>,
    /// Given up, but still holding their values.
    released: Vec<GlobalKey>,
}

pub struct Globals {
    /// A slot for each chunk. It never moves, so reading a root takes no lock.
    directory: Table,
    keys: Mutex<Keys>,
    /// A hint that `released` is not empty.
    any_released: AtomicBool,
}

impl Globals {
    /// Roots in each chunk.
    pub const CHUNK_LENGTH: usize = 512;
    pub const CHUNK_SHAPE: &Shape = &Shape::new(
        Bytes::ZERO,
        SlotMap::EMPTY,
        Tail::Slots(1),
        TypeId::of::<Globals>(),
        ShapeName::Type(|| "(global roots)"),
    );

    pub fn new(heap: Words) -> io::Result<Globals> {
        let directory = Table::reserve_sparse(heap.0 / Self::CHUNK_LENGTH + 1)?;
        Ok(Globals { directory, keys: Mutex::default(), any_released: AtomicBool::new(false) })
    }

    #[inline(always)]
    fn directory_slot(&self, chunk: usize) -> Slot {
        // SAFETY: the directory holds only slots, and lives as long as the heap.
        unsafe { Slot::at(Address::of(&self.directory[chunk])) }
    }

    /// # Safety
    /// `key` came from this table, and the caller is running or leads a pause.
    #[inline(always)]
    pub unsafe fn slot(&self, key: GlobalKey) -> Slot {
        // SAFETY: a key's chunk is in the directory, and the remainder indexes its tail.
        unsafe {
            let chunk = self.directory_slot(key.0 / Self::CHUNK_LENGTH).load().object();
            Slot::at(chunk.address() + Self::CHUNK_SHAPE.fixed_size() + Words(key.0 % Self::CHUNK_LENGTH))
        }
    }

    /// Makes a root. `new_chunk` allocates an empty chunk without reaching a safepoint.
    pub fn add<E>(
        &self,
        barrier: &Barrier,
        value: SlotValue,
        new_chunk: impl FnOnce() -> Result<Object, E>,
    ) -> Result<GlobalKey, E> {
        let mut keys = self.keys.lock();
        let key = match keys.released.pop().or_else(|| keys.free.pop()) {
            Some(key) => key,
            None => {
                self.directory_slot(keys.chunks).store(new_chunk()?.into());
                let first = keys.chunks * Self::CHUNK_LENGTH;
                keys.chunks += 1;
                keys.free.extend((first + 1..first + Self::CHUNK_LENGTH).rev().map(GlobalKey));
                GlobalKey(first)
            }
        };
        // SAFETY: only a running thread or a pause has a barrier at hand.
        barrier.write(unsafe { self.slot(key) }, value);
        Ok(key)
    }

    /// Gives up a root, from any thread. Its value is let go by [`Globals::clear_released`].
    pub fn release(&self, key: GlobalKey) {
        let mut keys = self.keys.lock();
        keys.released.push(key);
        self.any_released.store(true, Relaxed);
    }

    /// Clears up to `limit` released roots, and says whether there are more.
    pub fn clear_released(&self, barrier: &Barrier, limit: usize) -> bool {
        if !self.any_released.load(Relaxed) {
            return false;
        }
        let Keys { released, free, .. } = &mut *self.keys.lock();
        for key in released.drain(released.len().saturating_sub(limit)..) {
            // SAFETY: as in `add`.
            barrier.write(unsafe { self.slot(key) }, SlotValue::NULL);
            free.push(key);
        }
        self.any_released.store(!released.is_empty(), Relaxed);
        !released.is_empty()
    }

    pub fn for_each_root(&self, visit: &mut dyn FnMut(Slot)) {
        let chunks = self.keys.lock().chunks;
        (0..chunks).for_each(|chunk| visit(self.directory_slot(chunk)));
    }
}

//! The slow paths of allocation that never reach a safepoint.

use super::{Core, Error};
use crate::config::Bytes;
use crate::object::{Address, Header, Object, Words};
use crate::space::{Allocator, RegionKind, Reservation};
use crate::threads::Thread;

/// What every poll secures for its thread.
pub const BUDGET: Bytes = Bytes::kib(32);
const SMALLEST_TLAB: Bytes = Bytes::kib(2);
/// Each refill brings a slow poll, so this also sets how finely allocation is paced.
const LARGEST_TLAB: Bytes = Bytes::kib(128);

/// The free regions that allocation leaves, so that an evacuation can always begin.
pub(super) fn usual_floor(regions: usize) -> usize {
    (regions / 64).max(1)
}

impl Core {
    /// Finds room for an object that is not humongous, when the TLAB has none.
    pub fn refill(&self, thread: &Thread, size: Words) -> Result<Address, Error> {
        thread.barrier.raise_attention();
        let plan = self.plan();
        let share = plan.eden / (16 * self.safepoint.running_mutators().max(1));
        let tlab_size = Words::covering(share.clamp(SMALLEST_TLAB, LARGEST_TLAB));
        // A large object gets a chunk to itself, rather than waste what is left of the TLAB.
        let keeps_tlab = (thread.end.get() - thread.top.get()).0 > tlab_size.0 / 16;
        let mut allocator = self.space.allocator();
        if !keeps_tlab {
            allocator.give_back(&mut thread.replace_tlab(Default::default()));
        }
        let wanted = if keeps_tlab { size } else { tlab_size };
        let spare = || {
            thread.secured.set(Words(0));
            thread.spares.borrow_mut().pop_if(|spare| spare.room() >= size)
        };
        let mut chunk = allocator.carve(RegionKind::Eden, size, wanted, plan.floor).or_else(spare);
        chunk = chunk.or_else(|| allocator.carve(RegionKind::Eden, size, wanted, 0));
        let mut chunk = chunk.ok_or(Error::BudgetExceeded)?;
        let address = chunk.bump(size).expect("the chunk was chosen to fit");
        if chunk.room() > Words(0) {
            allocator.give_back(&mut thread.replace_tlab(chunk));
        }
        Ok(address)
    }

    /// Sets memory aside so that `thread` can allocate `size` in objects that are not humongous.
    pub(super) fn try_secure(&self, thread: &Thread, size: Words) -> Option<()> {
        if thread.secured.get() >= size {
            return Some(());
        }
        let (floor, region) = (self.plan().floor, self.space.geometry.region_words());
        // An object fills less than half a region, so at least half of each chunk gets used.
        let (chunk, count) = if size <= region { (size, 1) } else { (region, (2 * size.0).div_ceil(region.0) - 1) };
        let mut allocator = self.space.allocator();
        thread.retire_spares(&mut allocator);
        if count > 1 && allocator.usage().free < floor + count {
            return None;
        }
        for _ in 0..count {
            thread.spares.borrow_mut().push(allocator.carve(RegionKind::Eden, chunk, chunk, floor)?);
        }
        thread.secured.set(size);
        Some(())
    }

    /// The same, and a TLAB besides. A thread that had only its budget would break into it at once, and so collect
    /// again at every poll, for one object each time.
    pub(super) fn try_secure_with_headroom(&self, thread: &Thread, size: Words) -> Option<()> {
        self.try_secure(thread, size)?;
        let (floor, headroom, mut allocator) = (self.plan().floor, Words::covering(BUDGET), self.space.allocator());
        let Some(tlab) = allocator.carve(RegionKind::Eden, headroom, headroom, floor) else {
            thread.retire_spares(&mut allocator);
            return None;
        };
        allocator.give_back(&mut thread.replace_tlab(tlab));
        Some(())
    }

    pub(super) fn try_reserve(&self, size: Words) -> Option<Reservation> {
        let floor = self.plan().floor;
        self.space.allocator().reserve(size, floor)
    }

    pub fn check_size(&self, size: Bytes) -> Result<Words, Error> {
        if size < self.layout.max_heap { Ok(Words::covering(size)) } else { Err(Error::TooLarge) }
    }

    /// A zeroed humongous object, if there is room without a collection. The caller sets any length at once.
    pub fn allocate_humongous_now(&self, thread: &Thread, header: Header, size: Words) -> Result<Object, Error> {
        let needed = self.space.geometry.regions_for(size);
        let mut held = thread.reservations.borrow_mut();
        let meant = held.iter().position(|held| held.regions().len() == needed);
        let Some(reservation) = meant.map(|position| held.swap_remove(position)).or_else(|| self.try_reserve(size))
        else {
            thread.refused_humongous.set(Some(size));
            return Err(Error::BudgetExceeded);
        };
        self.space.zero_reserved(&reservation, size);
        Ok(self.publish_humongous(thread, reservation, header, size))
    }

    pub fn publish_humongous(&self, thread: &Thread, reservation: Reservation, header: Header, size: Words) -> Object {
        thread.barrier.raise_attention();
        let object = self.space.allocator().make_humongous(reservation, size);
        object.set_header(header);
        object
    }

    pub fn cancel_reservations(thread: &Thread, allocator: &mut Allocator<'_>) {
        thread.reservations.borrow_mut().drain(..).for_each(|reservation| allocator.cancel(reservation));
    }
}

//! The physical memory behind regions: faulting it in, zeroing it, and giving it back.

use core::range::Range;
use std::ops;

use super::allocator::Pool;
use super::{Attributes, Reservation, Space, Usage};
use crate::config::Bytes;
use crate::object::{Address, Words};
use crate::sync::Ordering::Relaxed;
use crate::sync::{fill_words, page_size, zero_cold_words};

const SMALLEST_PAGE: Words = Words::covering(Bytes::kib(4));
/// The most that one call faults in or gives back, which bounds how long it takes: one huge page, or one region
/// if that is larger.
const STEP: Bytes = Bytes::mib(2);
/// How far ahead memory is faulted in at each end of a growing heap, once that end holds twice as much.
const LONGEST_LEAD: Bytes = Bytes::mib(16);
/// An object this large would push most else out of a core's own cache.
const TOO_LARGE_TO_STAY_WARM: Words = Words::covering(Bytes::kib(128));

impl Space {
    fn word_range(&self, regions: impl Into<Range<usize>>) -> Range<usize> {
        let (regions, words) = (regions.into(), self.geometry.region_words().0);
        Range { start: regions.start * words, end: regions.end * words }
    }

    /// Faults in the first `regions` of an unused heap, with their share of the tables.
    pub fn pre_touch(&self, regions: usize) {
        let words = self.word_range(0..regions);
        self.memory[words].iter().step_by(SMALLEST_PAGE.0).for_each(|word| word.store(0, Relaxed));
        let range = self.geometry.base..self.geometry.base + Words(words.end);
        self.marks.clear(range.clone());
        self.cards.pre_touch(range);
        self.allocator().pool.committed.insert_range(..regions);
    }

    /// Faults in a little of the next `regions` to be used, with its share of the tables. Says no if there is no need.
    pub fn fault_in_some(&self, regions: usize) -> bool {
        self.fault_in_around(|pool| pool.free.ones().take(regions).find(|&region| !pool.committed.contains(region)))
    }

    /// Whether enough memory has been used for the first time, since this last said so, to fault in more.
    pub fn take_growth(&self, capacity: Bytes) -> bool {
        let pool = &mut *self.allocator().pool;
        if pool.newly_soiled < self.regions_per_step() {
            return false;
        }
        pool.newly_soiled = 0;
        self.next_ahead(pool, capacity).is_some()
    }

    /// Faults in a little of what a growing heap will need, up to `capacity`. Says no if there is no need.
    pub fn fault_in_ahead(&self, capacity: Bytes) -> bool {
        self.fault_in_around(|pool| self.next_ahead(pool, capacity))
    }

    /// The farthest comes first, so that a program that catches up faults in other pages, and not the same ones.
    fn next_ahead(&self, pool: &Pool, capacity: Bytes) -> Option<usize> {
        let region_size = self.geometry.region_size();
        let lead = |in_use: usize| (in_use / 2).min(LONGEST_LEAD.0.div_ceil(region_size.0));
        let Usage { eden, survivor, old, humongous, .. } = pool.usage;
        let bottom = pool.free.ones().take(lead(eden + survivor + old));
        let top = pool.free.ones().rev().take(lead(humongous));
        // A step past the capacity might be given back at once, and faulted in again for ever.
        let has_room = || region_size * (pool.committed.count_ones(..) + self.regions_per_step()) <= capacity;
        top.chain(bottom).filter(|&region| !pool.committed.contains(region)).last().filter(|_| has_room())
    }

    fn regions_per_step(&self) -> usize {
        (STEP.0 / self.geometry.region_bytes).max(1)
    }

    /// Faults in the step of memory that holds the region that `choose` gives, if any.
    fn fault_in_around(&self, choose: impl FnOnce(&Pool) -> Option<usize>) -> bool {
        let (chosen, step) = (choose(&self.allocator().pool), self.regions_per_step());
        let Some(first) = chosen.map(|region| region - region % step) else { return false };
        let run = first..(first + step).min(self.geometry.region_count());
        let words = self.word_range(run.clone());
        self.memory.fault_in(words);
        self.marks.fault_in(words);
        self.cards.fault_in(words);
        // Only now, or a pause could take the step for ready, and a release meanwhile would lose count of it.
        self.allocator().pool.committed.insert_range(run);
        true
    }

    /// Gives back some free memory if more than `keep` regions are committed. Says whether there may be more to do.
    pub fn release_excess(&self, keep: usize) -> bool {
        let pool = &mut *self.allocator().pool;
        let excess = pool.committed.count_ones(..).saturating_sub(keep);
        let step = self.regions_per_step().min(excess);
        let Some(last) = pool.committed.intersection(&pool.free).next_back().filter(|_| excess > 0) else {
            return false;
        };
        let spare = |index: &usize| pool.free.contains(*index) && pool.committed.contains(*index);
        let run = (0..=last).rev().take(step).take_while(spare).last().unwrap_or(last)..last + 1;
        // The system gives back whole pages, and a page may hold several regions.
        let per_page = (page_size().0 / self.geometry.region_bytes).max(1);
        let run = run.start.next_multiple_of(per_page)..run.end - run.end % per_page;
        // SAFETY: the regions are whole pages and are free, and the lock keeps them so.
        let released = !run.is_empty() && unsafe { self.memory.release(self.word_range(run.clone())) }.is_ok();
        if released {
            pool.committed.remove_range(run.clone());
            // Only Linux promises zeros.
            if cfg!(target_os = "linux") {
                pool.soiled.remove_range(run);
            }
        }
        released
    }

    /// Zeroes what an object of `size` would take of `reservation`. The holder may then write to all of it, which
    /// from now on counts as soiled even if it is cancelled.
    pub fn zero_reserved(&self, reservation: &Reservation, size: Words) {
        let (end, mut allocator) = (self.geometry.bottom(reservation.first()) + size, self.allocator());
        let soiled: Vec<_> = reservation.regions().filter(|&region| allocator.pool.soil(region)).collect();
        drop(allocator);
        for bounds in soiled.into_iter().map(|region| self.geometry.bounds(region)) {
            let part = bounds.start..end.clamp(bounds.start, bounds.end);
            // SAFETY: reserved regions are their holder's alone.
            unsafe {
                if size < TOO_LARGE_TO_STAY_WARM {
                    self.zero(part);
                } else {
                    zero_cold_words(part.start.as_ptr(), (part.end - part.start).0);
                }
            }
        }
    }

    /// [`Space::zero`] for a new object in eden.
    ///
    /// # Safety
    /// As for that.
    #[inline(always)]
    pub unsafe fn zero_new(&self, range: ops::Range<Address>) {
        let size = range.end - range.start;
        // An eden that will be evacuated is used again and again, and so is in the cache. One to be promoted is not.
        let is_cold = size >= TOO_LARGE_TO_STAY_WARM && !self.attributes_at(range.start).has(Attributes::YOUNG);
        // SAFETY: passed on to the caller.
        unsafe { if is_cold { zero_cold_words(range.start.as_ptr(), size.0) } else { self.zero(range) } }
    }

    /// # Safety
    /// `range` is heap memory that the caller has to itself.
    #[inline(always)]
    pub unsafe fn zero(&self, range: ops::Range<Address>) {
        // SAFETY: passed on to the caller.
        unsafe { fill_words(range.start.as_ptr(), (range.end - range.start).0, 0) };
    }
}

#[cfg(test)]
mod tests {
    use super::super::SpaceSettings;
    use super::*;

    fn space() -> Space {
        let settings =
            SpaceSettings { regions: 512, region_size: Bytes::kib(32), track_all: false, poison_freed: false };
        Space::new(settings).unwrap()
    }

    #[test]
    fn faulting_in_goes_a_step_at_a_time_and_changes_nothing() {
        let space = space();
        space.memory[7].store(7, Relaxed);
        assert_eq!((0..10).take_while(|_| space.fault_in_some(130)).count(), 3);
        assert_eq!(space.memory[7].load(Relaxed), 7);
    }

    #[test]
    fn a_growing_heap_is_faulted_in_ahead_by_half_its_size_and_within_its_capacity() {
        let (space, all) = (space(), Bytes::mib(16));
        assert!(!space.take_growth(all) && !space.fault_in_ahead(all));
        let words = space.geometry.region_words();
        (0..256).for_each(|_| _ = space.allocator().carve(super::super::RegionKind::Eden, words, words, 0));
        assert!(space.take_growth(all) && !space.take_growth(all));
        assert!(!space.fault_in_ahead(Bytes::mib(9)));
        assert!(space.fault_in_ahead(all));
        assert!(space.allocator().pool.committed.ones().eq((0..256).chain(320..384)));
        assert!(space.fault_in_ahead(all) && !space.fault_in_ahead(all));
        assert!(space.allocator().pool.committed.ones().eq(0..384));
    }

    #[test]
    fn what_was_written_to_a_cancelled_reservation_is_zeroed_for_the_next() {
        let (space, size) = (space(), Words(10_000));
        for _ in 0..2 {
            let reservation = space.allocator().reserve_run(0..3);
            space.zero_reserved(&reservation, size);
            assert!(space.memory[..size.0].iter().all(|word| word.swap(1, Relaxed) == 0));
            space.allocator().cancel(reservation);
        }
    }

    #[test]
    fn zeroing_a_reservation_clears_exactly_the_object() {
        for size in [Words(3001), Words(40_001), Words(40_008)] {
            let space = space();
            let reservation = space.allocator().reserve_run(0..10);
            space.allocator().pool.soiled.insert_range(..);
            let words = &space.memory[space.word_range(0..11)];
            words.iter().for_each(|word| word.store(1, Relaxed));
            space.zero_reserved(&reservation, size);
            assert!(words.iter().enumerate().all(|(at, word)| word.load(Relaxed) == usize::from(at >= size.0)));
        }
    }
}

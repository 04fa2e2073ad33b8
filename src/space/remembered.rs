//! A region's remembered set: the slots in other tenured regions that may refer into it.
//!
//! The set is a hash table from each referring region to its cards. New entries first collect in a short list and
//! join the table in bulk, which drops duplicates and keeps hashing off the common path. A referring region with
//! too many entries is coarsened to "all of it", so the set never outgrows the region that owns it by much.
//!
//! Entries are not removed when a slot is overwritten or its region is freed. Each carries its region's
//! incarnation instead, and readers skip those that are out of date.

use hashbrown::HashMap;

use super::{Geometry, RegionId};
use crate::object::{Slot, Words};

const WORD_INDEX_BITS: u32 = 36;
/// Incarnations count modulo this.
pub const INCARNATIONS: u32 = 1 << (u64::BITS - WORD_INDEX_BITS);

/// A referring slot, with the incarnation of its region.
#[derive(Clone, Copy)]
pub struct Entry(u64);

impl Entry {
    #[inline(always)]
    pub fn new(geometry: &Geometry, slot: Slot, incarnation: u32) -> Entry {
        Entry(geometry.word_index(slot.address()) as u64 | u64::from(incarnation) << WORD_INDEX_BITS)
    }

    #[inline(always)]
    fn word_index(self) -> usize {
        (self.0 & ((1 << WORD_INDEX_BITS) - 1)) as usize
    }

    #[inline(always)]
    fn incarnation(self) -> u32 {
        (self.0 >> WORD_INDEX_BITS) as u32
    }
}

/// Where references into a region may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referrer {
    Slot(Slot),
    WholeRegion(RegionId),
}

enum Cards {
    /// Word offsets in the referring region: the card in the high bits, and the slot within it in the low six.
    Exact(Vec<u32>),
    All,
}

struct Source {
    incarnation: u32,
    cards: Cards,
}

#[derive(Default)]
pub struct RememberedSet {
    recent: Vec<Entry>,
    sources: HashMap<RegionId, Source>,
    exact_slots: usize,
    coarse_regions: usize,
}

impl RememberedSet {
    /// `incarnation_of` gives each region's current incarnation. Says whether the recent entries joined the table.
    #[inline(always)]
    pub fn add(&mut self, entry: Entry, geometry: &Geometry, incarnation_of: impl Fn(RegionId) -> u32) -> bool {
        self.recent.push(entry);
        // Waiting for at least the table's size keeps the cost of merging constant for each entry.
        let is_due = self.recent.len() >= self.exact_slots.max(geometry.region_words().0 / 2);
        if is_due {
            self.merge_recent(geometry, &incarnation_of);
        }
        is_due
    }

    /// Moves the recent entries into the table, and drops what is out of date.
    #[cold]
    pub fn merge_recent(&mut self, geometry: &Geometry, incarnation_of: &dyn Fn(RegionId) -> u32) {
        let region_words = geometry.region_words().0;
        self.sources.retain(|&region, source| source.incarnation == incarnation_of(region));
        for entry in self.recent.drain(..) {
            let region = RegionId::from_index(entry.word_index() / region_words);
            let incarnation = incarnation_of(region);
            if entry.incarnation() == incarnation {
                let new_source = || Source { incarnation, cards: Cards::Exact(Vec::new()) };
                if let Cards::Exact(offsets) = &mut self.sources.entry(region).or_insert_with(new_source).cards {
                    offsets.push((entry.word_index() % region_words) as u32);
                }
            }
        }
        let mut sizes = Vec::with_capacity(self.sources.len());
        for (&region, source) in &mut self.sources {
            if let Cards::Exact(offsets) = &mut source.cards {
                offsets.sort();
                offsets.dedup();
                sizes.push((offsets.len(), region));
            }
        }
        self.coarse_regions = self.sources.len() - sizes.len();
        self.exact_slots = sizes.iter().map(|&(size, _)| size).sum();
        self.coarsen(sizes, region_words);
    }

    /// Coarsens the largest sources, until each is cheaper to list than to walk and all fit the budget.
    fn coarsen(&mut self, mut sizes: Vec<(usize, RegionId)>, region_words: usize) {
        let (source_limit, total_limit) = (region_words / 4, region_words * 2);
        sizes.sort_unstable();
        while let Some((size, region)) = sizes.pop()
            && (size > source_limit || self.exact_slots > total_limit)
        {
            self.sources.get_mut(&region).expect("sizes come from the table").cards = Cards::All;
            self.exact_slots -= size;
            self.coarse_regions += 1;
        }
    }

    /// Visits each entry that is not out of date. A slot may come more than once.
    #[inline(always)]
    pub fn for_each(
        &self,
        geometry: &Geometry,
        incarnation_of: impl Fn(RegionId) -> u32,
        mut visit: impl FnMut(RegionId, Referrer),
    ) {
        // SAFETY: an entry is made from a slot, and its region has not been freed since.
        let slot_at = |address| Referrer::Slot(unsafe { Slot::at(address) });
        for entry in &self.recent {
            let address = geometry.base + Words(entry.word_index());
            let region = geometry.region_of(address);
            if entry.incarnation() == incarnation_of(region) {
                visit(region, slot_at(address));
            }
        }
        for (&region, source) in self.sources.iter().filter(|(id, source)| source.incarnation == incarnation_of(**id)) {
            match &source.cards {
                Cards::All => visit(region, Referrer::WholeRegion(region)),
                Cards::Exact(offsets) => {
                    for &offset in offsets {
                        visit(region, slot_at(geometry.bottom(region) + Words(offset as usize)));
                    }
                }
            }
        }
    }

    pub fn is_tiny(&self) -> bool {
        self.recent.capacity() <= 64 && self.sources.is_empty()
    }

    /// At most how many slots a scan of this set reads.
    pub fn slots_to_scan(&self, geometry: &Geometry) -> usize {
        self.recent.len() + self.exact_slots + self.coarse_regions * geometry.region_words().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Bytes;
    use crate::object::Address;

    fn geometry() -> Geometry {
        Geometry::new(Address(1 << 40), 64, Bytes::kib(32))
    }

    fn slot(region: u32, offset: usize) -> Slot {
        // SAFETY: these tests never read the slot.
        unsafe { Slot::at(geometry().bottom(RegionId(region)) + Words(offset)) }
    }

    fn filled(slots: impl Iterator<Item = Slot>) -> RememberedSet {
        let mut set = RememberedSet::default();
        slots.for_each(|slot| _ = set.add(Entry::new(&geometry(), slot, 0), &geometry(), |_| 0));
        set
    }

    fn referrers(set: &RememberedSet, incarnation_of: impl Fn(RegionId) -> u32) -> Vec<Referrer> {
        let mut found = Vec::new();
        set.for_each(&geometry(), incarnation_of, |_, referrer| found.push(referrer));
        found
    }

    #[test]
    fn a_slot_written_a_million_times_is_one_entry() {
        let mut set = filled(std::iter::repeat_n(slot(0, 0), 1_000_000));
        assert!(set.slots_to_scan(&geometry()) <= geometry().region_words().0);
        set.merge_recent(&geometry(), &|_| 0);
        assert_eq!(referrers(&set, |_| 0), [Referrer::Slot(slot(0, 0))]);
    }

    #[test]
    fn entries_of_a_freed_region_are_skipped_before_and_after_merging() {
        let mut set = filled([slot(1, 5), slot(2, 7)].into_iter());
        let one_was_freed = |region| u32::from(region == RegionId(1));
        assert_eq!(referrers(&set, one_was_freed), [Referrer::Slot(slot(2, 7))]);
        set.merge_recent(&geometry(), &|_| 0);
        assert_eq!(referrers(&set, one_was_freed), [Referrer::Slot(slot(2, 7))]);
    }

    #[test]
    fn coarsening_bounds_memory_and_loses_no_slot() {
        let slots = || (0..64).flat_map(|region| (0..500 + region as usize * 20).map(move |at| slot(region, at)));
        let mut set = filled(slots());
        set.merge_recent(&geometry(), &|_| 0);
        assert!(set.exact_slots <= 2 * geometry().region_words().0);
        assert!(set.exact_slots > 0);
        let found = referrers(&set, |_| 0);
        for slot in slots().step_by(97) {
            let whole = Referrer::WholeRegion(geometry().region_of(slot.address()));
            assert!(found.contains(&whole) || found.contains(&Referrer::Slot(slot)));
        }
    }
}

//! A region's remembered set: the slots in other tenured regions that may refer into it.
//!
//! The set is a hash table from each referring region to its cards. New entries first collect in a list, which keeps
//! hashing off the common path. Once that is long they join the table a chunk at a time, which drops duplicates and
//! never holds up a pause. When there are too many cards, the regions with the most are coarsened to "all of it", so
//! the set never outgrows the region that owns it by much.
//!
//! Entries are not removed when a slot is overwritten or its region is freed. Each carries its region's
//! incarnation instead, and readers skip those that are out of date.

use hashbrown::HashMap;

use super::bitmap::{CELL_BITS, set_bits};
use super::{Geometry, RegionId};
use crate::object::{Slot, Words};
use crate::sync::prefetch;

/// The list comes in pieces of one size, so that growing it copies nothing and its memory is easy to reuse.
const CHUNK_ENTRIES: usize = if cfg!(g1gc_loom) { 32 } else { 128 };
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

struct Source {
    incarnation: u32,
    /// Each card's number in the region, with a bit for each of its slots. Nothing, once coarsened.
    cards: Option<HashMap<u32, usize>>,
    /// What a scan reads.
    slots: usize,
}

impl Source {
    fn card_count(&self) -> usize {
        self.cards.as_ref().map_or(0, HashMap::len)
    }
}

#[derive(Default)]
pub struct RememberedSet {
    newest: Vec<Entry>,
    full_chunks: Vec<Vec<Entry>>,
    sources: HashMap<RegionId, Source>,
    /// Sums over the sources.
    cards: usize,
    slots: usize,
    merged_since_tidying: usize,
}

impl RememberedSet {
    /// `incarnation_of` gives each region's current incarnation. Says whether entries joined the table.
    #[inline(always)]
    pub fn add(&mut self, entry: Entry, geometry: &Geometry, incarnation_of: impl Fn(RegionId) -> u32) -> bool {
        self.newest.push(entry);
        // Releasing the set's lock waits for the store.
        prefetch(self.newest.as_ptr_range().end.addr() + 64);
        self.newest.len() == CHUNK_ENTRIES && self.close_chunk(geometry, &incarnation_of)
    }

    #[inline(never)]
    fn close_chunk(&mut self, geometry: &Geometry, incarnation_of: &dyn Fn(RegionId) -> u32) -> bool {
        let region_words = geometry.region_words().0;
        self.full_chunks.push(std::mem::replace(&mut self.newest, Vec::with_capacity(CHUNK_ENTRIES)));
        [0, 64].into_iter().for_each(|offset| prefetch(self.newest.as_ptr().addr() + offset));
        let is_due = !self.sources.is_empty() || self.full_chunks.len() * CHUNK_ENTRIES >= region_words / 2;
        if is_due {
            // Two for each that is added, so that the list drains.
            (0..2).for_each(|_| self.merge_chunk(geometry, incarnation_of));
            // Seldom enough to cost little for each entry.
            if self.cards > region_words / 4 || self.merged_since_tidying > region_words.max(self.sources.len()) {
                self.tidy(geometry, incarnation_of);
            }
        }
        is_due
    }

    fn merge_chunk(&mut self, geometry: &Geometry, incarnation_of: &dyn Fn(RegionId) -> u32) {
        for entry in self.full_chunks.pop().unwrap_or_default() {
            let address = geometry.base + Words(entry.word_index());
            let (region, incarnation) = (geometry.region_of(address), entry.incarnation());
            if incarnation != incarnation_of(region) {
                continue;
            }
            let new_source = || Source { incarnation, cards: Some(HashMap::new()), slots: 0 };
            let source = self.sources.entry(region).or_insert_with(new_source);
            (self.cards, self.slots) = (self.cards - source.card_count(), self.slots - source.slots);
            if source.incarnation != incarnation {
                *source = new_source();
            }
            if let Some(cards) = &mut source.cards {
                let Words(offset) = address - geometry.bottom(region);
                let (card, bit) = (cards.entry((offset / CELL_BITS) as u32).or_default(), 1 << (offset % CELL_BITS));
                source.slots += usize::from(*card & bit == 0);
                *card |= bit;
            }
            (self.cards, self.slots) = (self.cards + source.card_count(), self.slots + source.slots);
        }
        self.merged_since_tidying += CHUNK_ENTRIES;
    }

    /// Drops the sources that are out of date, and coarsens large ones until there is room to grow.
    #[cold]
    fn tidy(&mut self, geometry: &Geometry, incarnation_of: &dyn Fn(RegionId) -> u32) {
        let region_words = geometry.region_words().0;
        self.sources.retain(|&region, source| source.incarnation == incarnation_of(region));
        self.cards = self.sources.values().map(Source::card_count).sum();
        while self.cards > region_words / 5 {
            let mean = self.cards / self.sources.values().filter(|source| source.cards.is_some()).count();
            for source in self.sources.values_mut() {
                if source.card_count() >= mean && self.cards > region_words / 5 {
                    self.cards -= source.card_count();
                    (source.cards, source.slots) = (None, region_words);
                }
            }
        }
        self.slots = self.sources.values().map(|source| source.slots).sum();
        self.merged_since_tidying = 0;
    }

    /// Drops every entry that is out of date.
    pub fn purge(&mut self, geometry: &Geometry, incarnation_of: &dyn Fn(RegionId) -> u32) {
        self.full_chunks.push(std::mem::take(&mut self.newest));
        while !self.full_chunks.is_empty() {
            self.merge_chunk(geometry, incarnation_of);
        }
        self.tidy(geometry, incarnation_of);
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
        for entry in self.full_chunks.iter().flatten().chain(&self.newest) {
            let address = geometry.base + Words(entry.word_index());
            let region = geometry.region_of(address);
            if entry.incarnation() == incarnation_of(region) {
                visit(region, slot_at(address));
            }
        }
        for (&region, source) in self.sources.iter().filter(|(id, source)| source.incarnation == incarnation_of(**id)) {
            let Some(cards) = &source.cards else {
                visit(region, Referrer::WholeRegion(region));
                continue;
            };
            for (&card, &slots) in cards {
                let start = geometry.bottom(region) + Words(card as usize * CELL_BITS);
                set_bits(slots).for_each(|word| visit(region, slot_at(start + Words(word))));
            }
        }
    }

    pub fn is_tiny(&self) -> bool {
        self.full_chunks.is_empty() && self.sources.is_empty()
    }

    /// At most how many slots a scan of this set reads.
    pub fn slots_to_scan(&self) -> usize {
        self.newest.len() + self.full_chunks.len() * CHUNK_ENTRIES + self.slots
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
        assert!(set.slots_to_scan() <= CHUNK_ENTRIES);
        set.purge(&geometry(), &|_| 0);
        assert_eq!(referrers(&set, |_| 0), [Referrer::Slot(slot(0, 0))]);
    }

    #[test]
    fn entries_of_a_freed_region_are_skipped_before_and_after_merging() {
        let mut set = filled([slot(1, 5), slot(2, 7)].into_iter());
        let one_was_freed = |region| u32::from(region == RegionId(1));
        assert_eq!(referrers(&set, one_was_freed), [Referrer::Slot(slot(2, 7))]);
        set.purge(&geometry(), &|_| 0);
        assert_eq!(referrers(&set, one_was_freed), [Referrer::Slot(slot(2, 7))]);
    }

    #[test]
    fn a_reused_region_keeps_only_its_new_entries() {
        let mut set = filled([slot(1, 5)].into_iter());
        set.purge(&geometry(), &|_| 0);
        (0..CHUNK_ENTRIES).for_each(|_| _ = set.add(Entry::new(&geometry(), slot(1, 9), 1), &geometry(), |_| 1));
        assert_eq!((referrers(&set, |_| 1), set.slots_to_scan()), (vec![Referrer::Slot(slot(1, 9))], 1));
    }

    #[test]
    fn coarsening_bounds_memory_and_loses_no_slot() {
        let slots = || (0..64).flat_map(|region| (0..500 + region as usize * 20).map(move |at| slot(region, at * 2)));
        let mut set = filled(slots());
        set.purge(&geometry(), &|_| 0);
        assert!((1..=geometry().region_words().0 / 4).contains(&set.cards));
        assert!(set.sources.values().any(|source| source.cards.is_none()));
        let found = referrers(&set, |_| 0);
        for slot in slots().step_by(97) {
            let whole = Referrer::WholeRegion(geometry().region_of(slot.address()));
            assert!(found.contains(&whole) || found.contains(&Referrer::Slot(slot)));
        }
    }
}

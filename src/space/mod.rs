//! The heap's memory: regions, and the tables that describe them.

mod allocator;
mod bitmap;
mod buffer;
mod cards;
mod commit;
mod free_lists;
mod geometry;
mod marked_sizes;
mod marks;
mod modified;
mod region;
mod remembered;
mod walk;

use std::hint::select_unpredictable;
use std::io;

pub use allocator::{Allocator, Reservation, Usage, highest_run};
pub use buffer::Buffer;
pub use cards::{CARD_SIZE, CardTable};
pub use free_lists::FreeLists;
pub use geometry::{Geometry, RegionId};
pub use marks::{MarkBuffer, Marks};
pub use modified::ModifiedCards;
pub use region::{AttributeTable, Attributes, Region, RegionKind};
pub use remembered::{Referrer, RememberedSet};
pub use walk::Walk;

use crate::config::Bytes;
use crate::object::{Address, HashState, Object, Slot, Words};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex, Table};

/// What is fixed about a space.
#[derive(Clone, Copy)]
pub struct SpaceSettings {
    pub regions: usize,
    pub region_size: Bytes,
    /// Whether every old region has a remembered set, always.
    pub track_all: bool,
    pub poison_freed: bool,
}

pub struct Space {
    pub geometry: Geometry,
    pub attributes: AttributeTable,
    pub marks: Marks,
    pub cards: CardTable,
    pub modified: ModifiedCards,
    pub settings: SpaceSettings,
    regions: Box<[Region]>,
    pool: Mutex<allocator::Pool>,
    discarded_sets: Mutex<Vec<RememberedSet>>,
    /// Changes only in a pause.
    most_remembered: AtomicUsize,
    memory: Table,
}

impl Space {
    pub fn new(settings: SpaceSettings) -> io::Result<Space> {
        let SpaceSettings { regions, region_size, .. } = settings;
        let memory = Table::reserve(Words::covering(region_size * regions).0, region_size.0)?;
        let geometry = Geometry::new(Address::of(&memory[0]), regions, region_size);
        Ok(Space {
            geometry,
            attributes: AttributeTable::new(regions),
            marks: Marks::new(geometry)?,
            cards: CardTable::new(geometry)?,
            modified: ModifiedCards::new(geometry)?,
            settings,
            regions: (0..regions).map(|_| Region::default()).collect(),
            pool: Mutex::new(allocator::Pool::new(regions)),
            discarded_sets: Mutex::default(),
            most_remembered: AtomicUsize::new(usize::MAX),
            memory,
        })
    }

    #[inline(always)]
    pub fn region(&self, region: RegionId) -> &Region {
        &self.regions[region.index()]
    }

    #[inline(always)]
    pub fn region_at(&self, address: Address) -> &Region {
        self.region(self.geometry.region_of(address))
    }

    #[inline(always)]
    pub fn attributes_at(&self, address: Address) -> Attributes {
        self.attributes.get(self.geometry.region_of(address))
    }

    pub fn regions_where(&self, wanted: impl Fn(RegionKind) -> bool) -> impl Iterator<Item = RegionId> {
        self.geometry.regions().filter(move |&region| wanted(self.region(region).kind()))
    }

    /// The allocated part of `region`.
    pub fn used(&self, region: RegionId) -> Words {
        self.region(region).top() - self.geometry.bottom(region)
    }

    /// The object that humongous `region` is part of.
    pub fn humongous_object(&self, region: RegionId) -> Object {
        debug_assert!(self.region(region).kind().is_humongous());
        let start = RegionId(self.region(region).humongous_start.load(Relaxed));
        // SAFETY: a humongous object starts at the bottom of its first region.
        unsafe { Object::at(self.geometry.bottom(start)) }
    }

    /// The regions of the humongous object that starts in `start`.
    pub fn humongous_regions(&self, start: RegionId) -> impl ExactSizeIterator<Item = RegionId> + use<> {
        let object = self.humongous_object(start);
        let count = self.geometry.regions_for(object.base_size(object.header().shape()));
        (start.index()..start.index() + count).map(RegionId::from_index)
    }

    pub fn is_tracked(&self, region: RegionId) -> bool {
        self.attributes.get(region).has(Attributes::TRACKED)
    }

    /// From now on, barriers log references into `region`. Older ones are for the caller to find.
    pub fn track(&self, region: RegionId) {
        self.attributes.add(region, Attributes::TRACKED);
    }

    pub fn track_humongous(&self) {
        self.allocator().humongous_starts().into_iter().for_each(|start| self.track(start));
    }

    /// Drops the remembered set of `region`, unless all are kept.
    pub fn untrack(&self, region: RegionId) {
        if !self.settings.track_all {
            self.attributes.remove(region, Attributes::TRACKED);
            self.clear_remembered(region);
        }
    }

    pub fn clear_remembered(&self, region: RegionId) {
        let set = std::mem::take(&mut *self.region(region).remembered.lock());
        if !set.is_tiny() {
            self.discarded_sets.lock().push(set);
        }
    }

    /// Frees the sets that were cleared. That can make the allocator return memory to the system, which takes
    /// milliseconds, so it is for a thread that nothing waits for.
    pub fn free_discarded_sets(&self) {
        let sets = std::mem::take(&mut *self.discarded_sets.lock());
        drop(sets);
    }

    pub fn has_discarded_sets(&self) -> bool {
        !self.discarded_sets.lock().is_empty()
    }

    /// An address in the region that `slot` refers into, or else in its own, and whether that is another region whose
    /// remembered set is kept.
    ///
    /// It does not branch on what the slot holds.
    #[inline(always)]
    pub fn tracked_target(&self, slot: Slot) -> (Address, bool) {
        let value = slot.load();
        let target =
            select_unpredictable(self.geometry.referent(value).is_some(), Address(value.bits()), slot.address());
        let is_elsewhere = !self.geometry.same_region(slot.address().0, target.0);
        (target, is_elsewhere & self.attributes_at(target).has(Attributes::TRACKED))
    }

    /// Puts `slot`, of a tenured region, in the remembered set of the region that it refers into, if that is kept.
    #[inline(always)]
    pub fn remember(&self, slot: Slot) {
        if let (target, true) = self.tracked_target(slot) {
            let entry = remembered::Entry::new(&self.geometry, slot, self.region_at(slot.address()).incarnation());
            let mut set = self.region_at(target).remembered.lock();
            let has_merged = set.add(entry, &self.geometry, |region| self.region(region).incarnation());
            if has_merged && set.slots_to_scan() > self.most_remembered.load(Relaxed) {
                self.attributes.remove(self.geometry.region_of(target), Attributes::TRACKED);
            }
        }
    }

    /// Has a region drop out of tracking once a scan of its remembered set would read more than `slots`. It is too
    /// popular to evacuate, and more entries would only cost time. Does nothing if all sets are kept.
    pub fn limit_remembered_sets(&self, slots: usize) {
        if !self.settings.track_all {
            self.most_remembered.store(slots, Relaxed);
        }
    }

    /// Clears the marks of `region` and takes it out of the snapshot.
    pub fn forget_marks(&self, region: RegionId) {
        if self.marks.sizes.of(region) > Words(0) {
            let snapshot = self.marks.snapshot(region);
            let only_first = self.region(region).kind().is_humongous();
            self.marks.clear(snapshot.start..if only_first { snapshot.start + Words(1) } else { snapshot.end });
            self.marks.sizes.reset(region);
        }
        self.marks.set_limit(region, self.geometry.bottom(region));
    }

    /// Once marking is over: the size of the live objects of a region that is not humongous.
    pub fn live(&self, region: RegionId) -> Words {
        self.marks.sizes.of(region) + (self.region(region).top() - self.marks.limit(region))
    }

    /// Visits the remembered set of `target`, each entry with the region that it is in.
    #[inline(always)]
    pub fn for_each_referrer(&self, target: RegionId, visit: impl FnMut(RegionId, Referrer)) {
        let incarnation_of = |region| self.region(region).incarnation();
        self.region(target).remembered.lock().for_each(&self.geometry, incarnation_of, visit);
    }

    /// At most how many slots a scan of the remembered set of `target` reads.
    pub fn remembered_slots(&self, target: RegionId) -> usize {
        self.region(target).remembered.lock().slots_to_scan()
    }

    /// Outdates every remembered-set entry that names a slot of `region`.
    fn outdate_slots(&self, region: RegionId) {
        let next = (self.region(region).incarnation() + 1) % remembered::INCARNATIONS;
        self.region(region).incarnation.store(next, Relaxed);
        // Half-way round, purge what is outdated, so that no entry lives to see its number come back.
        if next.is_multiple_of(remembered::INCARNATIONS / 2) {
            for target in &self.regions {
                target.remembered.lock().purge(&self.geometry, &|region| self.region(region).incarnation());
            }
        }
    }

    /// A hash of `object` that no move changes.
    #[inline]
    pub fn identity_hash(&self, object: Object) -> u64 {
        let header = object.header();
        match header.hash_state() {
            HashState::Stored => return object.stored_hash(header),
            HashState::Unused => object.update_header(|header| header.with_hash_state(HashState::FromAddress)),
            HashState::FromAddress => {}
        }
        self.address_hash(object)
    }

    /// The hash of an object that has not moved since it was first hashed.
    #[inline]
    pub fn address_hash(&self, object: Object) -> u64 {
        let salt = u64::from(self.region_at(object.address()).salt.load(Relaxed));
        // Both steps are one-to-one, so distinct positions and salts give distinct hashes.
        let spread = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = spread(spread(self.geometry.word_index(object.address()) as u64 ^ salt << 36));
        mixed ^ mixed >> 32
    }
}

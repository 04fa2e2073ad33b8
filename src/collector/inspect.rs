//! Looking at a stopped heap: the verifier, a census, paths from roots, and remembered sets.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::Core;
use crate::config::Bytes;
use crate::object::{Address, Layout, Object, Reference, Shape, Slot, Strength};
use crate::phase::verify::Corruption;
use crate::space::{CARD_SIZE, Referrer, RegionId, RegionKind};
use crate::threads::{StoppedWorld, Thread};

/// The reachable objects of one type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CensusEntry {
    /// The Rust type's name, or the name of a shape made at run time.
    pub name: String,
    /// How many there are.
    pub count: usize,
    /// Their size, headers included.
    pub size: Bytes,
}

/// One object on a path from a root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathStep {
    /// The name of its type.
    pub name: String,
    /// The word of it, counting its header as 0, that refers to the next. Nothing for the last.
    pub word: Option<usize>,
}

/// A region, as it was when asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegionInfo {
    /// What it holds.
    pub kind: RegionKind,
    /// How much of it is allocated.
    pub used: Bytes,
    /// Whether it has a remembered set.
    pub is_tracked: bool,
}

/// An entry of a remembered set: a card that may hold a reference into the region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RememberedCard {
    /// The card's number: its offset in the heap, over 512 bytes.
    pub card: usize,
    /// The region that the card is in.
    pub referring_region: usize,
}

impl Core {
    /// Runs `look`, which changes no object, with the world stopped.
    fn inspect<R>(&self, thread: &Thread, look: impl FnOnce(&StoppedWorld<'_>) -> R) -> R {
        self.clear_all_released(thread);
        loop {
            if let Some(world) = self.stop_world(thread) {
                return look(&world);
            }
        }
    }

    pub fn verify(&self, thread: &Thread) -> Result<(), Corruption> {
        self.inspect(thread, |world| self.verify_stopped(world))
    }

    /// Visits what `roots` keep alive, nearest first, each with the object and slot that it was reached through.
    fn traverse(&self, roots: &[Slot], mut visit: impl FnMut(Object, Option<(Object, Slot)>)) {
        let geometry = self.space.geometry;
        let mut reached = FixedBitSet::with_capacity(geometry.size.0);
        let mut waiting_for_key = HashMap::<Object, Vec<Reference>>::new();
        let mut edges: VecDeque<_> = roots.iter().map(|&root| (None, root)).collect();
        while let Some((holder, slot)) = edges.pop_front() {
            let is_new = |object: &Object| !reached.put(geometry.word_index(object.address()));
            let Some(object) = geometry.referent(slot.load()).filter(is_new) else { continue };
            visit(object, holder.map(|holder| (holder, slot)));
            let released = waiting_for_key.remove(&object).unwrap_or_default();
            edges.extend(released.into_iter().map(|ephemeron| (Some(ephemeron.object()), ephemeron.value())));
            let (shape, mut weak_slots) = (object.header().shape(), None);
            if matches!(shape.layout(), Layout::Reference(strength) if strength != Strength::Soft) {
                // SAFETY: the layout says so.
                let reference = unsafe { Reference::new(object) };
                let key = geometry.referent(reference.referent().load());
                if let Some(key) = key.filter(|key| !reached.contains(geometry.word_index(key.address()))) {
                    waiting_for_key.entry(key).or_default().push(reference);
                    weak_slots = Some([reference.referent(), reference.value()]);
                }
            }
            object.for_each_slot(shape, |slot| {
                if geometry.referent(slot.load()).is_some() && !weak_slots.is_some_and(|weak| weak.contains(&slot)) {
                    edges.push_back((Some(object), slot));
                }
            });
        }
    }

    pub fn census(&self, thread: &Thread) -> Vec<CensusEntry> {
        let mut by_shape = HashMap::<usize, (&Shape, usize, Bytes)>::new();
        self.inspect(thread, |world| {
            self.traverse(&self.roots(world), |object, _| {
                let header = object.header();
                let (_, count, size) =
                    by_shape.entry(header.shape_address()).or_insert((header.shape(), 0, Bytes::ZERO));
                *count += 1;
                *size += object.size(header).bytes();
            });
        });
        // One type may have several copies of its shape.
        let mut by_name = HashMap::<&str, CensusEntry>::new();
        for (shape, count, size) in by_shape.into_values() {
            let none = || CensusEntry { name: shape.name().to_owned(), count: 0, size: Bytes::ZERO };
            let entry = by_name.entry(shape.name()).or_insert_with(none);
            (entry.count, entry.size) = (entry.count + count, entry.size + size);
        }
        let mut census: Vec<_> = by_name.into_values().collect();
        census.sort_by(|one, other| other.size.cmp(&one.size).then_with(|| one.name.cmp(&other.name)));
        census
    }

    /// A shortest path to the object that `target` gives once the world has stopped.
    pub fn path_to(&self, thread: &Thread, target: impl FnOnce() -> Option<Object>) -> Option<Vec<PathStep>> {
        self.inspect(thread, |world| {
            let (target, mut reached_through) = (target()?, HashMap::new());
            self.traverse(&self.roots(world), |object, through| _ = reached_through.insert(object, through));
            reached_through.get(&target)?;
            let back = |&(object, _): &(Object, Option<usize>)| {
                reached_through[&object].map(|(holder, slot)| (holder, Some((slot.address() - holder.address()).0)))
            };
            let step = |(object, word): (Object, _)| PathStep { name: object.header().shape().name().to_owned(), word };
            let mut path: Vec<_> = std::iter::successors(Some((target, None)), back).map(step).collect();
            path.reverse();
            Some(path)
        })
    }

    pub fn regions(&self, thread: &Thread) -> Vec<RegionInfo> {
        let space = &*self.space;
        let info = |region| {
            let kind = space.region(region).kind();
            let used = if kind.holds_objects() { space.used(region).bytes() } else { Bytes::ZERO };
            RegionInfo { kind, used, is_tracked: space.is_tracked(region) }
        };
        self.inspect(thread, |_| space.geometry.regions().map(info).collect())
    }

    pub fn remembered_set(&self, thread: &Thread, region: usize) -> Option<Vec<RememberedCard>> {
        let (space, geometry) = (&*self.space, self.space.geometry);
        let region = (region < geometry.region_count()).then(|| RegionId::from_index(region))?;
        self.drive_cycle(thread, || self.algorithm.expectations().remembered_sets_complete);
        self.inspect(thread, |world| {
            self.refine_all(world);
            let (mut cards, card_of) =
                (Vec::new(), |address: Address| (address - geometry.base).bytes().0 / CARD_SIZE.0);
            space.for_each_referrer(region, |source, referrer| {
                let range = match referrer {
                    Referrer::Slot(slot) => card_of(slot.address())..card_of(slot.address()) + 1,
                    Referrer::WholeRegion(_) => card_of(geometry.bottom(source))..card_of(geometry.bounds(source).end),
                };
                cards.extend(range.map(|card| RememberedCard { card, referring_region: source.index() }));
            });
            cards.sort_unstable();
            cards.dedup();
            space.is_tracked(region).then_some(cards)
        })
    }
}

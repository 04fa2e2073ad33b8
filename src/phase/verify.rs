//! The heap verifier.

use std::fmt;

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};

use crate::object::{Address, Layout, Object, Reference, Slot, Words};
use crate::space::{Attributes, Referrer, RegionId, RegionKind, Space};

/// What the mark bitmap should say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkState {
    Clear,
    /// Marking or clearing is under way.
    Changing,
    /// No strongly reachable object is white.
    Final,
}

/// What should hold at this point of the cycle.
#[derive(Clone, Copy, Debug)]
pub struct Expectations {
    pub marks: MarkState,
    pub remembered_sets_complete: bool,
}

/// The first corruption that the verifier found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Corruption {
    /// The object and slot at fault.
    pub place: String,
    /// What is wrong there.
    pub problem: String,
}

impl fmt::Display for Corruption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.place, self.problem)
    }
}

impl std::error::Error for Corruption {}

struct Verifier<'a> {
    space: &'a Space,
    expected: Expectations,
    starts: FixedBitSet,
    reached: FixedBitSet,
    pending: Vec<Object>,
    /// The slots and the whole regions in each remembered set that has been looked at.
    remembered: HashMap<RegionId, (HashSet<Address>, HashSet<RegionId>)>,
}

/// Checks the heap. The world is stopped, its buffers are retired and its store logs refined.
pub fn verify(space: &Space, roots: &[Slot], expected: Expectations) -> Result<(), Corruption> {
    let bits = || FixedBitSet::with_capacity(space.geometry.size.0);
    let mut verifier =
        Verifier { space, expected, starts: bits(), reached: bits(), pending: Vec::new(), remembered: HashMap::new() };
    space.regions_where(RegionKind::holds_objects).try_for_each(|region| verifier.parse(region))?;
    for &root in roots {
        let at_root = |problem| Corruption { place: format!("the root at {:?}", root.address()), problem };
        verifier.follow(root).map_err(at_root)?;
    }
    while let Some(object) = verifier.pending.pop() {
        verifier.check_object(object)?;
    }
    Ok(())
}

impl Verifier<'_> {
    fn parse(&mut self, region: RegionId) -> Result<(), Corruption> {
        let (space, kind) = (self.space, self.space.region(region).kind());
        let (mut at, top) = (space.geometry.bottom(region), space.region(region).top());
        let fault = |at: Address, problem: &str| Corruption {
            place: format!("{at:?} in {kind:?} region {}", region.0),
            problem: problem.to_owned(),
        };
        if self.expected.marks == MarkState::Clear
            && let Some(marked) = space.marks.next_marked(at..top)
        {
            return Err(fault(marked.address(), "is marked, though no marking is under way"));
        }
        while at < top && kind != RegionKind::HumongousRest {
            // SAFETY: `at` is the bottom of a region or the end of an object, and the header is checked before use.
            let object = unsafe { Object::at(at) };
            let header = object.header();
            let size = match header.filler_size() {
                _ if header.forwarded_to().is_some() => return Err(fault(at, "has a forwarding header")),
                Some(gap) => gap,
                None if header.shape_address() == 0 => return Err(fault(at, "has no shape")),
                None => {
                    self.starts.insert(space.geometry.word_index(at));
                    object.size(header)
                }
            };
            if size == Words(0) || kind != RegionKind::HumongousStart && size > top - at {
                return Err(fault(at, "has a size that does not fit its region"));
            }
            at = at + size;
        }
        Ok(())
    }

    fn check_object(&mut self, object: Object) -> Result<(), Corruption> {
        let shape = object.header().shape();
        let mut dying = None;
        if self.expected.marks == MarkState::Final && matches!(shape.layout(), Layout::Reference(_)) {
            // SAFETY: the layout says so.
            let reference = unsafe { Reference::new(object) };
            let referent = self.space.geometry.referent(reference.referent().load());
            dying =
                referent.filter(|&it| self.space.marks.is_white(it)).map(|_| [reference.referent(), reference.value()]);
        }
        let mut outcome = Ok(());
        object.for_each_slot(shape, |slot| {
            if outcome.is_ok() && !dying.is_some_and(|slots| slots.contains(&slot)) {
                outcome = self.check_slot(slot).map_err(|problem| {
                    let word = (slot.address() - object.address()).0;
                    Corruption {
                        place: format!("word {word} of the {} at {:?}", shape.name(), object.address()),
                        problem,
                    }
                });
            }
        });
        outcome
    }

    /// Checks that `slot` refers to a live object or to none, and queues that object.
    fn follow(&mut self, slot: Slot) -> Result<Option<Object>, String> {
        let Some(object) = self.space.geometry.referent(slot.load()) else { return Ok(None) };
        let (address, index) = (object.address(), self.space.geometry.word_index(object.address()));
        if !self.starts.contains(index) {
            let kind = self.space.region_at(address).kind();
            return Err(format!("refers to {address:?}, where no object starts, in a region that is {kind:?}"));
        }
        if self.expected.marks == MarkState::Final && self.space.marks.is_white(object) {
            return Err(format!("refers to {address:?}, which marking missed"));
        }
        if !self.reached.put(index) {
            self.pending.push(object);
        }
        Ok(Some(object))
    }

    fn check_slot(&mut self, slot: Slot) -> Result<(), String> {
        let Some(target) = self.follow(slot)?.map(Object::address) else { return Ok(()) };
        let (space, region) = (self.space, self.space.geometry.region_of(target));
        let reason = space.attributes_at(slot.address()).edge_to(space.attributes.get(region));
        if reason.has(Attributes::YOUNG) && !space.cards.is_dirty(slot) {
            return Err(format!("refers to the young object at {target:?}, but its card is clean"));
        }
        let is_own = space.geometry.same_region(slot.address().0, target.0);
        if reason.has(Attributes::TRACKED) && !is_own && self.expected.remembered_sets_complete {
            let (slots, regions) = self.remembered.entry(region).or_insert_with(|| {
                let (mut slots, mut regions) = (HashSet::new(), HashSet::new());
                space.for_each_referrer(region, |_, referrer| match referrer {
                    Referrer::Slot(slot) => _ = slots.insert(slot.address()),
                    Referrer::WholeRegion(region) => _ = regions.insert(region),
                });
                (slots, regions)
            });
            if !slots.contains(&slot.address()) && !regions.contains(&space.geometry.region_of(slot.address())) {
                return Err(format!("refers to {target:?}, but is not in the remembered set of region {}", region.0));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;

//! Filling remembered sets by walking the regions that may refer into them.
//!
//! Barriers log every store made since a set was first tracked, so the walk needs to find only the older references,
//! and can run beside the program.

use std::ops::Range;

use crate::barrier::{Log, StoreEntry, refine};
use crate::object::{Address, Object, Slot, Words};
use crate::space::{Attributes, Space, Walk};
use crate::sync::prefetch;

/// Logs the slots that need remembering, as a barrier would have. A branch for each would be mispredicted, and taking
/// a set's lock in the walk would wait for the walk's cache misses.
struct Sieve<'a> {
    space: &'a Space,
    found: Log,
}

impl Sieve<'_> {
    #[inline(always)]
    fn with(space: &Space, walk: impl FnOnce(&Sieve<'_>)) {
        let sieve = Sieve { space, found: Log::default() };
        walk(&sieve);
        sieve.empty();
    }

    /// What to call with each slot.
    #[inline(always)]
    fn visitor(&self) -> impl Fn(Slot) {
        #[inline(always)]
        |slot| {
            if self.found.append_if(self.space.tracked_target(slot).1, StoreEntry::new(slot, Attributes::TRACKED).0) {
                self.empty();
            }
        }
    }

    #[inline(never)]
    fn empty(&self) {
        refine(self.space, &self.found.take());
    }
}

/// Remembers the references in about the next `stride` words of `walk`, whose objects are all live.
pub fn remember_all(space: &Space, walk: &mut Walk, stride: Words) {
    Sieve::with(space, |sieve| walk.visit_slots(space, stride, sieve.visitor()));
}

/// The same after marking. Dead objects become gaps, since what they refer to may be gone.
pub fn remember_live(space: &Space, walk: &mut Walk, stride: Words) {
    let limit = space.marks.limit(walk.region);
    if walk.rest.start >= limit || space.region(walk.region).kind().is_humongous() {
        return remember_all(space, walk, stride);
    }
    let part = walk.rest.start..limit.min(walk.rest.start + stride);
    space.marks.marked_in(part.clone()).for_each(|object| prefetch(object.address().0));
    Sieve::with(space, |sieve| {
        let visit = |object: Object| object.for_each_slot(object.header().shape(), sieve.visitor());
        walk.rest.start = scrub(space, part, limit, visit);
    });
}

/// Visits the marked objects that start in `range`, and turns what lies around them into gaps. `limit` is the end of
/// the region's snapshot. Returns where the next marked object starts, or `limit`.
#[inline(always)]
pub fn scrub(space: &Space, range: Range<Address>, limit: Address, mut visit: impl FnMut(Object)) -> Address {
    // SAFETY: marking is over, and found nothing live in the gap.
    let bury = |gap: Range<Address>| unsafe {
        if space.settings.track_all {
            // Sets that outlast a cycle may name slots of the dead.
            space.zero(gap.clone());
        }
        Object::fill_gap(gap);
    };
    let mut at = range.start;
    for object in space.marks.marked_in(range) {
        bury(at..object.address());
        at = object.address() + object.size(object.header());
        visit(object);
    }
    let next = space.marks.next_marked(at..limit).map_or(limit, Object::address);
    bury(at..next);
    next
}

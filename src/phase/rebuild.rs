//! Filling remembered sets by walking the regions that may refer into them.
//!
//! Barriers log every store made since a set was first tracked, so the walk needs to find only the older references,
//! and can run beside the program.

use std::ops::Range;

use crate::object::{Address, Object, Words};
use crate::space::{Space, Walk};
use crate::sync::prefetch;

const PREFETCH_BYTES: usize = 512;

/// Remembers the references in about the next `stride` words of `walk`, whose objects are all live.
pub fn remember_all(space: &Space, walk: &mut Walk, stride: Words) {
    walk.visit_slots(space, stride, |slot| space.remember(slot));
}

/// The same after marking. Dead objects become gaps, since what they refer to may be gone.
pub fn remember_live(space: &Space, walk: &mut Walk, stride: Words) {
    let limit = space.marks.limit(walk.region);
    if walk.rest.start >= limit || space.region(walk.region).kind().is_humongous() {
        return remember_all(space, walk, stride);
    }
    let stop = limit.min(walk.rest.start + stride);
    walk.rest.start = scrub(space, walk.rest.start..stop, limit, |object| {
        prefetch(object.address().0 + PREFETCH_BYTES);
        object.for_each_slot(object.header().shape(), |slot| space.remember(slot));
    });
}

/// Visits the marked objects from `range.start` until one ends at or after `range.end`, and turns what lies between
/// them into gaps. `limit` is the end of the region's snapshot. Returns where it stopped.
#[inline(always)]
pub fn scrub(space: &Space, range: Range<Address>, limit: Address, mut visit: impl FnMut(Object)) -> Address {
    let mut at = range.start;
    while at < range.end {
        let next = space.marks.next_marked(at..limit);
        let gap = at..next.map_or(limit, Object::address);
        // SAFETY: marking is over, and found nothing live in the gap.
        unsafe {
            if space.settings.track_all {
                // Sets that outlast a cycle may name slots of the dead.
                space.zero(gap.clone());
            }
            Object::fill_gap(gap);
        }
        let Some(object) = next else { return limit };
        visit(object);
        at = object.address() + object.size(object.header());
    }
    at
}

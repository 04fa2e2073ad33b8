//! Sweeping: turning what lies between marked objects into free chunks, beside the program.
//!
//! It follows the mark bitmap and never reads a dead object, so dead neighbours and old gaps come out as one chunk.

use crate::object::Object;
use crate::space::{FreeLists, RegionId, Space};

/// Sweeps the part of the old `region` that marking covered.
///
/// # Safety
/// The marks are final, no free list holds a chunk of that part, and no store log holds a slot of a dead object. The
/// caller is running or leads a pause, and nobody else sweeps the region.
pub unsafe fn sweep(space: &Space, region: RegionId) {
    let (mut rest, mut found) = (space.marks.snapshot(region), FreeLists::default());
    let mut end = rest.end;
    // Nothing else would ever use the end of a region that is no longer carved from.
    if end == space.region(region).top() && space.allocator().open_old_region() != Some(region) {
        end = space.geometry.bounds(region).end;
        space.region(region).set_top(end);
    }
    loop {
        let next = space.marks.next_marked(rest.clone());
        let dead = rest.start..next.map_or(end, Object::address);
        if !dead.is_empty() {
            space.cards.discard_slots(dead.clone());
            // SAFETY: nothing in it is marked, and the caller says that nobody else has it.
            unsafe {
                space.poison(dead.clone());
                found.add(dead);
            }
        }
        let Some(object) = next else { break };
        rest.start = object.address() + object.size(object.header());
    }
    space.allocator().add_swept(region, found);
}

//! Freeing dead humongous objects in an evacuation pause.
//!
//! One that no tenured slot refers to is flagged, and the evacuation removes the flag from each that it reaches.

use crate::space::{Attributes, Referrer, RegionId, Space};

/// An object with more remembered slots than this is left to marking.
const MOST_REFERRERS: usize = 64;

pub struct Suspects(Vec<RegionId>);

impl Suspects {
    /// Flags the suspects, if the remembered sets are `complete`.
    pub fn flag(space: &Space, complete: bool) -> Suspects {
        let mut starts = if complete { space.allocator().humongous_starts() } else { Vec::new() };
        starts.retain(|&start| {
            // A marker may hold, or still need to scan, an object in the snapshot.
            space.is_tracked(start)
                && space.marks.snapshot(start).is_empty()
                && !space.region(start).is_pinned()
                && !has_tenured_referrer(space, start)
        });
        starts.iter().for_each(|&start| space.attributes.add(start, Attributes::UNREACHED));
        Suspects(starts)
    }

    /// Removes the flags, and returns the first regions of the objects that were not reached, in order.
    pub fn unflag(self, space: &Space) -> Vec<RegionId> {
        let Suspects(mut starts) = self;
        starts.retain(|&start| space.attributes.get(start).has(Attributes::UNREACHED));
        starts.iter().for_each(|&start| space.attributes.remove(start, Attributes::UNREACHED));
        starts
    }
}

fn has_tenured_referrer(space: &Space, start: RegionId) -> bool {
    if space.remembered_slots(start) > MOST_REFERRERS {
        return true;
    }
    let object = space.humongous_object(start);
    let own = object.address()..object.address() + object.base_size(object.header().shape());
    let mut found = false;
    space.for_each_referrer(start, |_, referrer| {
        found |= match referrer {
            Referrer::WholeRegion(_) => true,
            Referrer::Slot(slot) => {
                !own.contains(&slot.address()) && space.geometry.referent(slot.load()) == Some(object)
            }
        };
    });
    found
}

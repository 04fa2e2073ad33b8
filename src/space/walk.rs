//! Walking the objects of a region in address order, in steps that can be resumed.

use std::ops::Range;

use super::{RegionId, RegionKind, Space};
use crate::object::{Address, Header, Object, Slot, Words};

/// The part of one region that is still to be walked.
#[derive(Clone, Debug)]
pub struct Walk {
    pub region: RegionId,
    pub rest: Range<Address>,
}

impl Walk {
    /// All that `region` holds now. Its allocation buffers must be retired.
    pub fn whole(space: &Space, region: RegionId) -> Walk {
        Walk { region, rest: space.geometry.bottom(region)..space.region(region).top() }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// The next object that starts before `stop`, in a region that is not humongous.
    #[inline(always)]
    pub fn next_object(&mut self, stop: Address) -> Option<(Object, Header)> {
        while self.rest.start < stop {
            // SAFETY: regions are parsable, and the walk moves from one header to the next.
            let object = unsafe { Object::at(self.rest.start) };
            let header = object.header();
            if let Some(gap) = header.filler_size() {
                self.rest.start = self.rest.start + gap;
            } else {
                self.rest.start = self.rest.start + object.size(header);
                return Some((object, header));
            }
        }
        None
    }

    /// Visits every slot in about the next `stride` words. Objects that marking found dead must have been scrubbed.
    #[inline(always)]
    pub fn visit_slots(&mut self, space: &Space, stride: Words, mut visit: impl FnMut(Slot)) {
        let stop = self.rest.start + stride.min(self.rest.end - self.rest.start);
        if matches!(space.region(self.region).kind(), RegionKind::HumongousStart | RegionKind::HumongousRest) {
            let object = space.humongous_object(self.region);
            let shape = object.header().shape();
            if self.rest.start == object.address() {
                object.for_each_fixed_slot(shape, &mut visit);
            }
            object.tail_slots(shape).within(self.rest.start..stop).for_each(visit);
            self.rest.start = stop;
        } else {
            while let Some((object, header)) = self.next_object(stop) {
                object.for_each_slot(header.shape(), &mut visit);
            }
        }
    }

    /// Visits every slot that is left.
    pub fn visit_all_slots(mut self, space: &Space, visit: impl FnMut(Slot)) {
        self.visit_slots(space, space.geometry.region_words(), visit);
    }
}

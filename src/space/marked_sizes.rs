//! How much marking has found alive in each region.
//!
//! In a scattered graph nearly every object adds to another region's count. Markers keep apart in stripes, or the
//! counts' cache lines would pass between their cores all the time.

use super::RegionId;
use crate::object::Words;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

/// Cleanup reads every stripe for every region, which is why there are few.
const STRIPES: usize = if cfg!(g1gc_loom) { 1 } else { 4 };

/// Relaxed: the counts are read once marking is over.
pub struct MarkedSizes([Stripe; STRIPES]);

pub struct Stripe(Box<[AtomicUsize]>);

impl MarkedSizes {
    pub fn new(regions: usize) -> MarkedSizes {
        MarkedSizes(std::array::from_fn(|_| Stripe((0..regions).map(|_| AtomicUsize::new(0)).collect())))
    }

    /// Where the marker in `lane` counts. Lanes may share one.
    pub fn stripe(&self, lane: usize) -> &Stripe {
        &self.0[lane % STRIPES]
    }

    /// The size of the marked objects that start in `region`.
    pub fn of(&self, region: RegionId) -> Words {
        Words(self.0.iter().map(|stripe| stripe.0[region.index()].load(Relaxed)).sum())
    }

    pub(super) fn reset(&self, region: RegionId) {
        self.0.iter().for_each(|stripe| stripe.0[region.index()].store(0, Relaxed));
    }
}

impl Stripe {
    #[inline(always)]
    pub fn add(&self, region: RegionId, size: Words) {
        self.0[region.index()].fetch_add(size.0, Relaxed);
    }
}

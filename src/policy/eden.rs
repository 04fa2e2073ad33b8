//! Sizing eden, and choosing between evacuating it and promoting it in place.

use std::time::Duration;

use super::{PausePredictor, Work};
use crate::config::Bytes;

/// What the last young evacuation found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct YoungSample {
    /// Allocated in eden since the pause before.
    pub eden: Bytes,
    /// Allocated as humongous objects in that time.
    pub humongous: Bytes,
    /// How much of eden survived; all of it, if the evacuation was abandoned.
    pub survived: Bytes,
    /// Tenured slots that referred into the young generation.
    pub dirty_slots: usize,
    /// The part of the pause that went on the young generation.
    pub pause: Duration,
    /// How long the program ran before it.
    pub mutator_time: Duration,
}

impl YoungSample {
    /// The work of evacuating `eden`, if it behaves as this sample did.
    pub fn scaled_to(&self, eden: Bytes, region_size: Bytes) -> Work {
        let factor = eden.share_of(self.eden);
        Work {
            young_copied: self.survived.scaled(factor),
            slots: (self.dirty_slots as f64 * factor) as usize,
            regions: eden.0.div_ceil(region_size.0),
            ..Work::default()
        }
    }

    fn time_share(&self) -> f64 {
        self.pause.div_duration_f64(self.pause + self.mutator_time)
    }

    /// The cost of evacuating, where 1 is that of copying all of eden.
    fn load(&self) -> f64 {
        const SLOT_AS_COPYING: Bytes = Bytes(16);
        (self.survived + SLOT_AS_COPYING * self.dirty_slots).share_of(self.eden)
    }

    /// Whether it would have been cheaper to leave the dead to marking than to copy the living.
    fn favours_promotion(&self, old_cost: Option<NanosPerByte>) -> bool {
        match old_cost {
            _ if self.load() < NEVER_PROMOTE_BELOW => false,
            _ if self.load() > PROMOTE_ABOVE && self.humongous < self.eden => true,
            None => false,
            Some(NanosPerByte(cost)) => {
                let freed = self.eden - self.survived + self.humongous;
                self.pause.as_nanos() as f64 > cost * freed.0 as f64 + COLD_EDEN.0 * self.eden.0 as f64
            }
        }
    }
}

/// The time that it takes to deal with each byte of something.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct NanosPerByte(pub f64);

/// What an [`EdenSizer`] knows at the end of a pause.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EdenInputs {
    /// The part of the pause target that the young generation may use.
    pub budget: Duration,
    /// The smallest eden that the options allow.
    pub least: Bytes,
    /// The largest that the options and free memory allow.
    pub most: Bytes,
    /// The size of a region.
    pub region_size: Bytes,
    /// What the survivor regions hold, which the next evacuation may have to copy again.
    pub survivors: Bytes,
    /// What this pause found, if it tried to evacuate.
    pub sample: Option<YoungSample>,
    /// What the last cycle cost for each byte that it made room for, once there has been one.
    pub old_cost: Option<NanosPerByte>,
    /// Whether the next eden may be promoted in place. If not, [`EdenPlan::promote`] is ignored.
    pub may_promote: bool,
}

/// What to do with the next eden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdenPlan {
    /// How much to allocate before the next pause.
    pub size: Bytes,
    /// Whether to relabel it as old instead of evacuating it. Stores into it then need no cards.
    pub promote: bool,
}

/// Plans each eden.
pub trait EdenSizer: Send + 'static {
    /// Called when the heap is created, and at the end of each young, mixed or full pause.
    fn plan(&mut self, inputs: &EdenInputs, predictor: &dyn PausePredictor) -> EdenPlan;
}

/// Small enough to stay in the last-level cache.
const BASE_SIZE: Bytes = Bytes::mib(8);
const PROBE_SIZE: Bytes = Bytes::kib(512);
/// Between these two loads, what marking has been seen to cost decides whether eden is promoted.
const NEVER_PROMOTE_BELOW: f64 = 0.25;
const PROMOTE_ABOVE: f64 = 0.5;
/// What the program loses by allocating in memory that is not in the cache, as it does after a promotion.
const COLD_EDEN: NanosPerByte = NanosPerByte(0.03);
const PROMOTIONS_PER_PROBE: u32 = 8;
/// Eden tries growing when pauses take more than this share of the time, and shrinks below the second.
const GROW_ABOVE: f64 = 0.03;
const SHRINK_BELOW: f64 = 0.005;
const SAMPLES_PER_RESIZE: u32 = 4;

/// The default: a small eden, which grows while that makes pauses cheaper and the target allows.
///
/// When most of eden survives it is promoted in place, and now and then a small one is evacuated to see whether
/// that still holds. More of a small eden survives than of a large one, so a few of those probes are full size.
#[derive(Clone, Debug)]
pub struct AdaptiveEden {
    size: Bytes,
    /// The dearest recent sample, fading.
    expected: Option<YoungSample>,
    /// The size of the eden that is being filled.
    planned: Bytes,
    promoting: bool,
    promotions_since_probe: u32,
    probes: u32,
    /// Totals since the last look at the size.
    window: (u32, YoungSample),
    /// How many of those samples were dear on their own.
    dear_samples: u32,
    /// The pause time for each byte before eden last doubled, while that is on trial.
    cost_before_growth: Option<f64>,
    windows_on_hold: u32,
}

impl Default for AdaptiveEden {
    fn default() -> AdaptiveEden {
        AdaptiveEden {
            size: BASE_SIZE,
            expected: None,
            planned: BASE_SIZE,
            promoting: false,
            promotions_since_probe: 0,
            probes: 0,
            window: Default::default(),
            dear_samples: 0,
            cost_before_growth: None,
            windows_on_hold: 0,
        }
    }
}

impl AdaptiveEden {
    fn record(&mut self, sample: YoungSample, &EdenInputs { most, old_cost, .. }: &EdenInputs) {
        let faded = self.expected.map(|old| {
            let (survived, dirty_slots) = (old.survived / 2, old.dirty_slots / 2);
            YoungSample { survived, dirty_slots, ..old }
        });
        self.expected = Some(faded.filter(|old| old.load() > sample.load()).unwrap_or(sample));
        // An eden that was cut short says little about a full one, unless little of it survived.
        let is_telling = self.promoting || sample.eden + sample.humongous >= PROBE_SIZE.min(self.planned / 2);
        self.promoting = is_telling && sample.favours_promotion(old_cost);
        self.promotions_since_probe = 0;
        if self.promoting {
            // What made eden grow no longer holds.
            self.size = (self.size / 2).max(BASE_SIZE);
            self.cost_before_growth = None;
            self.probes += 1;
            (self.window, self.dear_samples) = Default::default();
        } else {
            self.probes = 0;
            self.resize(sample, most);
        }
    }

    fn resize(&mut self, sample: YoungSample, most: Bytes) {
        let (count, total) = &mut self.window;
        *count += 1;
        self.dear_samples += u32::from(sample.time_share() > GROW_ABOVE);
        total.eden += sample.eden;
        total.pause += sample.pause;
        total.mutator_time += sample.mutator_time;
        if *count < SAMPLES_PER_RESIZE {
            return;
        }
        let (_, total) = std::mem::take(&mut self.window);
        // One dear pause is a change of phase, which a larger eden would only make dearer.
        let is_dear = std::mem::take(&mut self.dear_samples) >= SAMPLES_PER_RESIZE - 1;
        let cost = total.pause.as_secs_f64() / total.eden.0 as f64;
        self.windows_on_hold = self.windows_on_hold.saturating_sub(1);
        if self.cost_before_growth.take().is_some_and(|before| cost > 0.8 * before) {
            (self.size, self.windows_on_hold) = (self.size / 2, 16);
        } else if is_dear && self.windows_on_hold == 0 && self.size < most {
            (self.size, self.cost_before_growth) = (self.size * 2, Some(cost));
        } else if total.time_share() < SHRINK_BELOW {
            self.size = (self.size / 2).max(BASE_SIZE);
        }
    }

    /// The largest eden up to `wanted` whose evacuation is predicted to fit the budget.
    fn fitting(&self, wanted: Bytes, inputs: &EdenInputs, predictor: &dyn PausePredictor) -> Bytes {
        let all_survives = YoungSample { eden: BASE_SIZE, survived: BASE_SIZE, ..YoungSample::default() };
        let expected = self.expected.unwrap_or(all_survives);
        let survivors = Work { young_copied: inputs.survivors, ..Work::default() };
        let fits = |&size: &Bytes| {
            predictor.predict(&(expected.scaled_to(size, inputs.region_size) + survivors)) <= inputs.budget
        };
        let smaller = |size: &Bytes| Some(size.scaled(0.8)).filter(|&next| next > inputs.least);
        std::iter::successors(Some(wanted), smaller).find(fits).unwrap_or(inputs.least)
    }
}

impl EdenSizer for AdaptiveEden {
    fn plan(&mut self, inputs: &EdenInputs, predictor: &dyn PausePredictor) -> EdenPlan {
        if let Some(sample) = inputs.sample.filter(|sample| sample.eden > Bytes::ZERO) {
            self.record(sample, inputs);
        }
        let mut wanted = self.size;
        if self.promoting && inputs.may_promote {
            if self.promotions_since_probe < PROMOTIONS_PER_PROBE.min(1 << self.probes.min(8)) {
                self.promotions_since_probe += 1;
                return EdenPlan { size: BASE_SIZE, promote: true };
            }
            let is_full_size = self.probes >= 8 && self.probes.is_power_of_two() || self.probes.is_multiple_of(256);
            wanted = if is_full_size { self.size } else { PROBE_SIZE };
        }
        self.planned = self.fitting(wanted.min(inputs.most), inputs, predictor);
        EdenPlan { size: self.planned, promote: false }
    }
}

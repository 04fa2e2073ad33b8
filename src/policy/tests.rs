//! The policies against simulated programs and machines. Time here is only arithmetic.

use std::time::Duration;

use super::*;
use crate::config::{Bytes, Percent};

const CUSHION: Bytes = Bytes::mib(8);
const REGION: Bytes = Bytes::kib(128);

fn nanos(count: f64) -> Duration {
    Duration::from_nanos(count as u64)
}

/// A machine whose costs differ from the predictor's first guess.
fn true_cost(work: &Work) -> Duration {
    let Work { young_copied, old_copied, slots, regions } = *work;
    nanos(
        30_000.0 + 1.1 * young_copied.0 as f64 + 2.5 * old_copied.0 as f64 + 4.0 * slots as f64 + 80.0 * regions as f64,
    )
}

/// Eden after eden, on that machine.
struct Young {
    sizer: AdaptiveEden,
    predictor: LinearPredictor,
    inputs: EdenInputs,
}

impl Young {
    fn with_budget(budget: Duration) -> Young {
        let (least, most) = (Bytes::kib(64), Bytes::mib(256));
        let inputs = EdenInputs { budget, least, most, region_size: REGION, may_promote: true, ..Default::default() };
        Young { sizer: AdaptiveEden::default(), predictor: LinearPredictor::default(), inputs }
    }

    /// Runs `count` edens, of which `survives(size)` does. Returns each plan, with its pause if it was evacuated.
    fn run(&mut self, count: usize, survives: impl Fn(Bytes) -> Bytes) -> Vec<(EdenPlan, Option<Duration>)> {
        let step = |_| {
            let plan = self.sizer.plan(&self.inputs, &self.predictor);
            let survived = survives(plan.size).min(plan.size);
            let work = Work { young_copied: survived, regions: plan.size.0 / REGION.0, ..Work::default() };
            self.inputs.sample = (!plan.promote).then(|| {
                self.predictor.record(&work, true_cost(&work));
                let mutator_time = nanos(0.2 * plan.size.0 as f64);
                YoungSample { eden: plan.size, survived, pause: true_cost(&work), mutator_time, ..Default::default() }
            });
            (plan, self.inputs.sample.map(|sample| sample.pause))
        };
        (0..count).map(step).collect()
    }
}

#[test]
fn the_predictor_learns_a_machine_from_mixed_work() {
    let (mut predictor, mut random) = (LinearPredictor::default(), fastrand::Rng::with_seed(1));
    let mut work = || Work {
        young_copied: Bytes(random.usize(..2 << 20)),
        old_copied: Bytes(random.usize(..1 << 20)),
        slots: random.usize(..200_000),
        regions: random.usize(..100),
    };
    (0..300).map(|_| work()).for_each(|work| predictor.record(&work, true_cost(&work)));
    for work in (0..100).map(|_| work()) {
        let ratio = predictor.predict(&work).div_duration_f64(true_cost(&work));
        assert!((0.8..1.25).contains(&ratio), "{ratio} for {work:?}");
    }
}

#[test]
fn one_freak_pause_is_soon_forgotten() {
    let (mut predictor, work) = (LinearPredictor::default(), Work { young_copied: Bytes::mib(1), ..Work::default() });
    predictor.record(&work, Duration::from_secs(5));
    (0..20).for_each(|_| predictor.record(&work, true_cost(&work)));
    assert!(predictor.predict(&work) < true_cost(&work).mul_f64(1.1));
}

#[test]
fn eden_settles_at_a_size_whose_pause_fits_the_budget() {
    let budget = Duration::from_micros(500);
    let edens = Young::with_budget(budget).run(100, |eden| eden / 8);
    for &(plan, pause) in &edens[20..] {
        assert!(pause.is_some_and(|pause| pause > budget / 2 && pause < budget.mul_f64(1.1)), "{plan:?} {pause:?}");
    }
}

#[test]
fn eden_grows_only_if_that_makes_less_survive() {
    let last_size = |survives: fn(Bytes) -> Bytes| {
        let edens = Young::with_budget(Duration::from_millis(100)).run(60, survives);
        edens[30..].iter().map(|(plan, _)| plan.size).min().unwrap()
    };
    assert!(last_size(|_| Bytes::mib(1)) >= Bytes::mib(64));
    assert_eq!(last_size(|eden| eden / 10), Bytes::mib(8));
}

#[test]
fn promotion_starts_when_everything_survives_and_stops_when_nothing_does() {
    let mut young = Young::with_budget(Duration::from_millis(100));
    young.run(20, |_| Bytes::ZERO);
    let burst = young.run(400, |eden| eden);
    let allocated = |promoted| -> Bytes {
        burst.iter().filter(|(plan, _)| plan.promote == promoted).map(|(plan, _)| plan.size).sum()
    };
    assert!(allocated(false).share_of(allocated(true)) < 0.04);
    assert!(young.run(30, |_| Bytes::ZERO)[10..].iter().all(|(plan, _)| !plan.promote));
}

#[test]
fn a_full_size_probe_finds_data_that_only_small_edens_keep_alive() {
    let mut young = Young::with_budget(Duration::from_millis(100));
    young.run(10, |eden| eden);
    assert!(young.run(200, |_| Bytes::mib(1))[100..].iter().all(|(plan, _)| !plan.promote));
}

fn candidate(region: usize, live_kib: usize, remembered_slots: usize) -> Candidate {
    let live = Bytes::kib(live_kib);
    Candidate { region, live, garbage: REGION - live, remembered_slots }
}

#[test]
fn the_chooser_takes_the_best_that_fit_and_passes_over_a_popular_region() {
    let candidates = [candidate(0, 60, 0), candidate(1, 1, 1 << 20), candidate(2, 10, 0), candidate(3, 30, 0)];
    let choose = |micros| {
        GarbageFirst.choose(&candidates, &Work::default(), Duration::from_micros(micros), &LinearPredictor::default())
    };
    assert_eq!(choose(70), [2, 3]);
    assert_eq!(choose(1000), [2, 3, 0]);
    assert_eq!(choose(100_000), [2, 3, 0, 1]);
    assert_eq!(choose(1), [0; 0]);
}

#[test]
fn fuller_regions_become_candidates_as_headroom_shrinks() {
    let count = |headroom| {
        let regions = (0..1280).map(|region| candidate(region, region / 10, 0));
        let limits = CandidateLimits { live: Bytes::mib(80), headroom, waste: Bytes::mib(8) };
        worth_evacuating(regions, &limits).len()
    };
    assert_eq!(count(Bytes::gib(1)), 0);
    assert!(0 < count(Bytes::mib(60)) && count(Bytes::mib(60)) < count(Bytes::ZERO));
}

/// A cycle of `work`, beside a worker that does `worker_share` of each moment's worth. Returns the runway that was
/// left, and the time that the program gave up.
fn paced_cycle(work: Duration, worker_share: f64) -> (Bytes, Duration) {
    let (tlab, tlab_time, slice) = (Bytes::kib(128), Duration::from_micros(30), Duration::from_micros(250));
    let (mut pacer, mut runway, mut done, mut helped) =
        (Pacer::default(), Bytes::mib(100), Duration::ZERO, Duration::ZERO);
    // The pacer expects about 30 ms.
    pacer.start(Bytes::mib(100), runway, Duration::ZERO);
    while done < work {
        (runway, done) = (runway - tlab, done + tlab_time.mul_f64(worker_share));
        while done < work && !pacer.debt(runway, CUSHION, done).is_zero() {
            (done, helped) = (done + slice, helped + slice);
        }
    }
    (runway, helped)
}

#[test]
fn pacing_ends_a_cycle_within_its_runway_and_asks_nothing_of_a_program_whose_workers_keep_up() {
    let expected = Duration::from_millis(30);
    assert_eq!(paced_cycle(expected, 2.0).1, Duration::ZERO);
    for worker_share in [0.0, 0.5] {
        let (left, helped) = paced_cycle(expected, worker_share);
        assert!(left > CUSHION && left < Bytes::mib(32) && !helped.is_zero(), "{left} left");
    }
}

#[test]
fn a_cycle_of_five_times_the_expected_work_still_ends_before_memory_does() {
    assert!(paced_cycle(Duration::from_millis(150), 0.0).0 > Bytes::ZERO);
}

#[test]
fn a_program_that_allocates_nothing_owes_nothing_however_full_the_heap() {
    let mut pacer = Pacer::default();
    pacer.start(Bytes::mib(100), Bytes::mib(1), Duration::ZERO);
    assert!(pacer.debt(Bytes::mib(1), CUSHION, Duration::ZERO).is_zero());
}

#[test]
fn marking_starts_at_the_option_and_then_as_late_as_growth_allows() {
    let (capacity, usable, second) = (Bytes::mib(1000), Bytes::mib(900), Duration::from_secs(1));
    let threshold_after = |adaptive, growth| {
        let mut initiation = Initiation::new(Percent(45), adaptive);
        assert_eq!(initiation.threshold(capacity, usable), Bytes::mib(450));
        initiation.record_live(Bytes::mib(300));
        initiation.record_cycle(Bytes::mib(growth), second, Duration::ZERO);
        initiation.threshold(capacity, usable)
    };
    assert_eq!(threshold_after(false, 50), Bytes::mib(450));
    assert_eq!(threshold_after(true, 50), Bytes::mib(840));
    assert_eq!(threshold_after(true, 5000), Bytes::mib(600));
}

#[test]
fn tenuring_drops_when_survivors_overflow_or_keep_surviving() {
    let threshold_after = |by_age: [usize; 3], before| {
        let mut tenuring = Tenuring::new(15);
        tenuring.record(&by_age.map(Bytes::kib), Bytes::kib(before), Bytes::mib(1));
        tenuring.threshold()
    };
    assert_eq!(threshold_after([100, 20, 5], 120), 15);
    assert_eq!(threshold_after([400, 200, 0], 800), 2);
    assert_eq!(threshold_after([100, 100, 100], 200), 0);
}

#[test]
fn gaps_keep_every_interval_within_the_target() {
    let (target, interval, mut random) =
        (Duration::from_millis(5), Duration::from_millis(40), fastrand::Rng::with_seed(1));
    let (mut now, mut pauses) = (Duration::ZERO, Vec::new());
    let mut spacing = Spacing::new(Some(interval));
    for share in (0..2000).map(|_| (f64::from(random.u8(..)) / 255.0).powi(8)) {
        let pause = now..now + spacing.allowance(now, target).mul_f64(share);
        now = spacing.record(pause.clone(), target);
        pauses.push(pause);
    }
    for window in pauses.iter().map(|pause| pause.start..pause.start + interval) {
        let inside = pauses.iter().map(|pause| pause.end.min(window.end).saturating_sub(pause.start.max(window.start)));
        assert!(inside.sum::<Duration>() <= target);
    }
}

#[test]
fn short_pauses_share_an_interval() {
    let (ms, mut spacing) = (Duration::from_millis, Spacing::new(Some(Duration::from_secs(1))));
    assert_eq!(spacing.record(ms(0)..ms(10), ms(100)), ms(10));
    assert_eq!(spacing.record(ms(50)..ms(60), ms(100)), ms(60));
    assert_eq!(spacing.allowance(ms(70), ms(100)), ms(80));
    assert_eq!(spacing.record(ms(70)..ms(80), ms(100)), ms(1005));
    assert_eq!(spacing.allowance(ms(1080), ms(100)), ms(100));
}

#[test]
fn the_pacer_expects_all_the_work_of_a_cycle_that_ended_in_a_stall() {
    let (mut pacer, ms) = (Pacer::default(), Duration::from_millis);
    pacer.start(Bytes::mib(1), Bytes::mib(10), Duration::ZERO);
    pacer.debt(Bytes::ZERO, Bytes::ZERO, ms(1));
    pacer.start(Bytes::mib(1), Bytes::mib(10), ms(20));
    assert_eq!(pacer.debt(Bytes::mib(5), Bytes::ZERO, Duration::ZERO), ms(10));
}

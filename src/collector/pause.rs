//! What every pause does: stop the world, tidy each thread's buffers, verify, keep the record, resume.

use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::{TimeVal, TimeValLike};

use super::Core;
use crate::config::Options;
use crate::object::Slot;
use crate::phase::verify::{Corruption, verify};
use crate::policy::Spacing;
use crate::space::{RegionId, RegionKind};
use crate::telemetry::{Cause, CpuTime, Decision, Event, Miss, Pause, PauseKind, Step};
use crate::threads::{StoppedWorld, Thread};
use crate::unwind::AbortOnUnwind;

/// Of a pause's allowance: what work is planned to fill, and when unfinished work must have been undone.
const BUDGET_SHARE: f64 = 0.55;
const DEADLINE_SHARE: f64 = 0.8;
/// What a pause may use however long threads took to stop, or slow threads would prevent all collection.
const LEAST_SHARE: f64 = 0.25;

/// What pauses remember.
pub struct History {
    next_id: u64,
    pub cycles_started: u64,
    /// The end of the last pause that emptied eden.
    pub eden_opened: Duration,
    pub random: fastrand::Rng,
    spacing: Spacing,
}

impl History {
    pub fn new(options: &Options) -> History {
        let (random, spacing) = (fastrand::Rng::with_seed(options.stress.seed), Spacing::new(options.pause_interval));
        History { next_id: 0, cycles_started: 0, eden_opened: Duration::ZERO, random, spacing }
    }

    pub fn take_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }
}

/// A pause in progress.
pub struct Stopped<'a> {
    // First, so that it aborts before the world resumes.
    guard: AbortOnUnwind,
    pub core: &'a Core,
    pub thread: &'a Thread,
    pub world: StoppedWorld<'a>,
    pub record: Pause,
    /// Events that this pause ended, to be emitted before and after its own.
    pub earlier_events: Vec<Event>,
    pub later_events: Vec<Event>,
    /// Why this pause may outlast the target, if it may.
    pub excuse: Option<Miss>,
    pub wakes_workers: bool,
    /// When the world had stopped and been verified.
    pub working_since: Instant,
    /// The target, less what recent pauses have used of the pause interval.
    pub allowance: Duration,
    step_start: Instant,
    cpu_before: Option<CpuTime>,
}

fn cpu_time() -> Option<CpuTime> {
    let duration = |time: TimeVal| Duration::from_micros(time.num_microseconds() as u64);
    let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
    Some(CpuTime { user: duration(usage.user_time()), system: duration(usage.system_time()) })
}

/// The event for `record`, whose duration is set.
fn close(mut record: Pause, excuse: Option<Miss>, cpu_before: Option<CpuTime>) -> Event {
    let verifying = record.steps.iter().filter(|(step, _)| *step == Step::Verify).map(|&(_, time)| time).sum();
    record.miss = (record.duration > record.target).then(|| match excuse {
        _ if record.duration - verifying <= record.target => Miss::Verification,
        _ if record.safepoint_wait > record.duration / 2 => Miss::SlowSafepoint,
        excuse => excuse.unwrap_or(Miss::Overrun),
    });
    record.cpu = cpu_before.and_then(|before| {
        cpu_time().map(|now| CpuTime { user: now.user - before.user, system: now.system - before.system })
    });
    Event::Pause(Box::new(record))
}

impl Core {
    /// Stops the world, with every buffer retired and every log queued. Nothing, if another pause came first.
    pub(super) fn stop_world(&self, thread: &Thread) -> Option<StoppedWorld<'_>> {
        let patience = self.options.safepoint_warning;
        let warn = |names: Vec<String>| {
            let names = names.join(", ");
            self.warn(format!("a pause has waited {patience:?} for these threads to poll or block: {names}"));
        };
        let world = self.safepoint.stop(thread, patience, warn)?;
        let mut allocator = self.space.allocator();
        world.threads().for_each(|thread| thread.retire_buffers(&mut allocator));
        drop(allocator);
        world.flush_logs();
        Some(world)
    }

    pub(super) fn roots(&self, world: &StoppedWorld<'_>) -> Vec<Slot> {
        let mut roots = Vec::new();
        world.threads().for_each(|thread| thread.for_each_root(&mut |slot| roots.push(slot)));
        self.globals.for_each_root(&mut |slot| roots.push(slot));
        self.root_sources.lock().iter_mut().for_each(|(_, source)| source(&mut |slot| roots.push(slot)));
        roots
    }

    pub(super) fn refine_all(&self, world: &StoppedWorld<'_>) {
        world.flush_logs();
        while self.logs.refine_next() {}
    }

    pub(super) fn verify_stopped(&self, world: &StoppedWorld<'_>) -> Result<(), Corruption> {
        self.refine_all(world);
        verify(&self.space, &self.roots(world), self.algorithm.expectations())
    }
}

impl<'a> Stopped<'a> {
    /// Nothing, if another thread's pause came first.
    pub fn begin(core: &'a Core, thread: &'a Thread, kind: PauseKind, cause: Cause) -> Option<Stopped<'a>> {
        let cpu_before = core.telemetry.is_listening().then(cpu_time).flatten();
        let start = core.now();
        let world = core.stop_world(thread)?;
        // The collector's own stores are always logged.
        world.set_skips_stores(false);
        let (guard, stopped) = (AbortOnUnwind, Instant::now());
        let (safepoint_wait, target) = (stopped - core.created - start, core.pause_target());
        let mut record =
            Pause { kind, cause, start, safepoint_wait, target, before: core.occupancy(), ..Pause::default() };
        if cause != Cause::ConcurrentCycle || kind == PauseKind::Young {
            record.id = core.history.lock().take_id();
        }
        let excuse = match cause {
            Cause::Explicit => Some(Miss::Requested),
            Cause::AllocationFailure | Cause::LastResort => Some(Miss::MemoryShort),
            _ => (!core.options.pause_deadline || !core.aims_at_target()).then_some(Miss::NoDeadline),
        };
        let mut pause = Stopped {
            guard,
            core,
            thread,
            world,
            record,
            earlier_events: Vec::new(),
            later_events: Vec::new(),
            excuse,
            wakes_workers: false,
            working_since: stopped,
            allowance: core.history.lock().spacing.allowance(start, target),
            step_start: stopped,
            cpu_before,
        };
        if core.options.verify_before {
            pause.verify("before");
            pause.working_since = Instant::now();
        }
        Some(pause)
    }

    /// Ends the record here and starts another, for a second collection before the world resumes.
    pub fn start_next_record(&mut self) {
        let (core, Pause { kind, cause, target, .. }) = (self.core, &self.record);
        let (id, start, before) = (core.history.lock().take_id(), core.now(), core.occupancy());
        let next = Pause { id, kind: *kind, cause: *cause, start, target: *target, before, ..Pause::default() };
        let mut record = std::mem::replace(&mut self.record, next);
        (record.after, record.duration) = (before, start - record.start);
        self.earlier_events.push(close(record, self.excuse, self.cpu_before));
        self.cpu_before = self.cpu_before.and_then(|_| cpu_time());
    }

    fn verify(&mut self, when: &str) {
        if let Err(corruption) = self.core.verify_stopped(&self.world) {
            let Pause { kind, id, .. } = self.record;
            panic!("the heap is corrupt {when} {kind:?} pause {id}: {corruption}");
        }
        self.end_step(Step::Verify);
    }

    /// Refines every log, and says how long that took.
    pub fn refine(&self) -> Duration {
        let start = Instant::now();
        self.core.refine_all(&self.world);
        start.elapsed()
    }

    /// Frees the humongous objects that start in `regions` and that a finished marking left white. No store log may
    /// be waiting.
    pub fn free_dead_humongous(&mut self, regions: impl Iterator<Item = RegionId>) {
        let space = &*self.core.space;
        let mut allocator = space.allocator();
        for start in regions.filter(|&region| space.region(region).kind() == RegionKind::HumongousStart) {
            if space.marks.is_white(space.humongous_object(start)) {
                // SAFETY: it is dead, and the caller has emptied the logs.
                unsafe { allocator.free_humongous(start) };
                self.record.humongous_freed += 1;
            }
        }
    }

    /// Books the time since the last step to `step`.
    pub fn end_step(&mut self, step: Step) {
        let now = Instant::now();
        self.record.steps.push((step, now - std::mem::replace(&mut self.step_start, now)));
    }

    pub fn decide(&mut self, name: &str, value: f64, inputs: &[(&str, f64)]) {
        if self.core.telemetry.is_listening() {
            let inputs = inputs.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
            self.record.decisions.push(Decision { name: name.to_owned(), value, inputs });
        }
    }

    fn share_of_target(&self, share: f64) -> Duration {
        let whole = self.allowance.mul_f64(share);
        whole.saturating_sub(self.record.safepoint_wait).max(whole.mul_f64(LEAST_SHARE))
    }

    /// The time that work may be planned to take, from [`Stopped::working_since`].
    pub fn budget(&self) -> Duration {
        self.share_of_target(BUDGET_SHARE)
    }

    /// The budget of a pause that stops at once.
    pub fn usual_budget(core: &Core) -> Duration {
        let target = core.pause_target();
        core.history.lock().spacing.least_allowance(target).mul_f64(BUDGET_SHARE)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.excuse.is_none().then(|| self.working_since + self.share_of_target(DEADLINE_SHARE))
    }

    /// For work that can be left to a later pause: whether it should be.
    pub fn is_budget_spent(&self) -> bool {
        self.deadline().is_some() && self.working_since.elapsed() >= self.budget()
    }

    fn region_map(&self) -> String {
        let letter = |region| match self.core.space.region(region).kind() {
            RegionKind::Free => '.',
            RegionKind::Eden => 'E',
            RegionKind::Survivor => 'S',
            RegionKind::Old => 'O',
            RegionKind::Reserved | RegionKind::HumongousStart | RegionKind::HumongousRest => 'H',
        };
        let mut letters: Vec<char> = self.core.space.geometry.regions().map(letter).collect();
        self.core.algorithm.candidates().into_iter().for_each(|region| letters[region.index()] = 'C');
        letters.into_iter().collect()
    }

    /// Runs `then`, resumes the world, and emits the record.
    pub fn end<R>(mut self, then: impl FnOnce() -> R) -> R {
        let core = self.core;
        if core.options.verify_after {
            self.verify("after");
        }
        self.world.set_skips_stores(core.algorithm.can_skip_stores(core));
        self.record.after = core.occupancy();
        self.record.regions = core.telemetry.wants_region_maps().then(|| self.region_map());
        let outcome = then();
        let Stopped {
            guard, world, mut record, earlier_events, later_events, excuse, wakes_workers, cpu_before, ..
        } = self;
        let end = core.now();
        if record.after.eden.0 == 0 && record.before.eden.0 != 0 {
            core.history.lock().eden_opened = end;
        }
        if core.aims_at_target() {
            let not_before = core.history.lock().spacing.record(record.start..end, record.target);
            core.plan.lock().not_before = not_before;
        }
        let turn = core.telemetry.take_turn();
        guard.dismiss();
        drop(world);
        record.duration = core.now() - record.start;
        if core.layout.concurrent_threads == 0 {
            core.space.free_discarded_sets();
        }
        if wakes_workers || core.space.has_discarded_sets() {
            core.logs.alarm.ring();
        }
        let events = earlier_events.into_iter().chain([close(record, excuse, cpu_before)]).chain(later_events);
        turn.emit(&Vec::from_iter(events));
        outcome
    }
}

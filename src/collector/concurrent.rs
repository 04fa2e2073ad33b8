//! What concurrent cycles are made of: short slices of work, and a ledger of the phase and the time spent on it.
//!
//! A thread holds work only within a slice, and no pause happens during one. So a slice that began in an earlier
//! phase can at worst find that phase's pool empty.

use std::ops::Range;
use std::time::{Duration, Instant};

use atomic::Atomic;

use super::{Core, Progress, Stopped};
use crate::object::{Object, Slot, Words};
use crate::phase::mark::{Marker, Marking};
use crate::phase::references::Tracer;
use crate::space::{RegionId, Space, Walk};
use crate::sync::Mutex;
use crate::sync::Ordering::{Acquire, Release};
use crate::telemetry::{Concurrent, ConcurrentPhase, Event};
use crate::threads::{Role, WorkPool};

const LONGEST_SLICE: Duration = Duration::from_micros(250);
/// How soon to look again when others hold all the work.
pub const RETRY: Duration = Duration::from_micros(50);
pub const WALK_STRIDE: Words = Words(2048);
const REGIONS_PER_CLEARING: usize = 16;

pub fn slice(core: &Core) -> Duration {
    LONGEST_SLICE.min(core.pause_target() / 4)
}

/// Says when a slice that began at `start` must end.
pub fn slice_end(core: &Core, start: Instant) -> impl Fn() -> bool + Copy {
    let end = start + slice(core);
    move || core.safepoint.is_requested() || Instant::now() >= end
}

/// Takes walks from `pool` and advances them with `step`, until there are none or `should_stop`.
pub fn walk(pool: &WorkPool<Walk>, should_stop: impl Fn() -> bool, mut step: impl FnMut(&mut Walk)) -> Progress {
    let mut progress = Progress::Waiting(RETRY);
    while let Some(mut walk) = pool.take(0) {
        progress = Progress::Worked;
        step(&mut walk);
        while !walk.is_done() && !should_stop() {
            step(&mut walk);
        }
        if !walk.is_done() {
            pool.add(0, walk);
        }
        pool.finish();
        if should_stop() {
            break;
        }
    }
    progress
}

/// Marks until `should_stop`. Nothing, once there is no grey object.
pub fn mark(core: &Core, marking: &Marking, lane: usize, should_stop: impl Fn() -> bool) -> Option<Progress> {
    let mut marker = Marker::new(&core.logs, marking, lane);
    let mut has_worked = false;
    let ran_out = marker.run(|| {
        has_worked = true;
        should_stop()
    });
    drop(marker);
    match (ran_out && marking.pool.is_done(), has_worked) {
        (true, _) => None,
        (_, true) => Some(Progress::Worked),
        _ => Some(Progress::Waiting(RETRY)),
    }
}

/// A marker for settling references, whose stores no barrier sees.
pub struct Settler<'a>(pub Marker<'a>, pub &'a Space);

impl Tracer for Settler<'_> {
    fn is_unreached(&self, object: Object) -> bool {
        self.0.is_unreached(object)
    }

    fn keep(&mut self, slot: Slot) {
        self.0.shade(slot.load());
    }

    fn note_store(&mut self, slot: Slot) {
        self.1.remember(slot);
    }
}

/// The regions whose marks are still to be cleared.
pub struct BitmapClearing(WorkPool<Range<usize>>);

impl BitmapClearing {
    pub fn new() -> BitmapClearing {
        BitmapClearing(WorkPool::new(1))
    }

    pub fn plan(&self, space: &Space) {
        let (count, step) = (space.geometry.region_count(), REGIONS_PER_CLEARING);
        self.0.add_all((0..count).step_by(step).map(|first| first..count.min(first + step)));
    }

    pub fn abandon(&self) {
        self.0.drain();
    }

    /// Nothing, once all marks are clear.
    pub fn work(&self, space: &Space, should_stop: impl Fn() -> bool) -> Option<Progress> {
        while let Some(regions) = self.0.take(0) {
            regions.for_each(|region| space.forget_marks(RegionId::from_index(region)));
            self.0.finish();
            if should_stop() {
                return Some(Progress::Worked);
            }
        }
        (!self.0.is_done()).then_some(Progress::Waiting(RETRY))
    }
}

/// The states of one collector's cycle.
pub trait CyclePhase: Copy + PartialEq + bytemuck::NoUninit {
    const IDLE: Self;

    /// What its event calls it, if it has one.
    fn name(self) -> Option<ConcurrentPhase>;
}

/// The time spent on one phase, or on a whole cycle.
#[derive(Clone, Copy, Default)]
struct Account {
    start: Duration,
    worker_time: Duration,
    assist_time: Duration,
}

#[derive(Default)]
struct Books {
    id: u64,
    phase: Account,
    cycle: Account,
    /// The part of the cycle's assist time that was only waiting.
    waited: Duration,
    /// The part that the logs called for, and that an earlier start would not have saved.
    drained: Duration,
}

/// Where a cycle is, and what it has cost.
pub struct Ledger<P> {
    phase: Atomic<P>,
    books: Mutex<Books>,
}

impl<P: CyclePhase> Ledger<P> {
    pub fn new() -> Ledger<P> {
        Ledger { phase: Atomic::new(P::IDLE), books: Mutex::default() }
    }

    pub fn phase(&self) -> P {
        // Acquire: pairs with the Release in `change`, so a phase's work follows all of the last one's.
        self.phase.load(Acquire)
    }

    pub fn id(&self) -> u64 {
        self.books.lock().id
    }

    /// The time that all threads have worked on this cycle.
    pub fn work_time(&self) -> Duration {
        let books = self.books.lock();
        books.cycle.worker_time + books.cycle.assist_time.saturating_sub(books.waited)
    }

    /// The time that mutators have lost because this cycle was behind their allocation.
    pub fn held_back(&self) -> Duration {
        let books = self.books.lock();
        books.cycle.assist_time.saturating_sub(books.drained)
    }

    pub fn count_draining(&self, time: Duration) {
        self.books.lock().drained += time;
    }

    pub fn count_waiting(&self, time: Duration) {
        self.count_time(Role::Mutator, time);
        self.books.lock().waited += time;
    }

    pub fn count_time(&self, role: Role, time: Duration) {
        let Books { phase, cycle, .. } = &mut *self.books.lock();
        for account in [phase, cycle] {
            *if role == Role::Worker { &mut account.worker_time } else { &mut account.assist_time } += time;
        }
    }

    /// Starts a cycle in phase `first`.
    pub fn open(&self, pause: &mut Stopped<'_>, first: P) {
        let (id, start) = (pause.core.history.lock().take_id(), pause.core.now());
        let account = Account { start, ..Account::default() };
        *self.books.lock() = Books { id, phase: account, cycle: account, ..Books::default() };
        self.phase.store(first, Release);
        pause.wakes_workers = true;
    }

    /// Moves from `from` to `to` in a pause.
    pub fn enter(&self, pause: &mut Stopped<'_>, from: P, to: P) {
        self.change(pause.core, from, to, false, |event| pause.earlier_events.push(event));
    }

    /// Moves from `from` to `to`, unless another thread has.
    pub fn enter_concurrently(&self, core: &Core, from: P, to: P) -> Progress {
        let (turn, mut events) = (core.telemetry.take_turn(), Vec::new());
        self.change(core, from, to, false, |event| events.push(event));
        turn.emit(&events);
        Progress::Worked
    }

    /// Ends any cycle as cut short.
    pub fn abort(&self, pause: &mut Stopped<'_>) {
        self.change(pause.core, self.phase(), P::IDLE, true, |event| pause.later_events.push(event));
    }

    fn change(&self, core: &Core, from: P, to: P, aborted: bool, mut emit: impl FnMut(Event)) {
        let mut books = self.books.lock();
        if self.phase() != from || from == P::IDLE {
            return;
        }
        // Release: pairs with the Acquire in `phase`.
        self.phase.store(to, Release);
        let (id, now) = (books.id, core.now());
        let event = |phase, Account { start, worker_time, assist_time }| {
            Event::Concurrent(Concurrent { id, phase, start, duration: now - start, worker_time, assist_time, aborted })
        };
        let (ended, cycle) =
            (std::mem::replace(&mut books.phase, Account { start: now, ..Account::default() }), books.cycle);
        drop(books);
        if let Some(name) = from.name() {
            emit(event(name, ended));
        }
        if to == P::IDLE {
            emit(event(ConcurrentPhase::Cycle, cycle));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Collection, Heap, Ref};

    #[test]
    fn marking_ends_even_if_every_slice_is_over_as_it_begins() {
        let heap = Heap::with_flags(["-Xmx16m", "-XX:+UseSerialGC"]).unwrap();
        heap.attach(|m| {
            let kept = m.new_array::<Ref<u64>>(5000).unwrap();
            kept.get(m).iter().for_each(|slot| slot.set(m, Some(m.alloc(7).unwrap())));
            m.collect(Collection::Full);
            let (core, array) = (m.context().core, kept.get(m).object());
            let marking = Marking::new(core.space.geometry, 1);
            Marking::take_snapshot(&core.space);
            Marker::new(&core.logs, &marking, 0).shade(array.into());
            assert!((0..5000).any(|_| mark(core, &marking, 0, || true).is_none()));
            assert!(kept.get(m).iter().all(|slot| core.space.marks.is_marked(slot.get(m).unwrap().object())));
        });
    }
}

//! Reference processing, for every tracer: evacuation, concurrent marking and the full collection.
//!
//! While tracing, a reference object whose referent has not been reached is *discovered*. An ephemeron also waits in
//! a table under its key, and the tracer that reaches the key takes it out, so a chain takes linear time. When
//! tracing has ended, the discovered references are settled in this order:
//!
//! 1. Weak and soft references and ephemerons with dead referents are cleared.
//! 2. Dead objects with a finalizer are revived and traced, which may discover more for step 1.
//! 3. Phantom references with dead referents are cleared.
//! 4. The cleared references join their queues.
//!
//! Steps 1 to 3 write only to the reference objects. In an evacuation those are copies, so it can still be undone.

use hashbrown::HashMap;

use crate::barrier::Barrier;
use crate::object::{Object, Reference, Slot, SlotValue, Strength};
use crate::space::Geometry;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex};
use crate::threads::{GlobalKey, Globals};

/// References that one step handles.
const STEP: usize = 256;
/// Many small tables, so that growing one never holds up a safepoint.
const WAITER_TABLES: usize = if cfg!(g1gc_loom) { 1 } else { 128 };

/// What reference processing needs of a tracer.
pub trait Tracer {
    /// Whether this trace covers `object` and has not reached it.
    fn is_unreached(&self, object: Object) -> bool;
    /// Treats `slot` as strong.
    fn keep(&mut self, slot: Slot);
    /// Told of a reference that settling has just stored, and will keep only in a later step.
    fn note_store(&mut self, _slot: Slot) {}
}

/// Discovered references. Each tracer gathers its own, so that tracers do not queue for a lock.
#[derive(Default)]
pub struct Found {
    weak: Vec<Reference>,
    finals: Vec<Reference>,
    phantoms: Vec<Reference>,
}

impl Found {
    pub fn push(&mut self, reference: Reference) {
        match reference.strength() {
            Strength::Soft | Strength::Weak => self.weak.push(reference),
            Strength::Final => self.finals.push(reference),
            Strength::Phantom => self.phantoms.push(reference),
        }
    }
}

#[derive(Default)]
struct Lists {
    found: Found,
    revived: Vec<Reference>,
    cleared: Vec<Reference>,
    /// The tables of waiters that are not empty.
    tables_in_use: Vec<usize>,
}

/// The first ephemeron of a key is kept apart, as there is seldom another.
type Waiters = HashMap<Object, (Reference, Vec<Reference>)>;

pub struct Discovered {
    geometry: Geometry,
    lists: Mutex<Lists>,
    waiters: [Mutex<Waiters>; WAITER_TABLES],
    /// Changes only in a pause.
    clears_soft: AtomicBool,
}

fn last_step(list: &mut Vec<Reference>) -> Vec<Reference> {
    list.split_off(list.len().saturating_sub(STEP))
}

impl Discovered {
    pub fn new(geometry: Geometry) -> Discovered {
        let waiters = std::array::from_fn(|_| Mutex::default());
        Discovered { geometry, lists: Mutex::default(), waiters, clears_soft: AtomicBool::new(false) }
    }

    pub fn set_clears_soft(&self, clears: bool) {
        self.clears_soft.store(clears, Relaxed);
    }

    fn table_of(key: Object) -> usize {
        (key.address().0.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) % WAITER_TABLES
    }

    fn unreached_referent(&self, reference: Reference, tracer: &impl Tracer) -> Option<Object> {
        self.geometry.referent(reference.referent().load()).filter(|&referent| tracer.is_unreached(referent))
    }

    /// Scans a reference object for `tracer`. Says whether it was discovered; the tracer must then
    /// [add](Discovered::add) it before tracing ends.
    pub fn scan(&self, reference: Reference, tracer: &mut impl Tracer) -> bool {
        [reference.queue(), reference.next(), reference.token()].into_iter().for_each(|slot| tracer.keep(slot));
        let is_strong = reference.strength() == Strength::Soft && !self.clears_soft.load(Relaxed);
        let unreached = self.unreached_referent(reference, tracer).filter(|_| !is_strong);
        if !unreached.is_some_and(|key| self.wait_for(key, reference, tracer)) {
            tracer.keep(reference.referent());
            tracer.keep(reference.value());
            return false;
        }
        true
    }

    /// Takes all that is in `found`.
    pub fn add(&self, Found { weak, finals, phantoms }: &mut Found) {
        if !(weak.is_empty() && finals.is_empty() && phantoms.is_empty()) {
            let all = &mut self.lists.lock().found;
            all.weak.append(weak);
            all.finals.append(finals);
            all.phantoms.append(phantoms);
        }
    }

    /// Has the value of `reference`, if any, traced when `key` is reached. Says no if it has been reached meanwhile.
    fn wait_for(&self, key: Object, reference: Reference, tracer: &impl Tracer) -> bool {
        if self.geometry.referent(reference.value().load()).is_none() {
            return true;
        }
        let mut waiters = self.waiters[Self::table_of(key)].lock();
        // Whoever reaches the key takes this lock afterwards: either it finds the waiter, or this sees its work.
        if !tracer.is_unreached(key) {
            return false;
        }
        let is_first_use = waiters.capacity() == 0;
        waiters.entry(key).and_modify(|(_, others)| others.push(reference)).or_insert((reference, Vec::new()));
        drop(waiters);
        if is_first_use {
            self.lists.lock().tables_in_use.push(Self::table_of(key));
        }
        true
    }

    /// Traces the values of the ephemerons that wait for `key`, which `tracer` has just reached.
    pub fn key_reached(&self, key: Object, tracer: &mut impl Tracer) {
        let waiting = self.waiters[Self::table_of(key)].lock().remove(&key);
        if let Some((first, others)) = waiting {
            std::iter::once(first).chain(others).for_each(|ephemeron| tracer.keep(ephemeron.value()));
        }
    }

    /// Does a little of steps 1 to 3, or says that nothing is left. Tracing must have ended before each call.
    pub fn settle_some(&self, tracer: &mut impl Tracer) -> bool {
        let mut lists = self.lists.lock();
        let batch = match &mut *lists {
            Lists { found: Found { weak: list, .. } | Found { finals: list, .. }, .. } if !list.is_empty() => {
                last_step(list)
            }
            Lists { revived, .. } if !revived.is_empty() => {
                last_step(revived).into_iter().for_each(|record| tracer.keep(record.value()));
                return true;
            }
            Lists { found: Found { phantoms, .. }, .. } if !phantoms.is_empty() => last_step(phantoms),
            Lists { tables_in_use, .. } => {
                let table = tables_in_use.pop();
                drop(lists);
                return table.map(|table| *self.waiters[table].lock() = Waiters::default()).is_some();
            }
        };
        for reference in batch {
            if self.unreached_referent(reference, tracer).is_none() {
                tracer.keep(reference.referent());
                tracer.keep(reference.value());
                continue;
            }
            match reference.strength() {
                Strength::Soft | Strength::Weak => reference.value().store(SlotValue::NULL),
                Strength::Final => {
                    reference.value().store(reference.referent().load());
                    tracer.note_store(reference.value());
                    lists.revived.push(reference);
                }
                Strength::Phantom => {}
            }
            reference.referent().store(SlotValue::NULL);
            if reference.queue().load() != SlotValue::NULL {
                lists.cleared.push(reference);
            }
        }
        true
    }

    /// Does a little of step 4, or says that nothing is left. The stores go through `barrier` like a mutator's.
    pub fn queue_some(&self, barrier: &Barrier, globals: &Globals) -> bool {
        let batch = last_step(&mut self.lists.lock().cleared);
        for &reference in &batch {
            // SAFETY: only a reference with a queue is listed, and a queue's first slot heads its list.
            barrier.enqueue(unsafe { Reference::head_of(reference.queue().load().object()) }, reference);
            barrier.write(reference.queue(), SlotValue::NULL);
            if matches!(reference.strength(), Strength::Final | Strength::Phantom) {
                globals.release(GlobalKey(reference.token().load().number()));
            }
        }
        !batch.is_empty()
    }

    /// Forgets a trace that will not be finished.
    pub fn abandon(&self) {
        let lists = std::mem::take(&mut *self.lists.lock());
        lists.tables_in_use.into_iter().for_each(|table| *self.waiters[table].lock() = Waiters::default());
    }
}

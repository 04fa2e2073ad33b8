//! A graph with an exact shadow, and a thread's visit to it.

mod audit;
mod collections;
mod control;
mod create;
mod mutate;
mod references;
mod roots;
mod traps;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use collections::Collections;
use fastrand::Rng;
use g1gc::{
    Always, Any, Error, FinalizationQueue, Global, Mutator, ParkedStack, Pinned, Root, Slot, Stack, Tagged, WeakQueue,
};

use crate::Coverage;
use crate::shadow::{Edges, Form, Key, Serial, Shadow, Value};
use crate::world::World;

const TABLE_LENGTH: usize = 400;

pub struct Island {
    shadow: Shadow,
    /// An array that is never dropped. Replacing its elements at random leaves old regions partly live.
    table: (Global<Always<[Slot<Tagged>]>>, Key),
    globals: Vec<(Global<Tagged>, Value)>,
    parked: Option<ParkedStack<Tagged>>,
    /// What the stack holds, parked or not.
    stacked: Vec<Value>,
    /// Each with its address.
    pins: Vec<(Pinned<Any>, Key, usize)>,
    collections: Collections,
    finalizable: Global<Always<FinalizationQueue<Any>>>,
    /// By the object's serial: its twin, and when each outstanding registration was made.
    registered: BTreeMap<Serial, (Key, Vec<Serial>)>,
    cleared: Global<Always<WeakQueue<Any>>>,
    /// The watchers that have not come out of the queue.
    watching: BTreeSet<Serial>,
    /// How many owned values exist.
    resources: Arc<AtomicUsize>,
    audits: u64,
    pauses_at_audit: u64,
    /// What the last audit found alive, in bytes.
    weight: usize,
}

impl Island {
    pub fn new(m: &Mutator, resources: &Arc<AtomicUsize>) -> Result<Island, Error> {
        let mut shadow = Shadow::default();
        let table = shadow.add(0, Form::TaggedArray, vec![Value::NULL; TABLE_LENGTH], Vec::new());
        Ok(Island {
            shadow,
            table: (m.global(m.alloc_blank(TABLE_LENGTH)?)?, table),
            globals: Vec::new(),
            parked: None,
            stacked: Vec::new(),
            pins: Vec::new(),
            collections: Collections::new(m)?,
            finalizable: m.global(FinalizationQueue::new(m)?)?,
            registered: BTreeMap::new(),
            cleared: m.global(WeakQueue::new(m)?)?,
            watching: BTreeSet::new(),
            resources: resources.clone(),
            audits: 0,
            pauses_at_audit: 0,
            weight: 0,
        })
    }

    /// The roots that outlast a visit.
    fn root_keys(&self) -> impl Iterator<Item = Key> {
        let values = self.globals.iter().map(|(_, value)| value).chain(&self.stacked);
        let others = self.pins.iter().map(|pin| pin.1).chain(self.collections.root_keys()).chain([self.table.1]);
        values.filter_map(|value| value.key()).chain(others)
    }

    /// How many nodes a full collection keeps, once the island is settled.
    pub fn retained_nodes(&self) -> usize {
        let retained = self.shadow.reach(self.root_keys(), Edges::Retaining);
        retained.keys().filter(|&key| self.shadow[key].form == Form::Node).count()
    }
}

pub struct Visit<'a> {
    world: &'a World<'a>,
    island: &'a mut Island,
    random: &'a mut Rng,
    coverage: &'a mut Coverage,
    /// Whether no other thread is attached, which makes more of the collector's behaviour certain.
    is_alone: bool,
    locals: Vec<(Root<Tagged>, Value)>,
    stack: Stack<Tagged>,
}

/// A step of the program.
#[derive(Clone, Copy)]
enum Action<'a> {
    /// Stays within the budget of a poll, and so cannot fail.
    Small(fn(&mut Visit<'a>, &Mutator) -> Result<(), Error>),
    /// May reach safepoints, and run out of memory.
    Large(fn(&mut Visit<'a>, &mut Mutator) -> Result<(), Error>),
    /// The same, and it interferes with the collector's own schedule.
    Meddling(fn(&mut Visit<'a>, &mut Mutator) -> Result<(), Error>),
}

impl<'a> Visit<'a> {
    /// Each with its weight.
    const ACTIONS: &'a [(u32, &'static str, Action<'a>)] = &[
        (5000, "step: allocate", Action::Small(Visit::allocate)),
        (400, "step: allocate a list", Action::Small(Visit::allocate_list)),
        (3000, "step: allocate garbage", Action::Small(Visit::allocate_garbage)),
        (80, "step: allocate a large object", Action::Large(Visit::allocate_large)),
        (30, "step: allocate with retry", Action::Large(Visit::allocate_with_retry)),
        (2000, "step: link", Action::Small(Visit::link)),
        (1500, "step: move a reference", Action::Small(Visit::move_reference)),
        (500, "step: compare and exchange", Action::Small(Visit::compare_exchange)),
        (500, "step: copy slots", Action::Small(Visit::copy_slots)),
        (150, "step: fill slots", Action::Small(Visit::fill_slots)),
        (300, "step: write bytes", Action::Small(Visit::write_bytes)),
        (600, "step: hash or flag", Action::Small(Visit::touch_header)),
        (800, "step: root or drop", Action::Small(Visit::change_roots)),
        (300, "step: use the stack", Action::Small(Visit::use_stack)),
        (150, "step: use the collections", Action::Large(Visit::use_collections)),
        (40, "step: pin or unpin", Action::Small(Visit::pin_or_unpin)),
        (900, "step: make a reference object", Action::Small(Visit::make_reference)),
        (60, "step: chain ephemerons", Action::Small(Visit::chain_ephemerons)),
        (150, "step: register for finalization", Action::Small(Visit::register)),
        (40, "step: drain the queues", Action::Small(Visit::drain_and_resurrect)),
        (2500, "step: race", Action::Small(Visit::race)),
        (40, "step: block", Action::Large(Visit::block)),
        (20, "step: unwind", Action::Large(Visit::unwind)),
        (20, "step: switch fibers", Action::Large(Visit::switch_fibers)),
        (2, "step: crowd the roots", Action::Large(Visit::crowd_roots)),
        (6, "step: collect", Action::Meddling(Visit::collect)),
        (1, "step: collect and check what is gone", Action::Meddling(Visit::collect_exactly)),
        (8, "step: hold or release marking", Action::Meddling(Visit::hold_marking)),
        (1, "step: change the pause target", Action::Meddling(Visit::change_target)),
        (2, "step: inspect", Action::Meddling(Visit::inspect)),
        (1, "step: maybe exhaust the heap", Action::Meddling(Visit::exhaust)),
    ];

    pub fn begin(
        m: &Mutator,
        world: &'a World<'a>,
        island: &'a mut Island,
        random: &'a mut Rng,
        coverage: &'a mut Coverage,
        is_alone: bool,
    ) -> Visit<'a> {
        let stack = island.parked.take().map_or_else(|| Stack::new(m), |parked| parked.resume(m));
        Visit { world, island, random, coverage, is_alone, locals: Vec::new(), stack }
    }

    pub fn end(mut self, m: &Mutator) {
        self.island.parked = self.stack.park(m).ok();
        if self.island.parked.is_none() {
            self.island.stacked.clear();
        }
    }

    fn choose_action(&mut self) -> (&'static str, Action<'a>) {
        let weight_of = |&(weight, _, action): &(u32, _, _)| match action {
            Action::Meddling(_) => weight * self.world.meddling,
            _ => weight,
        };
        let mut ticket = self.random.u32(..Self::ACTIONS.iter().map(weight_of).sum::<u32>());
        let is_drawn = |entry: &&_| ticket.checked_sub(weight_of(entry)).map(|rest| ticket = rest).is_none();
        let &(_, name, action) = Self::ACTIONS.iter().find(is_drawn).expect("the ticket is below the total");
        (name, action)
    }

    pub fn step(&mut self, m: &mut Mutator) {
        self.world.note_progress();
        let (name, action) = self.choose_action();
        let outcome = m.poll().and_then(|()| {
            let pauses = self.world.pauses.load(Relaxed);
            if std::mem::replace(&mut self.island.pauses_at_audit, pauses) != pauses {
                self.audit_and_thin(m);
            }
            self.coverage.note(name);
            match action {
                Action::Small(action) => {
                    action(self, m).unwrap_or_else(|error| panic!("{name} failed within a poll's budget: {error}"));
                    Ok(())
                }
                Action::Large(action) | Action::Meddling(action) => action(self, m),
            }
        });
        if let Err(error) = outcome {
            assert_eq!(error, Error::OutOfMemory, "{name} gave the wrong error");
            self.coverage.note("out of memory");
            self.unpin_all();
            self.thin(m);
        }
        if self.island.shadow.needs_sweep() {
            let registered = self.island.registered.values().map(|&(key, _)| key);
            let roots: Vec<_> = self.root_keys().chain(registered).collect();
            self.island.shadow.sweep(roots);
        }
    }

    fn root_keys(&self) -> impl Iterator<Item = Key> {
        self.island.root_keys().chain(self.locals.iter().filter_map(|(_, value)| value.key()))
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    /// A number below `limit`, with small ones as likely as large ones are in all.
    fn skewed(&mut self, limit: usize) -> usize {
        let magnitude = self.random.u32(..=limit.ilog2() + 1);
        self.random.usize(..limit.min(1 << magnitude))
    }
}

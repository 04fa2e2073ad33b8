//! What the collector keeps for each attached thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::Locals;
use crate::barrier::Barrier;
use crate::object::{Address, Slot, Words};
use crate::space::{Allocator, Buffer, Reservation};
use crate::sync::Ordering::{Acquire, Relaxed};
use crate::sync::{AtomicBool, Cell, prefetch};

/// How far ahead of allocation memory is fetched.
const ALLOCATION_PREFETCH: usize = 512;

/// Reports root slots that a runtime keeps for itself. Runs in a pause, on the thread that leads it.
pub type RootSource = Box<dyn FnMut(&mut dyn FnMut(Slot)) + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Mutator,
    /// A concurrent worker: it stops for pauses like a mutator, and allocates nothing.
    Worker,
}

/// Its owner uses it while running, and the leader of a pause while the owner is not. The safepoint's lock orders
/// the two. Only `attention`, `is_running`, `is_stranded`, `role` and `name` are read at other times.
#[repr(C)]
pub struct Thread {
    pub top: Cell<Address>,
    pub end: Cell<Address>,
    pub barrier: Barrier,
    /// The budget that the last poll secured, kept back until the heap has nothing else.
    pub spares: RefCell<Vec<Buffer>>,
    /// How much `spares` is good for.
    pub secured: Cell<Words>,
    /// Regions held for humongous objects that must not fail, and the size of the last that did.
    pub reservations: RefCell<Vec<Reservation>>,
    pub refused_humongous: Cell<Option<Words>>,
    /// The lane in which it marks. Threads that attach in a row get different ones.
    pub lane: Cell<usize>,
    pub polls: Cell<u32>,
    /// Whether its last attempt to secure memory failed, so that the next must find as much room.
    pub is_out_of_memory: Cell<bool>,
    /// The time since the heap was created before which this thread is not asked to help again.
    pub rests_until: Cell<Duration>,
    pub locals: Rc<Locals>,
    /// Whether its mutator has given it up. Only the owner uses this, running or not.
    pub is_stranded: std::cell::Cell<bool>,
    pub root_source: RefCell<Option<RootSource>>,
    pub role: Role,
    pub name: String,
    /// Changes under the safepoint's lock.
    pub(super) is_running: AtomicBool,
}

impl Thread {
    #[inline(always)]
    pub fn new(barrier: Barrier, role: Role, name: String) -> Thread {
        Thread {
            top: Cell::new(Address(0)),
            end: Cell::new(Address(0)),
            barrier,
            spares: RefCell::default(),
            secured: Cell::new(Words(0)),
            reservations: RefCell::default(),
            refused_humongous: Cell::new(None),
            lane: Cell::new(0),
            polls: Cell::new(0),
            is_out_of_memory: Cell::new(false),
            rests_until: Cell::new(Duration::ZERO),
            locals: Rc::default(),
            is_stranded: false.into(),
            root_source: RefCell::default(),
            role,
            name,
            is_running: AtomicBool::new(false),
        }
    }

    /// Takes `size` words from the TLAB. `size` is far below the size of the address space.
    #[inline(always)]
    pub fn bump(&self, size: Words) -> Option<Address> {
        let (start, next) = (self.top.get(), self.top.get() + size);
        (next <= self.end.get()).then(|| {
            self.top.set(next);
            prefetch(next.0 + ALLOCATION_PREFETCH);
            start
        })
    }

    pub fn replace_tlab(&self, new: Buffer) -> Buffer {
        Buffer { top: self.top.replace(new.top), end: self.end.replace(new.end) }
    }

    /// Gives up the TLAB and the budget, which leaves eden parsable. The next poll secures a new budget.
    pub fn retire_buffers(&self, allocator: &mut Allocator<'_>) {
        allocator.give_back(&mut self.replace_tlab(Buffer::default()));
        self.retire_spares(allocator);
        self.barrier.raise_attention();
    }

    pub fn retire_spares(&self, allocator: &mut Allocator<'_>) {
        self.spares.borrow_mut().drain(..).rev().for_each(|mut spare| allocator.give_back(&mut spare));
        self.secured.set(Words(0));
    }

    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        self.barrier.attention.load(Relaxed)
    }

    /// Lowers the flag. A reason that comes after this raises it again.
    pub fn take_attention(&self) {
        // Acquire: pairs with the Release in `Barrier::raise_attention`.
        self.barrier.attention.swap(false, Acquire);
    }

    pub fn for_each_root(&self, visit: &mut dyn FnMut(Slot)) {
        self.locals.for_each_slot(visit);
        if let Some(source) = &mut *self.root_source.borrow_mut() {
            source(visit);
        }
    }
}

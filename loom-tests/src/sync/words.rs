//! The words behind every atomic, and the repairs to loom's treatment of them.
//!
//! Loom compares a store only with the latest access to its word. When that is the storing thread's own load, as in
//! a snapshot barrier, an earlier load by another thread is never moved after the store. So each reader also
//! touches a [`Conflict`] of its own, and each writer touches those of all readers.
//!
//! Loom may also order a store between the halves of an earlier read-modify-write, which no machine does. Such a
//! store is made as a swap.

use std::cell::{Cell, OnceCell, RefCell};
use std::panic::Location;
use std::rc::Rc;

use loom::sync::atomic::AtomicUsize as LoomWord;

use super::race::{Conflict, MOST_RACERS, current_racer, is_racing, unexplored};
use super::{AtomicUsize, Ordering};
use crate::trace::{self, Access};

/// What fills memory that is free or not yet initialised. No thread may read it.
pub const POISON: usize = usize::from_ne_bytes([0xdb; 8]);
/// Most words hold zero or poison and are never touched. Those that are take a spare that was made before the race.
const USUAL_VALUES: [usize; 2] = [0, POISON];
/// The panic after which an exploration starts again, and finds more spares.
pub const OUT_OF_SPARES: &str = "out of spare words";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WordId(usize);

struct Shared {
    word: LoomWord,
    readers: [OnceCell<Conflict>; MOST_RACERS],
    was_exchanged: Cell<bool>,
}

impl Shared {
    fn new(value: usize) -> Rc<Shared> {
        Rc::new(Shared { word: LoomWord::new(value), readers: Default::default(), was_exchanged: false.into() })
    }

    fn after_read(&self) {
        unexplored(|| self.readers[current_racer()].get_or_init(Conflict::default).touch());
    }

    fn after_write(&self) {
        unexplored(|| self.readers.iter().filter_map(OnceCell::get).for_each(Conflict::touch));
    }
}

struct Word {
    /// The value written last, which is the one that checks after the race see.
    latest: usize,
    shared: Option<Rc<Shared>>,
}

thread_local! {
    static WORDS: RefCell<Vec<Word>> = const { RefCell::new(Vec::new()) };
    static SPARE: RefCell<[Vec<Rc<Shared>>; 2]> = RefCell::default();
    static SPARE_COUNT: Cell<usize> = const { Cell::new(16) };
    static LAST_USED: Cell<WordId> = const { Cell::new(WordId(0)) };
}

pub(super) fn forget_all() {
    WORDS.with_borrow_mut(Vec::clear);
}

pub(super) fn share_all() {
    SPARE.set(USUAL_VALUES.map(|value| (0..SPARE_COUNT.get()).map(|_| Shared::new(value)).collect()));
    WORDS.with_borrow_mut(|words| {
        let unusual = words.iter_mut().filter(|word| !USUAL_VALUES.contains(&word.latest));
        unusual.for_each(|word| word.shared = Some(Shared::new(word.latest)));
    });
}

/// Lets a word that is private to the shipped code be given a name.
pub fn last_word_used() -> WordId {
    LAST_USED.get()
}

impl WordId {
    pub(super) fn new(value: usize) -> WordId {
        let shared = is_racing().then(|| Shared::new(value));
        WORDS.with_borrow_mut(|words| {
            words.push(Word { latest: value, shared });
            WordId(words.len() - 1)
        })
    }

    pub(crate) fn of(word: &AtomicUsize) -> WordId {
        word.id
    }

    fn latest(self) -> usize {
        WORDS.with_borrow(|words| words[self.0].latest)
    }

    fn set_latest(self, value: usize) {
        WORDS.with_borrow_mut(|words| words[self.0].latest = value);
    }

    /// Nothing, outside the race.
    fn shared(self) -> Option<Rc<Shared>> {
        LAST_USED.set(self);
        let spare = |value| {
            let spare = SPARE.with_borrow_mut(|spare| spare[usize::from(value == POISON)].pop());
            spare.unwrap_or_else(|| {
                SPARE_COUNT.set(2 * SPARE_COUNT.get());
                panic!("{OUT_OF_SPARES}")
            })
        };
        let share = |word: &mut Word| word.shared.get_or_insert_with(|| spare(word.latest)).clone();
        is_racing().then(|| WORDS.with_borrow_mut(|words| share(&mut words[self.0])))
    }

    #[track_caller]
    fn finish_read(self, value: usize, ordering: Option<Ordering>) -> usize {
        trace::access(self, Access::Read { value, is_stale: value != self.latest() }, ordering, Location::caller());
        assert!(value != POISON || std::thread::panicking(), "a thread read memory that is uninitialised or freed");
        value
    }

    #[track_caller]
    fn finish_write(self, value: usize, ordering: Option<Ordering>) {
        self.set_latest(value);
        trace::access(self, Access::Write(value), ordering, Location::caller());
    }

    #[track_caller]
    pub(super) fn load(self, ordering: Ordering) -> usize {
        let value = self.shared().map(|shared| (shared.word.load(ordering), shared.after_read()).0);
        self.finish_read(value.unwrap_or_else(|| self.latest()), Some(ordering))
    }

    #[track_caller]
    pub(super) fn store(self, value: usize, ordering: Ordering) {
        if let Some(shared) = self.shared() {
            // Other threads may run first, so the choice between store and swap comes after the scheduling point.
            shared.readers[current_racer()].get_or_init(Conflict::default).touch();
            unexplored(|| match shared.was_exchanged.get() {
                true => _ = shared.word.swap(value, ordering),
                false => shared.word.store(value, ordering),
            });
            shared.after_write();
        }
        self.finish_write(value, Some(ordering));
    }

    /// `change` and `on_loom` are one read-modify-write, on a value and on loom's word.
    #[track_caller]
    pub(super) fn exchange(
        self,
        ordering: Ordering,
        change: impl FnOnce(usize) -> Option<usize>,
        on_loom: impl FnOnce(&LoomWord) -> usize,
    ) -> Result<usize, usize> {
        let shared = self.shared();
        let old = shared.as_ref().map_or_else(|| self.latest(), |shared| on_loom(&shared.word));
        let Some(new) = change(old) else {
            shared.inspect(|shared| shared.after_read());
            return Err(self.finish_read(old, Some(ordering)));
        };
        if let Some(shared) = shared {
            shared.was_exchanged.set(true);
            shared.after_write();
        }
        self.set_latest(new);
        trace::access(self, Access::Change { old, new }, Some(ordering), Location::caller());
        Ok(old)
    }

    /// A read that is not atomic. Loom fails the execution if any write is unordered with it.
    #[track_caller]
    pub(super) fn read_plainly(self) -> usize {
        if let Some(shared) = self.shared() {
            tick();
            // SAFETY: loom checks for races, and has none of its own.
            unsafe { shared.word.unsync_load() };
        }
        self.finish_read(self.latest(), None)
    }

    /// A write that is not atomic. Loom fails the execution if any access is unordered with it.
    #[track_caller]
    pub(super) fn write_plainly(self, value: usize) {
        if let Some(shared) = self.shared() {
            tick();
            // SAFETY: loom's atomic is a handle with no destructor, and a copy names the same word.
            unsafe { std::ptr::read(&shared.word) }.with_mut(|word| *word = value);
        }
        self.finish_write(value, None);
    }
}

/// Advances the thread's clock, which loom's plain accesses do not, so that an earlier release does not cover them.
fn tick() {
    loom::cell::UnsafeCell::new(()).with(|_| ());
}

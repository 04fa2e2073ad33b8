//! The concurrent part of an execution.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use itertools::Itertools;

use super::{host, words};

/// Loom has five threads, and one of them sets up and checks.
pub const MOST_RACERS: usize = 4;
const STACK_WORDS: usize = 16 << 10;

thread_local! {
    static IS_RACING: Cell<bool> = const { Cell::new(false) };
    /// Which permutation of the racers this execution starts them in.
    static ORDER: Cell<usize> = const { Cell::new(0) };
    static RACERS: RefCell<Vec<(loom::thread::ThreadId, &'static str)>> = const { RefCell::new(Vec::new()) };
}

pub fn begin_execution(order: usize) {
    IS_RACING.set(false);
    ORDER.set(order);
    RACERS.take();
    words::forget_all();
}

/// Whether accesses go through loom. Those of destructors that a failure runs must not, as they could switch threads.
pub fn is_racing() -> bool {
    IS_RACING.get() && !std::thread::panicking()
}

/// How many threads raced in the latest execution.
pub fn racers() -> usize {
    RACERS.with_borrow(Vec::len)
}

pub(super) fn current_racer() -> usize {
    let current = loom::thread::current().id();
    RACERS.with_borrow(|racers| racers.iter().position(|&(id, _)| id == current)).expect("only racers run in a race")
}

pub fn racer_name() -> &'static str {
    let index = current_racer();
    RACERS.with_borrow(|racers| racers[index].1)
}

/// Runs bookkeeping that must add no interleavings of its own.
pub(super) fn unexplored(action: impl FnOnce()) {
    loom::stop_exploring();
    action();
    loom::explore();
}

/// Tells loom that two steps conflict, without ordering them in the memory model.
#[derive(Default)]
pub(super) struct Conflict(loom::sync::Condvar);

impl Conflict {
    pub fn touch(&self) {
        // Nobody ever waits, so this only counts as an access.
        self.0.notify_one();
    }
}

pub struct Racer<'a> {
    name: &'static str,
    body: Box<dyn FnOnce() + 'a>,
}

pub fn racer<'a>(name: &'static str, body: impl FnOnce() + 'a) -> Racer<'a> {
    Racer { name, body: Box::new(body) }
}

pub(crate) struct OnOneThread<T>(pub T);

// SAFETY: loom's threads are coroutines on the caller's OS thread.
unsafe impl<T> Send for OnOneThread<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for OnOneThread<T> {}

/// Runs `threads` concurrently, and returns when all have ended. An execution has one race.
pub fn race<'a>(threads: impl IntoIterator<Item = Racer<'a>>) {
    let mut threads: Vec<_> = threads.into_iter().map(Some).collect();
    let count = threads.len();
    assert!(racers() == 0 && (1..=MOST_RACERS).contains(&count), "an execution has one race, of 1 to 4 threads");
    let order = (0..count).permutations(count).nth(ORDER.get()).expect("every execution has as many racers");
    let (running, main) = (Rc::new(Cell::new(count)), loom::thread::current());
    words::share_all();
    for index in order {
        let Racer { name, body } = threads[index].take().expect("a permutation has each index once");
        // SAFETY: this function returns only once every body has ended. After a failure, the host keeps the caller's
        // frames until every body has been unwound.
        let body = unsafe { std::mem::transmute::<Box<dyn FnOnce() + 'a>, Box<dyn FnOnce()>>(body) };
        let parts = OnOneThread((body, running.clone(), main.clone()));
        let thread = loom::thread::Builder::new().stack_size(STACK_WORDS).spawn(move || {
            let parts = parts;
            let (body, running, main) = parts.0;
            body();
            // Joining would be a step that loom reorders to no purpose.
            if running.replace(running.get() - 1) == 1 {
                main.unpark();
            }
        });
        RACERS.with_borrow_mut(|racers| racers.push((thread.expect("loom refuses no thread").thread().id(), name)));
    }
    IS_RACING.set(true);
    host::park();
    IS_RACING.set(false);
}

/// Stands in for the shipped gang: its lanes are the race.
pub struct Gang;

impl Gang {
    pub fn run(&self, lanes: usize, work: impl Fn(usize) + Sync) {
        let (names, work) = (["lane 0", "lane 1", "lane 2", "lane 3"], &work);
        race((0..lanes).map(|lane| racer(names[lane], move || work(lane))));
    }
}

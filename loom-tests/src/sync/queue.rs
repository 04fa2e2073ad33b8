//! Stands in for crossbeam's injector, which loom cannot see.
//!
//! It orders a push before the steal that takes it, and nothing else. A queue behind a lock would order far more,
//! and so hide missing orderings in its users.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::panic::Location;

use super::race::{Conflict, MOST_RACERS, current_racer, is_racing, unexplored};
use crate::trace;

/// Taken by the pusher and then by the thief.
type Handover = loom::sync::Mutex<()>;

pub struct StealQueue<T> {
    items: RefCell<VecDeque<(T, Handover)>>,
    /// One for each thread, so that looks at the queue conflict with changes but not with each other.
    users: [Conflict; MOST_RACERS],
}

// SAFETY: a model runs on one OS thread, and no borrow of `items` spans a switch.
unsafe impl<T: Send> Sync for StealQueue<T> {}

impl<T> Default for StealQueue<T> {
    fn default() -> StealQueue<T> {
        StealQueue { items: RefCell::default(), users: Default::default() }
    }
}

impl<T> StealQueue<T> {
    fn before_look(&self) {
        if is_racing() {
            self.users[current_racer()].touch();
        }
    }

    fn after_change(&self, handover: &Handover) {
        if is_racing() {
            unexplored(|| {
                self.users.iter().for_each(Conflict::touch);
                drop(handover.lock());
            });
        }
    }

    #[track_caller]
    pub fn push(&self, item: T) {
        self.before_look();
        let handover = Handover::default();
        self.after_change(&handover);
        self.items.borrow_mut().push_back((item, handover));
        trace::event("queues work", Location::caller());
    }

    #[track_caller]
    pub fn steal(&self) -> Option<T> {
        self.before_look();
        let (item, handover) = self.items.borrow_mut().pop_front()?;
        self.after_change(&handover);
        trace::event("takes queued work", Location::caller());
        Some(item)
    }

    pub fn is_empty(&self) -> bool {
        self.before_look();
        self.items.borrow().is_empty()
    }
}

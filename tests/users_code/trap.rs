//! A trap in users' code, which goes off once.

use std::cell::Cell;
use std::panic::resume_unwind;

use corosensei::Yielder;

/// Which code the trap is in. Listeners and policies are always there, so each has a site of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    Program,
    Listener,
    ListenerDrop,
    ListenerPayloadDrop,
    Predictor,
    Learner,
    Sizer,
    Chooser,
    PolicyDrop,
    PolicyPayloadDrop,
}

/// What a trap panics with.
pub struct Sprung;

thread_local! {
    static ARMED: Cell<Option<Site>> = const { Cell::new(None) };
    static TIMES_SPRUNG: Cell<usize> = const { Cell::new(0) };
}

scoped_tls::scoped_thread_local!(static FIBER: Yielder<(), ()>);

pub fn arm(site: Site) {
    ARMED.set(Some(site));
}

pub fn disarm() {
    ARMED.set(None);
}

pub fn is_armed(site: Site) -> bool {
    ARMED.get() == Some(site)
}

pub fn take_times_sprung() -> usize {
    TIMES_SPRUNG.take()
}

/// Within `action`, a trap suspends `fiber`. Elsewhere it panics.
pub fn suspending(fiber: &Yielder<(), ()>, action: impl FnOnce()) {
    FIBER.set(fiber, action);
}

/// Springs the trap, if it is set for `site`.
pub fn reach(site: Site) {
    if is_armed(site) {
        disarm();
        TIMES_SPRUNG.set(TIMES_SPRUNG.get() + 1);
        if FIBER.is_set() { FIBER.with(|fiber| fiber.suspend(())) } else { resume_unwind(Box::new(Sprung)) }
    }
}

/// Sets the trap and springs it.
pub fn spring() {
    arm(Site::Program);
    reach(Site::Program);
}

/// Reaches its site when it is dropped.
pub struct OnDrop(pub Site);

impl Drop for OnDrop {
    fn drop(&mut self) {
        reach(self.0);
    }
}

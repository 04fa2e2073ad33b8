//! A fiber that is attached, and waits in a blocking section.

use std::rc::Rc;

use corosensei::{Coroutine, Yielder};
use g1gc::Collection;

use crate::support::*;

pub const NOT_IN_ORDER: &str = "a blocking section ended while another mutator was running";

pub struct Bystander(Coroutine<(), (), ()>);

impl Bystander {
    pub fn new(heap: &Rc<Observed>) -> Bystander {
        let heap = heap.clone();
        let mut fiber = Coroutine::new(move |fiber: &Yielder<(), ()>, ()| {
            heap.attach(|m| {
                let kept = rooted(m, 7);
                m.blocking(|| fiber.suspend(()));
                m.collect(Collection::Young);
                assert_eq!(value_of(kept.get(m)), 7);
            });
        });
        assert_eq!(fiber.resume(()).as_yield(), Some(()));
        Bystander(fiber)
    }

    /// Ends its section, collects, and checks its object.
    pub fn finish(mut self) {
        assert_eq!(self.0.resume(()).as_return(), Some(()));
    }
}

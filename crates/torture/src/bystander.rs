//! A fiber that is attached to some heap, and waits in a blocking section.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Once};

use corosensei::Coroutine;
use g1gc::Heap;

const REFUSAL: &str = "a blocking section ended while another mutator was running";

thread_local! {
    /// Listeners and policies hide panics, so a failed check is kept for [`assert_no_fault`].
    static FAULT: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Its result says whether its section ended.
pub struct Bystander(Coroutine<(), (), bool>);

impl Bystander {
    /// The thread must have no running mutator.
    pub fn new(heap: Arc<Heap>, stamp: u64) -> Bystander {
        hide_refusals();
        let mut fiber = Coroutine::new(move |fiber, ()| {
            heap.attach(|m| {
                let kept = m.alloc(stamp).map(|object| m.root(object));
                let has_ended = catch_unwind(AssertUnwindSafe(|| m.blocking(|| fiber.suspend(()))));
                match has_ended {
                    Ok(()) if kept.is_ok_and(|kept| *kept.get(m) != stamp) => {
                        FAULT.set(Some("a fiber lost its object"))
                    }
                    Err(other) if !crate::message_of(&*other).contains(REFUSAL) => panic::resume_unwind(other),
                    _ => {}
                }
                has_ended.is_ok()
            })
        });
        fiber.resume(());
        Bystander(fiber)
    }

    /// Its section must end exactly if no mutator is running on the thread.
    pub fn resume(mut self, is_thread_free: bool) {
        if self.0.resume(()).as_return() != Some(is_thread_free) {
            FAULT.set(Some("a fiber's blocking section ended beside a running mutator, or failed to end without one"));
        }
    }
}

pub fn assert_no_fault() {
    FAULT.take().inspect(|fault| panic!("{fault}"));
}

/// Keeps the refusals that the program provokes out of its output.
fn hide_refusals() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !panic.payload_as_str().is_some_and(|message| message.contains(REFUSAL)) {
                usual(panic);
            }
        }));
    });
}

//! A trap in the program's own code, which unwinds or switches fibers while the heap is in the middle of something.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use g1gc::HeapBuilder;
use g1gc::policy::{
    AdaptiveEden, Candidate, CollectionSetChooser, EdenInputs, EdenPlan, EdenSizer, GarbageFirst, LinearPredictor,
    PausePredictor, Work,
};
use g1gc::telemetry::Event;

use crate::bystander::Bystander;

/// The kinds of place in which the heap runs the program's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Attach,
    Blocking,
    Retry,
    Element,
    Twin,
    Destructor,
    RuntimeBits,
    Equivalence,
    Listener,
    Policy,
}

/// What the trap does.
pub enum Lever {
    Unwind,
    Resume(Bystander),
    Drop(Bystander),
}

struct Unwinding;

thread_local! {
    static ARMED: Cell<Option<(Site, Lever)>> = const { Cell::new(None) };
}

/// Runs `action` with the trap set. Returns the lever if it never reached `site`.
pub fn set(site: Site, lever: Lever, action: impl FnOnce()) -> Option<Lever> {
    ARMED.set(Some((site, lever)));
    let outcome = catch_unwind(AssertUnwindSafe(action));
    let unused = ARMED.take().map(|(_, lever)| lever);
    match outcome {
        Err(fault) if !fault.is::<Unwinding>() => resume_unwind(fault),
        _ => unused,
    }
}

pub fn reach(site: Site) {
    match ARMED.take() {
        Some((wanted, lever)) if wanted == site => match lever {
            Lever::Unwind => resume_unwind(Box::new(Unwinding)),
            Lever::Resume(bystander) => bystander.resume(site == Site::Blocking),
            Lever::Drop(bystander) => drop(bystander),
        },
        other => ARMED.set(other),
    }
}

/// A default policy that reaches the trap first.
struct Trapped<T>(T);

impl PausePredictor for Trapped<LinearPredictor> {
    fn predict(&self, work: &Work) -> Duration {
        reach(Site::Policy);
        self.0.predict(work)
    }

    fn record(&mut self, work: &Work, took: Duration) {
        reach(Site::Policy);
        self.0.record(work, took);
    }
}

impl EdenSizer for Trapped<AdaptiveEden> {
    fn plan(&mut self, inputs: &EdenInputs, predictor: &dyn PausePredictor) -> EdenPlan {
        reach(Site::Policy);
        self.0.plan(inputs, predictor)
    }
}

impl CollectionSetChooser for Trapped<GarbageFirst> {
    fn choose(&mut self, all: &[Candidate], young: &Work, budget: Duration, costs: &dyn PausePredictor) -> Vec<usize> {
        reach(Site::Policy);
        self.0.choose(all, young, budget, costs)
    }
}

/// A listener that unwinds is dropped, so there are several.
const LISTENERS: usize = 8;

/// Puts the trap in listeners and in each policy.
pub fn install(builder: HeapBuilder) -> HeapBuilder {
    (0..LISTENERS)
        .fold(builder, |builder, _| builder.listener(|_: &Event| reach(Site::Listener)))
        .pause_predictor(Trapped(LinearPredictor::default()))
        .eden_sizer(Trapped(AdaptiveEden::default()))
        .collection_set_chooser(Trapped(GarbageFirst))
}

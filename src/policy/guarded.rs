//! The replaceable policies, called so that nothing they do can harm the heap.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::{
    AdaptiveEden, Candidate, CollectionSetChooser, EdenInputs, EdenPlan, EdenSizer, GarbageFirst, LinearPredictor,
    PausePredictor, Work,
};
use crate::unwind::{contain, discard};

/// Keeps sums of predictions from overflowing.
const LONGEST_PREDICTION: Duration = Duration::from_secs(3600);

pub struct Policies {
    pub predictor: Predictor,
    pub eden: Box<dyn EdenSizer>,
    pub chooser: Box<dyn CollectionSetChooser>,
    panicked: Option<&'static str>,
}

/// Guards the predictor from inside, since other policies call it too.
pub struct Predictor {
    inner: RefCell<Box<dyn PausePredictor>>,
    panicked: Cell<bool>,
}

impl Default for Policies {
    fn default() -> Policies {
        let predictor = Predictor::new(Box::new(LinearPredictor::default()));
        Policies { predictor, eden: Box::new(AdaptiveEden::default()), chooser: Box::new(GarbageFirst), panicked: None }
    }
}

/// Calls `policy`. If it panics, `default` takes its place and answers instead.
fn guarded<P: ?Sized, R>(
    policy: &mut Box<P>,
    default: fn() -> Box<P>,
    panicked: impl FnOnce(),
    call: impl Fn(&mut P) -> R,
) -> R {
    contain(|| call(policy)).unwrap_or_else(|| {
        discard(std::mem::replace(policy, default()));
        panicked();
        call(policy)
    })
}

impl Predictor {
    pub fn new(inner: Box<dyn PausePredictor>) -> Predictor {
        Predictor { inner: RefCell::new(inner), panicked: Cell::new(false) }
    }

    fn call<R>(&self, call: impl Fn(&mut dyn PausePredictor) -> R) -> R {
        let (inner, panicked) = (&mut *self.inner.borrow_mut(), || self.panicked.set(true));
        guarded(inner, || Box::new(LinearPredictor::default()), panicked, |inner| call(inner))
    }
}

impl PausePredictor for Predictor {
    fn predict(&self, work: &Work) -> Duration {
        self.call(|inner| inner.predict(work)).min(LONGEST_PREDICTION)
    }

    fn record(&mut self, work: &Work, took: Duration) {
        self.call(|inner| inner.record(work, took));
    }
}

impl Policies {
    pub fn plan_eden(&mut self, inputs: &EdenInputs) -> EdenPlan {
        let panicked = || self.panicked = Some("eden sizer");
        let plan = guarded(
            &mut self.eden,
            || Box::new(AdaptiveEden::default()),
            panicked,
            |sizer| sizer.plan(inputs, &self.predictor),
        );
        EdenPlan { size: plan.size.min(inputs.most).max(inputs.least), promote: plan.promote && inputs.may_promote }
    }

    /// Distinct positions in `candidates`.
    pub fn choose(&mut self, candidates: &[Candidate], young: &Work, budget: Duration) -> Vec<usize> {
        let panicked = || self.panicked = Some("collection set chooser");
        let mut chosen = guarded(
            &mut self.chooser,
            || Box::new(GarbageFirst),
            panicked,
            |chooser| chooser.choose(candidates, young, budget, &self.predictor),
        );
        let mut seen = fixedbitset::FixedBitSet::with_capacity(candidates.len());
        chosen.retain(|&position| position < candidates.len() && !seen.put(position));
        chosen
    }

    /// Names a policy that has panicked since the last call.
    pub fn take_panicked(&mut self) -> Option<&'static str> {
        self.panicked.take().or_else(|| self.predictor.panicked.take().then_some("pause predictor"))
    }
}

//! The closures of `attach`, `blocking` and `retry`, and the errors of the last.

use g1gc::{Error, Failure, Mutator};

use crate::place;
use crate::support::*;
use crate::trap::{Site, arm, reach, spring};

place!(attach, Running, |heap, m| m.blocking(|| {
    heap.attach(|m| {
        let _kept = rooted(m, 1);
        spring();
    })
}));

place!(blocking, Outside, |_, m| {
    let kept = rooted(m, 1);
    m.blocking(spring);
    assert_eq!(value_of(kept.get(m)), 1);
});

/// Has `retry_with` reserve regions, and then calls `last_try` in their presence.
fn with_reserved_regions<E: Failure>(m: &mut Mutator, mut last_try: impl FnMut() -> Result<(), E>) {
    let mut tries = 0;
    _ = m.retry_with(|m| {
        tries += 1;
        if tries == 1 {
            loop {
                m.alloc_blank::<u8>(100_000)?;
            }
        }
        last_try()
    });
}

place!(retry, Running, |_, m| with_reserved_regions::<Error>(m, || {
    spring();
    Ok(())
}));

const CONVERSION: u8 = 0;
const INSPECTION: u8 = 1;
const DESTRUCTOR: u8 = 2;

/// An error that reaches the trap in one of its methods.
struct Trapped<const METHOD: u8>(Error);

impl<const METHOD: u8> Trapped<METHOD> {
    fn reach_in(method: u8) {
        if method == METHOD {
            reach(Site::Program);
        }
    }
}

impl<const METHOD: u8> From<Error> for Trapped<METHOD> {
    fn from(error: Error) -> Self {
        Self::reach_in(CONVERSION);
        Trapped(error)
    }
}

impl<const METHOD: u8> Failure for Trapped<METHOD> {
    fn as_heap_error(&self) -> Option<Error> {
        Self::reach_in(INSPECTION);
        Some(self.0)
    }
}

impl<const METHOD: u8> Drop for Trapped<METHOD> {
    fn drop(&mut self) {
        Self::reach_in(DESTRUCTOR);
    }
}

/// An action that never has enough, so that `retry_with` calls every method of its error.
fn never_enough<const METHOD: u8>(_: &Observed, m: &mut Mutator) {
    let mut set_once = Some(Site::Program);
    with_reserved_regions(m, || {
        set_once.take().into_iter().for_each(arm);
        Err(Trapped::<METHOD>(Error::BudgetExceeded))
    });
}

place!(error_conversion, Running, never_enough::<CONVERSION>);
place!(error_inspection, Running, never_enough::<INSPECTION>);
place!(error_destructor, Running, never_enough::<DESTRUCTOR>);

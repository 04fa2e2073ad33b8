//! Checks write barriers against g1gc's own marker and refiner, in every interleaving that [loom] explores.
//!
//! Start at [`Scenario`]. The collector's modules are compiled into this crate over a `sync` module that loom can
//! see. They and the harness are public only for the models in `tests/`.

// The shipped code's `use atomic::Atomic` must find the shim's.
extern crate self as atomic;

mod kit;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod sync;
mod trace;
#[doc(hidden)]
pub mod world;

include!(concat!(env!("OUT_DIR"), "/shipped.rs"));

pub use kit::{Mutator, Ref, Scenario, WriteBarrier, fence};
pub use model::{Failure, Report};
#[doc(hidden)]
pub use sync::Atomic;

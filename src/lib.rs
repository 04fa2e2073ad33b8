//! A G1-style region garbage collector with concurrent marking.

mod api;
mod barrier;
pub mod collections;
mod collector;
pub mod config;
mod object;
mod phase;
pub mod policy;
pub mod raw;
mod space;
mod sync;
pub mod telemetry;
mod threads;

// Lets the derive name this crate from inside it.
extern crate self as g1gc;

pub use api::*;
pub use collector::{CensusEntry, Collection, Error, PathStep, RegionInfo, RememberedCard};
pub use config::{Bytes, ConfigError};
/// Derives [`Trace`](trait@Trace) for a struct, and defines its `New...` twin.
pub use g1gc_derive::Trace;
pub use phase::verify::Corruption;
pub use space::RegionKind;

/// What the derive expands to. Not part of the interface.
#[doc(hidden)]
pub mod __derive {
    pub use crate::object::SlotMap;

    /// Takes the type from the field itself, which no macro in the struct's text can misstate.
    pub const fn slots_of<S, F: crate::Trace>(_field: fn(&S) -> *const F) -> SlotMap {
        F::SLOTS
    }
}

//! A G1-style region garbage collector with concurrent marking, for language runtimes.
//!
//! ```
//! use g1gc::{Heap, Ref, Trace};
//!
//! #[derive(Trace)]
//! struct Link {
//!     value: u64,
//!     next: Ref<Link>,
//! }
//!
//! let heap = Heap::with_flags(["-Xmx64m", "-XX:MaxGCPauseMillis=5"])?;
//! heap.attach(|mutator| {
//!     let list = mutator.root(None);
//!     for value in 0..100_000 {
//!         mutator.poll()?;
//!         let link = mutator.alloc(NewLink { value, next: list.get(mutator) })?;
//!         list.set(mutator, Some(link));
//!     }
//!     assert_eq!(list.get(mutator).map(|link| link.value), Some(99_999));
//!     Ok::<(), g1gc::Error>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The model
//! Each thread [attaches](Heap::attach) to a [`Heap`], and is lent a [`Mutator`]. Objects move only in calls that take
//! `&mut Mutator`, chiefly [`Mutator::poll`]. A reference, [`Gc`], borrows the mutator, so the compiler makes sure
//! that whatever crosses a poll is in a root. Allocation takes `&Mutator` and never collects.
//!
//! Every pause waits for each attached thread. So poll often, and wait for locks, threads and input only inside
//! [`Mutator::blocking`].
//!
//! # Where things are
//! | for | see |
//! |---|---|
//! | Defining objects | [`Trace`](trait@Trace), [`Ref`], [`Slot`], [`Mut`], [`Tailed`], [`Record`] |
//! | Dynamic values | [`TaggedValue`], [`NanBoxedValue`], [`Any`] |
//! | Roots | [`Root`], [`Global`], [`Stack`], [`ParkedStack`] |
//! | Large allocations and a full heap | [`Mutator::new_array`], [`Mutator::retry`], [`Error`] |
//! | Vectors and maps | [`collections`] |
//! | Weak references and finalization | [`Weak`], [`WeakQueue`], [`Ephemeron`], [`FinalizationQueue`] |
//! | Foreign code and resources | [`Pinned`], [`Owned`] |
//! | Hunting leaks | [`Mutator::census`], [`Mutator::path_to`] |
//! | Options, logs and statistics | [`HeapBuilder`], [`config`], [`telemetry`] |
//! | Replacing the pause policies | [`policy`] |
//! | Your own stack maps, or a JIT | [`raw`] |
//!
//! In the crate's source, `docs/embedding.md` leads from here to a threaded interpreter, and `examples/scheme` is a
//! whole language.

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
mod unwind;

// Lets the derive name this crate from inside it.
extern crate self as g1gc;

pub use api::*;
pub use collector::{CensusEntry, Collection, Error, PathStep, RegionInfo, RememberedCard};
pub use config::{Bytes, ConfigError};
/// Derives [`Trace`](trait@Trace) for a struct, and defines its `New...` twin.
pub use g1gc_derive::Trace;
pub use phase::verify::Corruption;
pub use space::RegionKind;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/runtime-features.md")]
struct RuntimeFeatures;

#[cfg(doctest)]
#[doc = include_str!("../docs/testing.md")]
struct Testing;

/// What the derive expands to. Not part of the interface.
#[doc(hidden)]
pub mod __derive {
    pub use crate::object::SlotMap;

    /// Takes the type from the field itself, which no macro in the struct's text can misstate.
    pub const fn slots_of<S, F: crate::Trace>(_field: fn(&S) -> *const F) -> SlotMap {
        F::SLOTS
    }
}

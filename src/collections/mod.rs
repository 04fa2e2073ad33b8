//! A growable [`Vector`], a [`HashMap`] and a [`WeakTable`], which are objects on the collected heap.
//!
//! ```
//! use g1gc::collections::{HashMap, Vector};
//! use g1gc::{Always, Heap, Tagged};
//!
//! Heap::new()?.attach(|mutator| {
//!     let names = mutator.root(Vector::<Always<str>>::new(mutator)?);
//!     let numbers = mutator.root(HashMap::<_, Tagged, _>::with_text_keys(mutator)?);
//!     for number in 0..10_000 {
//!         mutator.poll()?;
//!         let name = mutator.alloc_str(&format!("name {number}"))?;
//!         names.get(mutator).push(mutator, name)?;
//!         numbers.get(mutator).insert(mutator, name, number.into())?;
//!     }
//!     assert_eq!(names.get(mutator).get(mutator, 42).as_deref(), Some("name 42"));
//!     assert_eq!(numbers.get(mutator).get_str(mutator, "name 42"), Some(42.into()));
//!     Ok::<(), g1gc::Error>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Growth
//! They grow a page of 512 elements at a time, and are never copied or rehashed as a whole. So at any size, adding
//! an element does a bounded amount of work and needs at most about 24 KiB of the
//! [budget](crate::Mutator::BUDGET). Poll between additions, as between any allocations. An addition that gives an
//! error has lost nothing and added nothing, so it can be the body of a [`Mutator::retry`](crate::Mutator::retry).
//!
//! # Threads
//! Any number of threads may read a collection at once. A change needs the runtime's own lock. Without one, elements
//! may be lost, repeated or seen blank, and keys may be missed or paired with another key's value, until the
//! collection is cleared. But every call returns, none panics, and the heap stays sound.

#![forbid(unsafe_code)]

mod element;
mod equivalence;
mod hash_map;
mod paged;
mod table;
mod vector;
mod weak_table;

pub use element::Element;
pub use equivalence::{Equivalence, Identity, Text};
pub use hash_map::HashMap;
pub use vector::Vector;
pub use weak_table::WeakTable;

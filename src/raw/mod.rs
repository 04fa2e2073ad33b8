//! The untyped, unsafe layer, for runtimes with their own stack maps or a JIT. The safe interface and the C library
//! both stand on it.
//!
//! [`Heap::attach_raw`](crate::Heap::attach_raw) gives an [`Attachment`], whose [`Context`] has every operation.
//! [`inline`] has what a compiler needs to emit the fast paths itself.
//!
//! # Rules
//!
//! Whoever enters this layer promises these, and its safe functions rely on them.
//!
//! 1. **Objects move and die at safepoints, and only there.** The safepoints are the functions that say so, and
//!    detaching. After one, every earlier [`Object`], reference [`SlotValue`], and [`Slot`] or [`SlotRange`] of an
//!    object is stale, unless the object is [pinned](Context::pin). Read them again from roots.
//! 2. **Only a running thread touches the heap or its roots:** one that is attached, and not blocking. The data of a
//!    pinned object is the exception.
//! 3. **A slot always holds a valid value.** A word is a reference if its lowest bit is clear and it lies in the
//!    heap. It must then be the address of a live object, plus any tag in bits 1 and 2. All else is an immediate.
//! 4. **Stores into the slots of objects and of global roots go through the barriers.** Stores into slots that a
//!    root callback reports do not.
//! 5. **Objects, shapes and keys stay with the heap that made them.**
//!
//! Every pause waits for each running thread, so a thread must [poll](Context::poll) often, and wait for locks,
//! threads or input only while [blocking](Context::blocking).
//!
//! # Example
//!
//! ```
//! use std::sync::Arc;
//! use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//!
//! use g1gc::raw::{ShapeLayout, Slot, SlotValue, Tail};
//! use g1gc::{Collection, Heap};
//!
//! let heap = Heap::with_flags(["-Xmx16m"])?;
//! let register = Arc::new(AtomicUsize::new(0));
//! // SAFETY: the only reference that is kept over a safepoint is in `register`, which is reported.
//! unsafe {
//!     let attachment = heap.attach_raw()?;
//!     let thread = attachment.context();
//!     let cons = thread.define_shape("cons", ShapeLayout { words: 2, slots: &[1], tail: Tail::None })?;
//!     let reported = register.clone();
//!     thread.set_thread_roots(move |visit| visit(Slot::from_ptr(reported.as_ptr())));
//!
//!     for number in 1..=1000 {
//!         let cell = thread.allocate_with(&cons, &[number, register.load(Relaxed)])?;
//!         register.store(SlotValue::from(cell).bits(), Relaxed);
//!         thread.poll()?;
//!     }
//!     thread.collect(Collection::Full);
//!
//!     let first = SlotValue::from_bits(register.load(Relaxed)).object();
//!     assert_eq!(first.as_ptr().add(1).read(), 1000);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocation;
mod attachment;
mod barriers;
mod context;
pub mod inline;
mod objects;
mod pin;
mod references;
mod roots;
mod shapes;

pub(crate) use allocation::Room;
pub use attachment::{AlreadyAttached, Attachment};
pub use context::Context;
pub use pin::Pin;
pub use references::ObjectKind;
pub(crate) use references::queue_shape;
pub use roots::HeapRootsKey;
pub use shapes::{ShapeError, ShapeLayout};

use crate::config::Bytes;
pub use crate::object::{Object, Shape, Slot, SlotRange, SlotValue, Tail};
pub use crate::threads::GlobalKey;

/// What each poll secures: this much can then be allocated without fail, in objects of less than half a region.
pub const BUDGET: Bytes = crate::collector::BUDGET;

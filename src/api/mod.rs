//! The safe interface.
//!
//! Five facts make it sound, and the `SAFETY` arguments in this folder name them by number:
//!
//! 1. A [`Gc`] borrows the [`Mutator`], and only `&mut Mutator` reaches a safepoint. So no `Gc`, and no borrow of an
//!    object, is alive when objects move.
//! 2. A thread has one running mutator. Each other is borrowed by its blocking section, or is stranded and refuses
//!    every use. Neither a `Gc` nor a `&Slot` can leave its thread. So every `Gc` and `&Slot` in reach belongs to the
//!    heap of any mutator that can be used. This is checked wherever a mutator starts to run, and so holds in
//!    whatever order scopes end.
//! 3. A [`Slot`] exists only inside an object, and holds only values of its kind.
//! 4. Roots and shapes name their heap or thread, and are checked on each use.
//! 5. Users' code runs only in the places below, and in each the heap is whole.
//!
//! Such code may panic, and it may switch fibers. The other fiber can then do all that needs no borrow of this one:
//! attach, end a blocking section or an attachment, drop roots, and call the [`Heap`]. It may also drop this fiber,
//! which unwinds it. `tests/users_code` does each of these in each place but the last two, which have simpler tests.
//!
//! | users' code | runs in | what keeps the heap whole |
//! |---|---|---|
//! | the closure of `attach` | [`Heap::attach`] | Unwinding detaches. The scope checks that it gets its own mutator back. |
//! | the closure of `blocking` | [`Mutator::blocking`] | Unwinding ends the section. If another mutator is running by then, this one is stranded. It can still detach, and waits for no pause that is waiting for the other. |
//! | the closure of `retry`; its error's [`Failure`], `From` and `Drop` | [`Mutator::retry_with`] | The thread holds the reserved regions, which pauses leave alone and unwinding cancels. |
//! | the `Drop` of a twin | [`Mutator::alloc`], [`Mutator::alloc_tailed`] | The value is built before room is taken. |
//! | an element's closure and its `Drop`, and the `Drop` of an element's twin | [`Mutator::alloc_array`], [`Mutator::alloc_tailed`] | A young object is a gap until it is whole. A humongous one starts as zeros, and each store is logged at once. Nothing refers to either yet. |
//! | the `Drop` of an owned value | every poll, which `attach`, `reserve`, `retry` and the `new_` methods include; [`Mutator::collect`]; a failed [`Mutator::alloc_owned`]; the heap's `Drop` | The value has left the books, and no lock is held. Unwinding cancels reserved regions, which count as soiled from their first write. |
//! | the closure of `update_runtime_bits` | [`Gc::update_runtime_bits`] | Nothing changes until it returns. |
//! | an `Equivalence`, and the closure of `find` | [`collections`](crate::collections) | That is safe code, and asks before it changes anything. |
//! | a `Hasher`, a formatter's writer, the `Debug` of a [`Scalar`] | `Hash` and `Debug` | They change nothing. |
//! | a listener, its `Drop`, and the `Drop` of what it panics with | any safepoint, and workers | It runs outside the pause, once the logs have its events. No panic gets into the collector. |
//! | a policy, and the same two | pauses | No panic gets into the collector. No root's address is held meanwhile, nor a lock that the heap's methods or a root's `Drop` take. The leader keeps the record of an attachment that ends meanwhile. |
//! | closures, iterators and `AsRef` of options; the first calls of listeners and policies, and their `Drop` | [`HeapBuilder`], and the heap's `Drop` | There is no mutator yet, or none any more. |
//! | the panic hook | each refusal, such as that of a root of another mutator | A refusal comes before any change, outside any pause, and with nothing borrowed that the hook could reach. |
//! | a root callback and its `Drop` | [`raw`](crate::raw) | Its own contract. A panic in a collection aborts. |

mod allocation;
mod bulk;
mod cell;
mod finalization;
mod gc;
mod heap;
mod mutator;
mod nan_boxed;
mod owned;
mod pin;
mod record;
mod root;
mod slot;
mod stack;
mod tagged;
mod trace;
mod unchecked;
mod weak;

pub use bulk::{MutSlice, SlotSlice};
pub use cell::{Mut, Scalar};
pub use finalization::FinalizationQueue;
pub use gc::{Any, Gc};
pub use heap::{Heap, HeapBuilder};
pub use mutator::{Failure, Mutator};
pub use nan_boxed::{NanBoxed, NanBoxedValue};
pub use owned::Owned;
pub use pin::Pinned;
pub use record::{Record, RecordLayout, RecordShape, RecordTail};
pub use root::{Global, Root};
pub use slot::{Always, Kind, Maybe, Nullable, Ref, Slot, Value, Word};
pub use stack::{ParkedStack, Stack};
pub use tagged::{Tagged, TaggedValue};
pub use trace::{Blank, Init, Managed, Plain, Tailed, Trace};
pub use weak::{Ephemeron, Weak, WeakQueue};

//! The safe interface.
//!
//! Four facts make it sound, and the `SAFETY` arguments in this folder name them by number:
//!
//! 1. A [`Gc`] borrows the [`Mutator`], and only `&mut Mutator` reaches a safepoint. So no `Gc`, and no borrow of an
//!    object, is alive when objects move.
//! 2. A thread has one active mutator, and neither a `Gc` nor a `&Slot` can leave its thread. So every `Gc` and
//!    `&Slot` in reach belongs to the heap of the mutator in reach, which is running.
//! 3. A [`Slot`] exists only inside an object, and holds only values of its kind.
//! 4. Roots and shapes name their heap or thread, and are checked on each use.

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

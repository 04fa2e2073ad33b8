//! What soundness needs types to lack.

use std::cell::Cell;
use std::rc::Rc;

use g1gc::*;
use static_assertions::{assert_impl_all, assert_not_impl_any};

type Reference = Gc<'static, u64>;

// No reference, and nothing that reads one, reaches another thread.
assert_not_impl_any!(Reference: Send, Sync);
assert_not_impl_any!(TaggedValue<'static>: Send, Sync);
assert_not_impl_any!(NanBoxedValue<'static>: Send, Sync);
assert_not_impl_any!(Ref<u64>: Send, Sync, Clone);
assert_not_impl_any!(Mutator: Send, Sync, Clone);
assert_not_impl_any!(Root<Tagged>: Send, Sync);
assert_not_impl_any!(Stack<Tagged>: Send, Sync);
assert_not_impl_any!(Weak<u64>: Sync);
assert_not_impl_any!(WeakQueue<u64>: Sync);
assert_not_impl_any!(FinalizationQueue<u64>: Sync);
assert_not_impl_any!(Ephemeron<u64, Tagged>: Sync);
assert_not_impl_any!(Record<Tagged>: Sync);
assert_not_impl_any!(Owned<u64>: Sync);
assert_impl_all!(Global<Tagged>: Send, Sync);
assert_impl_all!(ParkedStack<Tagged>: Send, Sync);

// Nothing unshareable is in an object.
assert_not_impl_any!(Cell<u8>: Trace, Init<'static>);
assert_not_impl_any!(Rc<u8>: Trace, Init<'static>);
assert_not_impl_any!(&'static Cell<u8>: Trace, Init<'static>);
assert_not_impl_any!(*const u8: Trace, Init<'static>);
assert_not_impl_any!(Owned<Rc<u8>>: Managed);

// No reference hides where the tracer does not look.
assert_not_impl_any!(Reference: Trace, Init<'static>, Scalar);
assert_not_impl_any!((Reference, u8): Trace, Init<'static>);
assert_not_impl_any!(TaggedValue<'static>: Trace, Init<'static>, Scalar);
assert_not_impl_any!(Box<Ref<u64>>: Trace);
assert_not_impl_any!(Option<Ref<u64>>: Trace);
assert_not_impl_any!(&'static Ref<u64>: Trace);
assert_not_impl_any!(Owned<Reference>: Managed);
assert_impl_all!((u64, u8): Trace, Init<'static>);

// Zeros are not a reference that is always there.
assert_not_impl_any!(Slot<Always<u64>>: Blank);
assert_impl_all!(Ref<u64>: Blank);

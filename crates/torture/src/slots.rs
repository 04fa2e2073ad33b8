//! The three kinds of slot, behind one interface.

use std::fmt::Debug;

use g1gc::{Any, Gc, Maybe, NanBoxed, NanBoxedValue, Nullable, Slot, Tagged, TaggedValue};

use crate::shadow::{Key, Value};

/// An object and its twin.
#[derive(Clone, Copy)]
pub struct Handle<'m> {
    pub key: Key,
    pub object: Gc<'m, Any>,
}

/// A value as both the heap and the shadow know it.
#[derive(Clone, Copy)]
pub enum Paired<'m> {
    Immediate(u64),
    Object(Handle<'m>),
}

impl<'m> Paired<'m> {
    pub const NULL: Paired<'m> = Paired::Immediate(0);

    pub fn shadow(self) -> Value {
        match self {
            Paired::Immediate(bits) => Value::Immediate(bits),
            Paired::Object(handle) => Value::Object(handle.key),
        }
    }

    pub fn handle(self) -> Option<Handle<'m>> {
        match self {
            Paired::Immediate(_) => None,
            Paired::Object(handle) => Some(handle),
        }
    }
}

pub trait Packing: Nullable + for<'m> g1gc::Kind<Value<'m>: PartialEq + Debug> {
    fn pack(value: Paired<'_>) -> Self::Value<'_>;

    fn referent(value: Self::Value<'_>) -> Option<Gc<'_, Any>>;

    /// Pairs what the heap holds with what it should, and panics if they differ.
    #[track_caller]
    fn expect(found: Self::Value<'_>, expected: Value) -> Paired<'_> {
        let paired = match (expected, Self::referent(found)) {
            (Value::Object(key), Some(object)) => Paired::Object(Handle { key, object }),
            (Value::Object(_), None) => panic!("a slot has lost its reference, and holds {found:?}"),
            (Value::Immediate(bits), _) => Paired::Immediate(bits),
        };
        assert_eq!(found, Self::pack(paired), "a slot differs from its shadow");
        paired
    }
}

impl Packing for Maybe<Any> {
    fn pack(value: Paired<'_>) -> Self::Value<'_> {
        value.handle().map(|handle| handle.object)
    }

    fn referent(value: Self::Value<'_>) -> Option<Gc<'_, Any>> {
        value
    }
}

impl Packing for Tagged {
    fn pack(value: Paired<'_>) -> Self::Value<'_> {
        match value {
            Paired::Object(Handle { key, object }) => TaggedValue::reference_with_tag(object, key as u8),
            Paired::Immediate(0) => TaggedValue::NULL,
            Paired::Immediate(bits) if bits % 3 == 0 => TaggedValue::constant(bits as u32),
            Paired::Immediate(bits) => TaggedValue::wrapping_int(bits as i64 >> 1),
        }
    }

    fn referent(value: Self::Value<'_>) -> Option<Gc<'_, Any>> {
        value.as_reference()
    }
}

impl Packing for NanBoxed {
    fn pack(value: Paired<'_>) -> Self::Value<'_> {
        match value {
            Paired::Object(handle) => handle.object.into(),
            Paired::Immediate(0) => NanBoxedValue::NULL,
            Paired::Immediate(bits) if bits % 5 == 0 => NanBoxedValue::constant(bits as u32),
            Paired::Immediate(bits) if bits % 5 == 1 => (bits as i32).into(),
            Paired::Immediate(bits) => f64::from_bits(bits).into(),
        }
    }

    fn referent(value: Self::Value<'_>) -> Option<Gc<'_, Any>> {
        value.as_reference()
    }
}

/// Adjacent slots of one kind.
#[derive(Clone, Copy)]
pub enum Run<'m> {
    Refs(&'m [Slot<Maybe<Any>>]),
    Tagged(&'m [Slot<Tagged>]),
    Boxed(&'m [Slot<NanBoxed>]),
}

/// Evaluates `$body` with the slots of `$run`, and with `$kind` naming their kind.
macro_rules! with_slots {
    ($run:expr, |$slots:ident: $kind:ident| $body:expr) => {
        match $run {
            $crate::slots::Run::Refs($slots) => with_slots!(@as $kind = g1gc::Maybe<g1gc::Any>, $body),
            $crate::slots::Run::Tagged($slots) => with_slots!(@as $kind = g1gc::Tagged, $body),
            $crate::slots::Run::Boxed($slots) => with_slots!(@as $kind = g1gc::NanBoxed, $body),
        }
    };
    (@as $kind:ident = $type:ty, $body:expr) => {{
        type $kind = $type;
        $body
    }};
}
pub(crate) use with_slots;

impl Run<'_> {
    pub const EMPTY: Self = Run::Refs(&[]);

    pub fn len(self) -> usize {
        match self {
            Run::Refs(slots) => slots.len(),
            Run::Tagged(slots) => slots.len(),
            Run::Boxed(slots) => slots.len(),
        }
    }
}

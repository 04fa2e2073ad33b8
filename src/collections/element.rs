//! How each kind of value is kept in a slot that starts blank.

use crate::{Always, Kind, Managed, Maybe, NanBoxed, NanBoxedValue, Nullable, Tagged, TaggedValue};

/// What a collection can hold, which is every [`Kind`].
pub trait Element: Kind {
    #[doc(hidden)]
    type Stored: Nullable;

    #[doc(hidden)]
    fn store(value: Self::Value<'_>) -> <Self::Stored as Kind>::Value<'_>;

    /// Nothing, if the slot is blank and this kind has no null.
    #[doc(hidden)]
    fn load(stored: <Self::Stored as Kind>::Value<'_>) -> Option<Self::Value<'_>>;

    #[doc(hidden)]
    fn blank<'m>() -> <Self::Stored as Kind>::Value<'m>;
}

impl<T: ?Sized + Managed> Element for Always<T> {
    type Stored = Maybe<T>;

    #[inline(always)]
    fn store<'m>(value: Self::Value<'m>) -> <Maybe<T> as Kind>::Value<'m> {
        Some(value)
    }

    #[inline(always)]
    fn load<'m>(stored: <Maybe<T> as Kind>::Value<'m>) -> Option<Self::Value<'m>> {
        stored
    }

    #[inline(always)]
    fn blank<'m>() -> <Maybe<T> as Kind>::Value<'m> {
        None
    }
}

macro_rules! stored_as_itself {
    ($([$($generics:tt)*] $kind:ty = $null:expr),*) => {$(
        impl<$($generics)*> Element for $kind {
            type Stored = Self;

            #[inline(always)]
            fn store(value: Self::Value<'_>) -> Self::Value<'_> {
                value
            }

            #[inline(always)]
            fn load(stored: Self::Value<'_>) -> Option<Self::Value<'_>> {
                Some(stored)
            }

            #[inline(always)]
            fn blank<'m>() -> Self::Value<'m> {
                $null
            }
        }
    )*};
}

stored_as_itself!([T: ?Sized + Managed] Maybe<T> = None, [] Tagged = TaggedValue::NULL, [] NanBoxed = NanBoxedValue::NULL);

//! When two keys are the same key.

use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};

use crate::{Always, Gc, Kind, Managed, Maybe, Mutator, NanBoxed, Plain, Tagged};

/// The hash and equality of a [`HashMap`](super::HashMap)'s keys. The map holds a copy, so it can carry a seed.
///
/// Equal keys must hash alike, and a key's hash must not change while it is in a map. The map mixes the hash's bits.
pub trait Equivalence<K: Kind>: Plain {
    /// The hash of `key`.
    fn hash(&self, mutator: &Mutator, key: K::Value<'_>) -> u64;

    /// Whether these are the same key.
    fn equal<'m>(&self, mutator: &'m Mutator, left: K::Value<'m>, right: K::Value<'m>) -> bool;
}

/// Keys are the same if `==` says so: objects by identity, and immediates by their bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity;

macro_rules! by_identity {
    ($([$($generics:tt)*] $kind:ty: $key:ident => $reference:expr),*) => {$(
        impl<$($generics)*> Equivalence<$kind> for Identity {
            #[inline]
            fn hash(&self, mutator: &Mutator, $key: <$kind as Kind>::Value<'_>) -> u64 {
                $reference.map_or_else(|| <$kind>::encode($key) as u64, |object| object.identity_hash(mutator))
            }

            #[inline]
            fn equal<'m>(
                &self,
                _: &'m Mutator,
                left: <$kind as Kind>::Value<'m>,
                right: <$kind as Kind>::Value<'m>,
            ) -> bool {
                left == right
            }
        }
    )*};
}

by_identity!(
    [T: ?Sized + Managed] Always<T>: key => Some(key),
    [T: ?Sized + Managed] Maybe<T>: key => key,
    [] Tagged: key => key.as_reference(),
    [] NanBoxed: key => key.as_reference()
);

/// Strings are the same if their contents are. Each has a random seed, so that input cannot be made to collide.
#[derive(Clone, Copy, Debug)]
pub struct Text {
    seed: u64,
}

impl Default for Text {
    fn default() -> Text {
        Text { seed: RandomState::new().hash_one(()) }
    }
}

impl Text {
    pub(super) fn hash_str(self, text: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(self.seed);
        hasher.write(text.as_bytes());
        hasher.finish()
    }
}

impl Equivalence<Always<str>> for Text {
    fn hash(&self, _: &Mutator, key: Gc<'_, str>) -> u64 {
        self.hash_str(&key)
    }

    fn equal<'m>(&self, _: &'m Mutator, left: Gc<'m, str>, right: Gc<'m, str>) -> bool {
        *left == *right
    }
}

//! The hash map.

use super::paged::{Cell, Place};
use super::table::{Hash, Table};
use super::{Element, Equivalence, Identity, Text};
use crate::{Always, Error, Gc, Kind, Mutator, Trace};

#[derive(Trace)]
struct Pair<K: Kind + Element, V: Kind + Element> {
    key: Place<K>,
    value: Place<V>,
}

impl<K: Element, V: Element> Pair<K, V> {
    #[inline(always)]
    fn get<'m>(&self, mutator: &'m Mutator) -> Option<(K::Value<'m>, V::Value<'m>)> {
        self.key.get(mutator).zip(self.value.get(mutator))
    }
}

impl<K: Element, V: Element> Cell for Pair<K, V> {
    #[inline(always)]
    fn blank<'m>() -> NewPair<'m, K, V> {
        NewPair { key: Place::blank(), value: Place::blank() }
    }

    #[inline(always)]
    fn read<'m>(&self, mutator: &'m Mutator) -> NewPair<'m, K, V> {
        NewPair { key: self.key.read(mutator), value: self.value.read(mutator) }
    }

    #[inline(always)]
    fn write(&self, mutator: &Mutator, pair: NewPair<'_, K, V>) {
        self.key.write(mutator, pair.key);
        self.value.write(mutator, pair.value);
    }
}

/// A map from keys of kind `K` to values of kind `V`, in which `E` says which keys are the same.
///
/// It holds up to 2^30 entries, at 32 bytes each, of which removal gives back 24. Entries are in the order of
/// insertion, except that a removal moves the last entry into the gap. See the [module](super) for growth, failure
/// and threads.
#[derive(Trace)]
pub struct HashMap<K: Kind + Element, V: Kind + Element, E = Identity> {
    table: Table<Pair<K, V>>,
    equivalence: E,
}

impl<K: Element, V: Element> HashMap<K, V>
where
    Identity: Equivalence<K>,
{
    /// An empty map whose keys are compared by [`Identity`].
    pub fn new(mutator: &Mutator) -> Result<Gc<'_, Self>, Error> {
        Self::with_equivalence(mutator, Identity)
    }
}

impl<V: Element> HashMap<Always<str>, V, Text> {
    /// An empty map whose keys are strings, compared by their contents.
    pub fn with_text_keys(mutator: &Mutator) -> Result<Gc<'_, Self>, Error> {
        Self::with_equivalence(mutator, Text::default())
    }

    /// The value for `key`, which need not be on the heap.
    pub fn get_str<'m>(&self, mutator: &'m Mutator, key: &str) -> Option<V::Value<'m>> {
        self.find(mutator, self.equivalence.hash_str(key), |found| *found == *key).map(|(_, value)| value)
    }
}

impl<K: Element, V: Element, E: Equivalence<K>> HashMap<K, V, E> {
    /// An empty map with the runtime's own hash and equality.
    pub fn with_equivalence(mutator: &Mutator, equivalence: E) -> Result<Gc<'_, Self>, Error> {
        mutator.alloc(NewHashMap::<K, V, E> { table: Table::empty(), equivalence })
    }

    /// How many entries there are.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn hash(&self, mutator: &Mutator, key: K::Value<'_>) -> Hash {
        Hash::new(self.equivalence.hash(mutator, key))
    }

    #[inline(always)]
    fn locate<'m>(&self, mutator: &'m Mutator, hash: Hash, key: K::Value<'m>) -> Option<(usize, &'m Place<V>)> {
        self.table.find(mutator, hash, |index, pair| {
            self.equivalence.equal(mutator, pair.key.get(mutator)?, key).then_some((index, &pair.value))
        })
    }

    /// The value for `key`.
    #[inline]
    pub fn get<'m>(&self, mutator: &'m Mutator, key: K::Value<'m>) -> Option<V::Value<'m>> {
        self.locate(mutator, self.hash(mutator, key), key)?.1.get(mutator)
    }

    /// Whether there is a value for `key`.
    #[inline]
    pub fn contains_key<'m>(&self, mutator: &'m Mutator, key: K::Value<'m>) -> bool {
        self.get(mutator, key).is_some()
    }

    /// The entry whose key has `hash` and satisfies `is_match`. It looks up a key without first making one.
    #[inline]
    pub fn find<'m>(
        &self,
        mutator: &'m Mutator,
        hash: u64,
        mut is_match: impl FnMut(K::Value<'m>) -> bool,
    ) -> Option<(K::Value<'m>, V::Value<'m>)> {
        self.table.find(mutator, Hash::new(hash), |_, pair| pair.get(mutator).filter(|&(key, _)| is_match(key)))
    }

    /// Sets the value for `key`, and returns the old one. If there was one, its key stays and nothing is allocated.
    #[inline]
    pub fn insert<'m>(
        &self,
        mutator: &'m Mutator,
        key: K::Value<'m>,
        value: V::Value<'m>,
    ) -> Result<Option<V::Value<'m>>, Error> {
        let hash = self.hash(mutator, key);
        if let Some((_, place)) = self.locate(mutator, hash, key) {
            let old = place.get(mutator);
            place.set(mutator, value);
            return Ok(old);
        }
        self.table.add(mutator, hash, NewPair { key: Place::holding(key), value: Place::holding(value) })?;
        Ok(None)
    }

    /// Removes the entry for `key`, and returns its value.
    pub fn remove<'m>(&self, mutator: &'m Mutator, key: K::Value<'m>) -> Option<V::Value<'m>> {
        let (index, place) = self.locate(mutator, self.hash(mutator, key), key)?;
        let value = place.get(mutator);
        self.table.remove(mutator, index);
        value
    }

    /// Removes every entry, and gives back all the memory.
    pub fn clear(&self, mutator: &Mutator) {
        self.table.clear(mutator);
    }

    /// The entry at `index`, if that is below [`HashMap::len`]. Collections do not change the order, so a walk can
    /// poll. One that counts down can also remove the entry that it is at.
    #[inline]
    pub fn entry_at<'m>(&self, mutator: &'m Mutator, index: usize) -> Option<(K::Value<'m>, V::Value<'m>)> {
        self.table.get(mutator, index)?.get(mutator)
    }

    /// The entries in order.
    pub fn iter<'m>(&self, mutator: &'m Mutator) -> impl DoubleEndedIterator<Item = (K::Value<'m>, V::Value<'m>)> {
        (0..self.len()).filter_map(move |index| self.entry_at(mutator, index))
    }
}

//! The weak-keyed table.

use super::table::{Hash, Table};
use crate::{Always, Ephemeron, Error, Gc, Kind, Managed, Mut, Mutator, Ref, Root, Trace};

/// Entries checked for each one added. More than one, so that the sweep gains on the insertions.
const SWEPT_PER_INSERTION: usize = 4;
const SWEPT_PER_POLL: usize = 256;

/// An entry's index, its ephemeron and its value.
type Found<'m, T, V> = (usize, Gc<'m, Ephemeron<T, V>>, <V as Kind>::Value<'m>);

/// A map from objects, by identity, to values of kind `V`. It keeps no key alive, and keeps a value alive only while
/// something else keeps its key alive, even if the value refers to the key.
///
/// A value goes with its key. The emptied entry goes during later insertions, or in [`WeakTable::purge`]. See the
/// [module](super) for growth, failure and threads.
#[derive(Trace)]
pub struct WeakTable<T: ?Sized + Managed, V: Kind> {
    table: Table<Ref<Ephemeron<T, V>>>,
    next_to_sweep: Mut<usize>,
}

impl<T: ?Sized + Managed, V: Kind> WeakTable<T, V> {
    /// An empty table.
    pub fn new(mutator: &Mutator) -> Result<Gc<'_, Self>, Error> {
        mutator.alloc(NewWeakTable { table: Table::empty(), next_to_sweep: 0 })
    }

    /// How many entries there are, including emptied ones that have yet to go.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn locate<'m>(&self, mutator: &'m Mutator, key: Gc<'_, T>) -> Option<Found<'m, T, V>> {
        self.table.find(mutator, Hash::new(key.identity_hash(mutator)), |index, entry| {
            let ephemeron = entry.get(mutator)?;
            let (found, value) = ephemeron.get(mutator)?;
            (found == key).then_some((index, ephemeron, value))
        })
    }

    /// The value for `key`.
    #[inline]
    pub fn get<'m>(&self, mutator: &'m Mutator, key: Gc<'_, T>) -> Option<V::Value<'m>> {
        self.locate(mutator, key).map(|(.., value)| value)
    }

    /// Sets the value for `key`, and returns the old one.
    pub fn insert<'m>(
        &self,
        mutator: &'m Mutator,
        key: Gc<'_, T>,
        value: V::Value<'_>,
    ) -> Result<Option<V::Value<'m>>, Error> {
        if let Some((_, ephemeron, old)) = self.locate(mutator, key) {
            ephemeron.set(mutator, value);
            return Ok(Some(old));
        }
        self.next_to_sweep.set(self.sweep(mutator, self.next_to_sweep.get(), SWEPT_PER_INSERTION).unwrap_or(0));
        self.table.add(mutator, Hash::new(key.identity_hash(mutator)), Some(Ephemeron::new(mutator, key, value)?))?;
        Ok(None)
    }

    /// Removes the entry for `key`, and returns its value.
    pub fn remove<'m>(&self, mutator: &'m Mutator, key: Gc<'_, T>) -> Option<V::Value<'m>> {
        let (index, _, value) = self.locate(mutator, key)?;
        self.table.remove(mutator, index);
        Some(value)
    }

    /// Removes every entry, and gives back all the memory.
    pub fn clear(&self, mutator: &Mutator) {
        self.table.clear(mutator);
    }

    /// The entry at `index`, if that is below [`WeakTable::len`] and its key is alive. Collections do not change the
    /// order, so a walk can poll.
    pub fn entry_at<'m>(&self, mutator: &'m Mutator, index: usize) -> Option<(Gc<'m, T>, V::Value<'m>)> {
        self.table.get(mutator, index)?.get(mutator)?.get(mutator)
    }

    /// The entries whose keys are alive. A key that is seen survives any marking that is under way.
    pub fn iter<'m>(&self, mutator: &'m Mutator) -> impl Iterator<Item = (Gc<'m, T>, V::Value<'m>)> {
        (0..self.len()).filter_map(move |index| self.entry_at(mutator, index))
    }

    /// Checks `count` entries from `index`, and removes the emptied ones. Says where to go on, unless at the end.
    fn sweep(&self, mutator: &Mutator, mut index: usize, count: usize) -> Option<usize> {
        for _ in 0..count {
            // Reading the key would keep it alive through the current marking.
            if self.table.get(mutator, index)?.get(mutator).is_none_or(|ephemeron| ephemeron.is_cleared(mutator)) {
                self.table.remove(mutator, index);
            } else {
                index += 1;
            }
        }
        Some(index)
    }

    /// Removes every emptied entry, and polls as it goes. It carries on in a full heap, since it makes room.
    pub fn purge(table: &Root<Always<Self>>, mutator: &mut Mutator) {
        let mut next = Some(0);
        while let Some(index) = next {
            next = table.get(mutator).sweep(mutator, index, SWEPT_PER_POLL);
            if mutator.poll().is_err() {
                // Each further poll would run every collection again.
                next = next.and_then(|index| table.get(mutator).sweep(mutator, index, table.get(mutator).len()));
            }
        }
    }
}

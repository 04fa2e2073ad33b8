//! The hash table under both maps.
//!
//! Entries are dense and in the order of insertion, so new ones dirty few cards. A removal moves the last entry into
//! the gap. Buckets and chains hold the numbers of entries, counting from 1, and so cost the collector nothing. The
//! buckets grow by linear hashing: each new bucket takes its share of one old bucket's chain.

use super::paged::{Cell, Paged};
use crate::{Error, Mut, Mutator, Slot, Tagged, TaggedValue, Trace};

const BUCKETS_PER_ENTRY: usize = 2;
const HASH_BITS: u32 = 31;
/// Any more would need more buckets than a hash can tell apart.
const MOST_ENTRIES: usize = (1 << HASH_BITS) / BUCKETS_PER_ENTRY;
/// The number that ends a chain.
const END: u32 = 0;

/// A key's hash, mixed and cut to [`HASH_BITS`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Hash(u32);

impl Hash {
    #[inline(always)]
    pub fn new(hash: u64) -> Hash {
        let spread = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        Hash((spread(spread(hash)) >> (u64::BITS - HASH_BITS)) as u32)
    }

    /// Its bucket, when there are `count`.
    #[inline(always)]
    fn bucket(self, count: usize) -> usize {
        let mask = count.next_power_of_two() - 1;
        let bucket = self.0 as usize & mask;
        if bucket < count { bucket } else { bucket & mask >> 1 }
    }
}

#[derive(Trace)]
struct Entry<P> {
    /// The hash and the next entry's number, as an integer: an array of references can hold no plain fields.
    link: Slot<Tagged>,
    payload: P,
}

impl<P> Entry<P> {
    #[inline(always)]
    fn link(&self, mutator: &Mutator) -> (Hash, u32) {
        let bits = self.link.get(mutator).as_int().unwrap_or(0);
        (Hash(bits as u32 & ((1 << HASH_BITS) - 1)), (bits >> HASH_BITS) as u32)
    }

    #[inline(always)]
    fn set_link(&self, mutator: &Mutator, hash: Hash, next: u32) {
        self.link.set(mutator, TaggedValue::wrapping_int(i64::from(next) << HASH_BITS | i64::from(hash.0)));
    }
}

impl<P: Cell> Cell for Entry<P> {
    #[inline(always)]
    fn blank<'m>() -> NewEntry<'m, P> {
        NewEntry { link: TaggedValue::NULL, payload: P::blank() }
    }

    #[inline(always)]
    fn read<'m>(&self, mutator: &'m Mutator) -> NewEntry<'m, P> {
        NewEntry { link: self.link.get(mutator), payload: self.payload.read(mutator) }
    }

    #[inline(always)]
    fn write(&self, mutator: &Mutator, value: NewEntry<'_, P>) {
        self.link.set(mutator, value.link);
        self.payload.write(mutator, value.payload);
    }
}

#[derive(Trace)]
pub(super) struct Table<P: Trace> {
    length: Mut<u32>,
    bucket_count: Mut<u32>,
    buckets: Paged<Mut<u32>>,
    entries: Paged<Entry<P>>,
}

impl<P: Cell> Table<P> {
    pub fn empty<'m>() -> NewTable<'m, P> {
        NewTable { length: 0, bucket_count: 0, buckets: Paged::empty(), entries: Paged::empty() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get() as usize
    }

    #[inline]
    pub fn get<'m>(&self, mutator: &'m Mutator, index: usize) -> Option<&'m P> {
        self.entries.get(mutator, index).filter(|_| index < self.len()).map(|entry| &entry.payload)
    }

    #[inline(always)]
    fn bucket<'m>(&self, mutator: &'m Mutator, hash: Hash) -> Option<&'m Mut<u32>> {
        self.buckets.get(mutator, hash.bucket(self.bucket_count.get() as usize))
    }

    /// Each entry from the one numbered `next` on, with its number. Its link has been read, and may be changed.
    #[inline(always)]
    fn chain<'m>(&self, mutator: &'m Mutator, mut next: u32) -> impl Iterator<Item = (u32, Hash, &'m Entry<P>)> {
        // Counted, since racing writers can tie a chain into a loop.
        (0..self.len()).map_while(move |_| {
            let (number, entry) = (next, self.entries.get(mutator, next.checked_sub(1)? as usize)?);
            let hash;
            (hash, next) = entry.link(mutator);
            Some((number, hash, entry))
        })
    }

    /// The first answer that `look` gives for the index and payload of an entry with `hash`.
    #[inline(always)]
    pub fn find<'m, R>(
        &self,
        mutator: &'m Mutator,
        hash: Hash,
        mut look: impl FnMut(usize, &'m P) -> Option<R>,
    ) -> Option<R> {
        self.chain(mutator, self.bucket(mutator, hash)?.get())
            .filter(|&(_, found, _)| found == hash)
            .find_map(|(number, _, entry)| look(number as usize - 1, &entry.payload))
    }

    /// Adds an entry, without looking for an equal one.
    #[inline]
    pub fn add(&self, mutator: &Mutator, hash: Hash, payload: P::New<'_>) -> Result<(), Error> {
        let index = self.len();
        if index >= MOST_ENTRIES {
            return Err(Error::TooLarge);
        }
        for count in self.bucket_count.get() as usize..(index + 1) * BUCKETS_PER_ENTRY {
            self.add_bucket(mutator, count)?;
        }
        let entry = self.entries.reach(mutator, index)?;
        let bucket = self.buckets.reach(mutator, hash.bucket(self.bucket_count.get() as usize))?;
        entry.payload.write(mutator, payload);
        entry.set_link(mutator, hash, bucket.get());
        bucket.set(index as u32 + 1);
        self.length.set(index as u32 + 1);
        Ok(())
    }

    /// Adds a bucket to the `count` that there are.
    #[inline]
    fn add_bucket(&self, mutator: &Mutator, count: usize) -> Result<(), Error> {
        let new = self.buckets.reach(mutator, count)?;
        if let Some(old) = self.buckets.get(mutator, Hash(count as u32).bucket(count)) {
            let first = old.get();
            old.set(END);
            for (number, hash, entry) in self.chain(mutator, first) {
                let bucket = if hash.bucket(count + 1) == count { new } else { old };
                entry.set_link(mutator, hash, bucket.get());
                bucket.set(number);
            }
        }
        self.bucket_count.set(count as u32 + 1);
        Ok(())
    }

    /// Has whatever leads to the entry numbered `from`, which has `hash`, lead to `to`.
    fn redirect(&self, mutator: &Mutator, hash: Hash, from: u32, to: u32) {
        let Some(bucket) = self.bucket(mutator, hash) else { return };
        if bucket.get() == from {
            bucket.set(to);
        } else if let Some((_, hash, entry)) =
            self.chain(mutator, bucket.get()).find(|(.., entry)| entry.link(mutator).1 == from)
        {
            entry.set_link(mutator, hash, to);
        }
    }

    /// Removes the entry at `index`, and moves the last one to its place.
    pub fn remove(&self, mutator: &Mutator, index: usize) {
        let Some(last) = self.len().checked_sub(1) else { return };
        if let (Some(gap), Some(moved)) = (self.entries.get(mutator, index), self.entries.get(mutator, last)) {
            let (hash, next) = gap.link(mutator);
            self.redirect(mutator, hash, index as u32 + 1, next);
            if index != last {
                self.redirect(mutator, moved.link(mutator).0, last as u32 + 1, index as u32 + 1);
                gap.write(mutator, moved.read(mutator));
            }
        }
        self.length.set(last as u32);
        self.entries.shrink(mutator, last + 1, last);
    }

    pub fn clear(&self, mutator: &Mutator) {
        self.length.set(0);
        self.bucket_count.set(0);
        self.buckets.clear(mutator);
        self.entries.clear(mutator);
    }
}

//! An LRU hash table of `size` entries under skewed keys: old objects are written all the time.

use g1gc::{Error, Gc, Mut, Mutator, Ref, Trace};

use super::{Clock, Rng, fold};
use crate::run::rng::mix;

#[derive(Trace)]
struct Entry {
    key: u64,
    value: Ref<[Mut<u8>]>,
    chain: Ref<Entry>,
    older: Ref<Entry>,
    newer: Ref<Entry>,
}

#[inline(always)]
fn new_entry<'m>(m: &'m Mutator, key: u64, value: Option<Gc<'m, [Mut<u8>]>>) -> Result<Gc<'m, Entry>, Error> {
    m.alloc(NewEntry { key, value, chain: None, older: None, newer: None })
}

#[inline(always)]
fn follow<'m>(m: &'m Mutator, link: &Ref<Entry>) -> Gc<'m, Entry> {
    link.get(m).expect("an entry in the table is linked")
}

#[inline(always)]
fn unlink(m: &Mutator, entry: Gc<'_, Entry>) {
    let (older, newer) = (follow(m, &entry.older), follow(m, &entry.newer));
    older.newer.set(m, Some(newer));
    newer.older.set(m, Some(older));
}

#[inline(always)]
fn link_before(m: &Mutator, entry: Gc<'_, Entry>, end: Gc<'_, Entry>) {
    let older = follow(m, &end.older);
    entry.older.set(m, Some(older));
    entry.newer.set(m, Some(end));
    older.newer.set(m, Some(entry));
    end.older.set(m, Some(entry));
}

#[inline(always)]
fn bucket_of(buckets: &[Ref<Entry>], key: u64) -> &Ref<Entry> {
    &buckets[(mix(key) >> 1) as usize % buckets.len()]
}

#[inline(always)]
fn evict(m: &Mutator, gone: Gc<'_, Entry>, buckets: &[Ref<Entry>]) {
    unlink(m, gone);
    let mut link = bucket_of(buckets, gone.key);
    while link.get(m) != Some(gone) {
        link = &follow(m, link).view().chain;
    }
    link.set(m, gone.chain.get(m));
    gone.newer.set(m, None);
    gone.older.set(m, None);
    gone.chain.set(m, None);
}

pub fn run(m: &mut Mutator, size: usize, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let buckets = m.new_array::<Ref<Entry>>(size)?;
    let end = new_entry(m, u64::MAX, None)?;
    end.newer.set(m, Some(end));
    end.older.set(m, Some(end));
    let end = m.root(end);
    let (mut sum, mut held) = (0, 0);
    clock.run_steps(m, ops, 64, |m, steps| {
        let (buckets, end) = (buckets.get(m).view(), end.get(m));
        for _ in steps {
            let bound = 1 + rng.below(4 * size);
            let key = rng.below(bound) as u64;
            let bucket = bucket_of(buckets, key);
            let mut found = bucket.get(m);
            while let Some(other) = found.filter(|entry| entry.key != key) {
                found = other.chain.get(m);
            }
            let entry = if let Some(entry) = found {
                unlink(m, entry);
                let value = entry.value.get(m).expect("only the end has no value");
                sum = fold(sum, u64::from(value[0].get()) + value.len() as u64);
                entry
            } else {
                let value = m.alloc_blank::<Mut<u8>>(32 + rng.below(256))?;
                value[0].set(key as u8);
                let entry = new_entry(m, key, Some(value))?;
                entry.chain.set(m, bucket.get(m));
                bucket.set(m, Some(entry));
                held += 1;
                if held > size {
                    evict(m, follow(m, &end.newer), buckets);
                }
                entry
            };
            link_before(m, entry, end);
        }
        Ok(())
    })?;
    Ok(sum)
}

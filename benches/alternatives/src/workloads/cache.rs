//! An LRU hash table of `size` entries under skewed keys: old objects are written all the time.

use super::{Job, fold, run_steps};
use crate::Error;
use crate::clock::Clock;
use crate::heap::Link::{self, Chain, Newer, Older};
use crate::heap::{Entries, Heap};
use crate::rng::{Rng, mix};

#[inline(always)]
fn follow<O: Entries>(objects: &O, entry: &O::Entry, link: Link) -> O::Entry {
    objects.link(entry, link).expect("an entry in the table is linked")
}

#[inline(always)]
fn unlink<O: Entries>(objects: &mut O, entry: &O::Entry) {
    let (older, newer) = (follow(objects, entry, Older), follow(objects, entry, Newer));
    objects.set_link(&older, Newer, Some(newer.clone()));
    objects.set_link(&newer, Older, Some(older));
}

#[inline(always)]
fn link_before<O: Entries>(objects: &mut O, entry: O::Entry, end: &O::Entry) {
    let older = follow(objects, end, Older);
    objects.set_link(&entry, Newer, Some(end.clone()));
    objects.set_link(&older, Newer, Some(entry.clone()));
    objects.set_link(&entry, Older, Some(older));
    objects.set_link(end, Older, Some(entry));
}

#[inline(always)]
fn bucket_of(key: u64, size: usize) -> usize {
    (mix(key) >> 1) as usize % size
}

#[inline(always)]
fn evict<O: Entries>(objects: &mut O, gone: O::Entry, size: usize) {
    unlink(objects, &gone);
    let (bucket, rest) = (bucket_of(objects.entry_key(&gone), size), objects.link(&gone, Chain));
    let mut before = objects.bucket(bucket).expect("an entry is in its bucket");
    if objects.same_entry(&before, &gone) {
        objects.set_bucket(bucket, rest);
    } else {
        while let Some(next) = objects.link(&before, Chain).filter(|next| !objects.same_entry(next, &gone)) {
            before = next;
        }
        objects.set_link(&before, Chain, rest);
    }
    for link in [Newer, Older, Chain] {
        objects.set_link(&gone, link, None);
    }
    objects.release(gone);
}

#[inline(always)]
fn find<O: Entries>(objects: &O, bucket: usize, key: u64) -> Option<O::Entry> {
    let mut entry = objects.bucket(bucket)?;
    while objects.entry_key(&entry) != key {
        entry = objects.link(&entry, Chain)?;
    }
    Some(entry)
}

pub fn run<H: Heap>(heap: &mut H, Job { size, ops }: Job, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error>
where
    for<'m> H::Objects<'m>: Entries,
{
    heap.enter(|objects| {
        objects.new_buckets(size);
        let end = objects.new_entry(u64::MAX, 0);
        objects.set_link(&end, Newer, Some(end.clone()));
        objects.set_link(&end, Older, Some(end.clone()));
        *objects.held_entry() = Some(end);
    });
    let (mut sum, mut held) = (0, 0);
    run_steps(heap, clock, ops, 64, |objects, steps| {
        let end = objects.held_entry().clone().expect("the end is held");
        for _ in steps {
            let bound = 1 + rng.below(4 * size);
            let key = rng.below(bound) as u64;
            let bucket = bucket_of(key, size);
            let entry = if let Some(entry) = find(objects, bucket, key) {
                unlink(objects, &entry);
                let (first, length) = objects.value(&entry);
                sum = fold(sum, u64::from(first) + length as u64);
                entry
            } else {
                let (entry, rest) = (objects.new_entry(key, 32 + rng.below(256)), objects.bucket(bucket));
                objects.set_link(&entry, Chain, rest);
                objects.set_bucket(bucket, Some(entry.clone()));
                held += 1;
                if held > size {
                    let oldest = follow(objects, &end, Newer);
                    evict(objects, oldest, size);
                }
                entry
            };
            link_before(objects, entry, &end);
        }
    })?;
    Ok(sum)
}

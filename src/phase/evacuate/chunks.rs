//! Promotion into free lists. A lane takes chunks in batches, and makes the one that fits best its PLAB.
//!
//! It logs each chunk whole. A commit lists what is left of them, and an undo lists them all again.

use std::ops::Range;

use crate::object::{Address, Words};
use crate::space::{Buffer, FreeLists};

/// The most chunks in a batch.
const BATCH: usize = 256;

#[derive(Default)]
pub struct Chunks {
    /// The unused parts of all that the lane has taken, but for its PLAB.
    spare: FreeLists,
    listed: Vec<Range<Address>>,
    carved: Vec<Range<Address>>,
}

impl Chunks {
    fn retire(&mut self, plab: &mut Buffer) {
        let rest = std::mem::take(plab);
        // SAFETY: a PLAB is its lane's, and holds nothing from its top on.
        unsafe { self.spare.add(rest.top..rest.end) };
    }

    /// Replaces `plab` with a spare chunk, and takes `size` from that.
    pub fn allocate(&mut self, plab: &mut Buffer, size: Words) -> Option<Address> {
        let chunk = self.spare.take(size)?;
        self.retire(plab);
        *plab = Buffer::over(chunk);
        plab.bump(size)
    }

    /// Takes the chunks of `shared` that fit `size` best, up to about `wanted` in all. The last replaces `plab`.
    pub fn restock(&mut self, shared: &mut FreeLists, plab: &mut Buffer, size: Words, wanted: Words) -> Option<()> {
        let mut taken = Words(0);
        for count in 0..BATCH {
            let Some(mut chunk) = shared.take(size) else { return (count > 0).then_some(()) };
            if (chunk.end - chunk.start).0 >= 2 * wanted.max(size).0 {
                let split = chunk.start + wanted.max(size);
                // SAFETY: it is part of a chunk that was just taken.
                unsafe { shared.add(split..std::mem::replace(&mut chunk.end, split)) };
            }
            taken += chunk.end - chunk.start;
            self.listed.push(chunk.clone());
            self.retire(plab);
            *plab = Buffer::over(chunk);
            if taken >= wanted {
                break;
            }
        }
        Some(())
    }

    /// Replaces `plab` with a chunk that was carved from the end of a region.
    pub fn adopt(&mut self, plab: &mut Buffer, carved: Buffer) {
        self.carved.push(carved.top..carved.end);
        self.retire(plab);
        *plab = carved;
    }

    /// Lists what was not used.
    pub fn commit(&mut self, plab: &mut Buffer, shared: &mut FreeLists) {
        self.retire(plab);
        shared.append(std::mem::take(&mut self.spare));
    }

    /// # Safety
    /// Nothing refers to the copies any more.
    pub unsafe fn undo(&mut self, shared: &mut FreeLists) {
        // SAFETY: the chunks were free, and have held only copies.
        std::mem::take(self).listed.into_iter().for_each(|chunk| unsafe { shared.add(chunk) });
    }

    /// All that was promoted into.
    pub fn used(&self) -> impl Iterator<Item = Range<Address>> {
        self.listed.iter().chain(&self.carved).cloned()
    }
}

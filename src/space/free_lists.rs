//! Free chunks between objects, by size. In old regions sweeping adds them, and promotion takes them. In eden they are
//! what threads have given back.
//!
//! A chunk is a gap, whose header holds its size, so regions stay parsable.

use std::ops::Range;

use hashbrown::HashMap;

use super::{Allocator, RegionId};
use crate::config::Bytes;
use crate::object::{Address, Object, Words};

/// A smaller gap is left until a neighbour dies.
const SMALLEST_CHUNK: Words = Words(2);
/// Each size below this has a list to itself. Above it, each power of two has one.
const EXACT_SIZES: usize = 64;
/// How many chunks of a list of mixed sizes are tried, before a larger one is split.
const TRIES: usize = 8;

/// How much some lists hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FreeListSummary {
    pub size: Bytes,
    pub chunks: usize,
}

#[derive(Default)]
pub struct FreeLists {
    lists: Vec<Vec<Address>>,
    /// A bit for each list that is not empty.
    stocked: u128,
    summary: FreeListSummary,
}

fn list_for(size: Words) -> usize {
    if size.0 < EXACT_SIZES { size.0 } else { EXACT_SIZES + (size.0 / EXACT_SIZES).ilog2() as usize }
}

/// The size of the chunk at `start`, which is on `list`.
fn size_on(list: usize, start: Address) -> Words {
    if list < EXACT_SIZES {
        return Words(list);
    }
    // SAFETY: `add` made a gap there, which nothing has taken.
    unsafe { Object::at(start) }.header().filler_size().expect("a free chunk is a gap")
}

impl FreeLists {
    /// Makes `chunk` a gap, and lists it if it is of any use.
    ///
    /// # Safety
    /// `chunk` is part of one region, holds no live object, and is the caller's alone.
    pub unsafe fn add(&mut self, chunk: Range<Address>) {
        // SAFETY: passed on to the caller.
        unsafe { Object::fill_gap(chunk.clone()) };
        let size = chunk.end - chunk.start;
        if size >= SMALLEST_CHUNK {
            self.stock(list_for(size)).push(chunk.start);
            self.summary.size += size.bytes();
            self.summary.chunks += 1;
        }
    }

    fn stock(&mut self, list: usize) -> &mut Vec<Address> {
        if self.lists.len() <= list {
            self.lists.resize_with(list + 1, Vec::new);
        }
        self.stocked |= 1 << list;
        &mut self.lists[list]
    }

    /// Takes about the smallest chunk of at least `size`.
    pub fn take(&mut self, size: Words) -> Option<Range<Address>> {
        let own = list_for(size);
        let fitting = self.lists.get(own)?.iter().rev().take(TRIES).position(|&start| size_on(own, start) >= size);
        let larger = self.stocked >> (own + 1);
        let list = match fitting {
            Some(_) => own,
            None => own + 1 + larger.lowest_one()? as usize,
        };
        let chunks = &mut self.lists[list];
        let start = chunks.swap_remove(chunks.len() - 1 - fitting.unwrap_or(0));
        self.stocked &= !(u128::from(chunks.is_empty()) << list);
        let size = size_on(list, start);
        self.summary = FreeListSummary { size: self.summary.size - size.bytes(), chunks: self.summary.chunks - 1 };
        Some(start..start + size)
    }

    pub fn append(&mut self, other: FreeLists) {
        for (list, chunks) in other.lists.into_iter().enumerate().filter(|(_, chunks)| !chunks.is_empty()) {
            self.stock(list).extend(chunks);
        }
        self.summary.size += other.summary.size;
        self.summary.chunks += other.summary.chunks;
    }

    fn largest(&self) -> Words {
        let Some(list) = self.stocked.highest_one().map(|list| list as usize) else { return Words(0) };
        self.lists[list].iter().map(|&start| size_on(list, start)).max().unwrap_or_default()
    }

    /// Removes the chunks that `is_removed` picks by their start, and tells `removed` of each.
    fn remove_where(&mut self, is_removed: impl Fn(Address) -> bool, mut removed: impl FnMut(Address, Words)) {
        for (list, chunks) in self.lists.iter_mut().enumerate() {
            for start in chunks.extract_if(.., |&mut start| is_removed(start)) {
                let size = size_on(list, start);
                self.summary.size = self.summary.size - size.bytes();
                self.summary.chunks -= 1;
                removed(start, size);
            }
            self.stocked &= !(u128::from(chunks.is_empty()) << list);
        }
    }
}

/// The old generation's free chunks.
#[derive(Default)]
pub(super) struct OldChunks {
    lists: FreeLists,
    /// What the lists held of each region that is waiting to be swept, and the total of that.
    withheld: HashMap<RegionId, Bytes>,
    withheld_size: Bytes,
}

impl OldChunks {
    pub fn size(&self) -> Bytes {
        self.lists.summary.size + self.withheld_size
    }

    /// `region` has been swept or freed.
    pub fn forget_withheld(&mut self, region: RegionId) {
        self.withheld_size = self.withheld_size - self.withheld.remove(&region).unwrap_or_default();
    }
}

impl Allocator<'_> {
    /// Has promotion use free lists, which start empty.
    pub fn use_free_lists(&mut self) {
        self.pool.old_chunks = Some(OldChunks::default());
    }

    /// Nothing, unless they are in use.
    pub fn free_lists(&mut self) -> Option<&mut FreeLists> {
        self.pool.old_chunks.as_mut().map(|chunks| &mut chunks.lists)
    }

    pub fn free_list_summary(&mut self) -> FreeListSummary {
        self.free_lists().map(|lists| lists.summary).unwrap_or_default()
    }

    pub fn largest_free_chunk(&mut self) -> Words {
        self.free_lists().map(|lists| lists.largest()).unwrap_or_default()
    }

    /// Unlists the chunks that the sweep will find again, joined to their dead neighbours. So nothing is promoted to
    /// where the sweep would take it for dead.
    pub fn withhold_unswept_chunks(&mut self) {
        let Some(OldChunks { lists, withheld, withheld_size }) = &mut self.pool.old_chunks else { return };
        let (marks, geometry) = (&self.space.marks, self.space.geometry);
        lists.remove_where(
            |start| start < marks.limit(geometry.region_of(start)),
            |start, size| {
                *withheld.entry(geometry.region_of(start)).or_default() += size.bytes();
                *withheld_size += size.bytes();
            },
        );
    }

    /// Lists what the sweep of `region` found.
    pub fn add_swept(&mut self, region: RegionId, found: FreeLists) {
        let chunks = self.pool.old_chunks.as_mut().expect("only a heap with free lists is swept");
        chunks.forget_withheld(region);
        chunks.lists.append(found);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::{Space, SpaceSettings};

    /// Lists with a chunk of each of `sizes`, and the memory that they are in.
    fn lists_of(sizes: &[usize]) -> (FreeLists, Space) {
        let settings = SpaceSettings { regions: 1, region_size: Bytes::kib(32), track_all: false, poison_freed: false };
        let (space, mut lists) = (Space::new(settings).unwrap(), FreeLists::default());
        sizes.iter().fold(space.geometry.base, |start, &size| {
            // SAFETY: the space is unused, and the chunks do not overlap.
            unsafe { lists.add(start..start + Words(size)) };
            start + Words(size)
        });
        (lists, space)
    }

    fn take(lists: &mut FreeLists, size: usize) -> Option<usize> {
        lists.take(Words(size)).map(|chunk| (chunk.end - chunk.start).0)
    }

    #[test]
    fn the_smallest_chunk_that_fits_goes_first() {
        let (mut lists, _space) = lists_of(&[1000, 3, 9, 5, 1]);
        assert_eq!(lists.summary, FreeListSummary { size: Words(1017).bytes(), chunks: 4 });
        assert_eq!(
            [4, 4, 4, 4, 3, 1].map(|size| take(&mut lists, size)),
            [Some(5), Some(9), Some(1000), None, Some(3), None]
        );
        assert_eq!(lists.summary, FreeListSummary::default());
    }

    #[test]
    fn a_list_of_mixed_sizes_never_gives_too_small_a_chunk() {
        let (mut lists, _space) = lists_of(&[120, 70, 64, 300]);
        assert_eq!(lists.largest(), Words(300));
        assert_eq!([100, 100, 100, 70].map(|size| take(&mut lists, size)), [Some(120), Some(300), None, Some(70)]);
    }
}

//! Finding room for a copy when its PLAB has none.

use super::scan::Evacuator;
use super::{Failure, Lane};
use crate::config::Bytes;
use crate::object::{Address, Words};
use crate::space::RegionKind;
use crate::sync::Ordering::Relaxed;

const PLAB_SIZE: Words = Words::covering(Bytes::kib(32));

impl Evacuator<'_> {
    /// What does not fit among the survivors becomes `tenured`.
    #[cold]
    pub fn allocate_slowly(&mut self, size: Words, tenured: &mut bool) -> Option<Address> {
        if !*tenured {
            let wanted = size.max(PLAB_SIZE).0;
            let take = |room: usize| (room >= size.0).then(|| room.saturating_sub(wanted));
            if self.shared.survivor_room.try_update(Relaxed, Relaxed, take).is_ok()
                && let Some(to) = self.carve(RegionKind::Survivor, size)
            {
                return Some(to);
            }
            (self.tenuring_threshold, *tenured) = (0, true);
        }
        let to = self.lane.buffers[1].bump(size).or_else(|| {
            if self.shared.has_free_lists { self.take_chunk(size) } else { self.carve(RegionKind::Old, size) }
        });
        if to.is_none() {
            self.shared.fail(Failure::NoRoom);
        }
        to
    }

    /// Promotes into a free chunk if one fits, and else into the end of a region.
    fn take_chunk(&mut self, size: Words) -> Option<Address> {
        let Lane { chunks, buffers: [_, plab], .. } = &mut self.lane;
        chunks.allocate(plab, size).or_else(|| {
            let mut allocator = self.space.allocator();
            if chunks.restock(allocator.free_lists()?, plab, size, PLAB_SIZE).is_none() {
                chunks.adopt(plab, self.shared.carve(&mut allocator, RegionKind::Old, size, PLAB_SIZE)?);
            }
            plab.bump(size)
        })
    }

    fn carve(&mut self, kind: RegionKind, size: Words) -> Option<Address> {
        let (mut allocator, plab) =
            (self.space.allocator(), &mut self.lane.buffers[usize::from(kind == RegionKind::Old)]);
        // A large object gets a chunk to itself, rather than waste what is left of the PLAB.
        let replaces_plab = plab.room().0 < PLAB_SIZE.0 / 16;
        if replaces_plab {
            allocator.give_back(plab);
        }
        let mut chunk = self.shared.carve(&mut allocator, kind, size, if replaces_plab { PLAB_SIZE } else { size })?;
        let to = chunk.bump(size);
        if replaces_plab {
            *plab = chunk;
        }
        to
    }
}

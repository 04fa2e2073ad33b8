//! Steps in which the program's own code unwinds or switches fibers. All that they make is garbage.

use g1gc::collections::{Equivalence, HashMap};
use g1gc::{Any, Bytes, Collection, Error, Mutator, Ref, RegionKind, Tagged, TaggedValue, Trace};

use super::Visit;
use crate::bystander::{Bystander, assert_no_fault};
use crate::options::one_of;
use crate::trap::{self, Lever, Site, reach};
use crate::world::LARGEST_FILLED;

/// Its twin has a destructor.
#[derive(Trace)]
struct Checked {
    link: Ref<Any>,
}

impl Drop for NewChecked<'_> {
    fn drop(&mut self) {
        reach(Site::Twin);
    }
}

struct Closer;

impl Drop for Closer {
    fn drop(&mut self) {
        reach(Site::Destructor);
    }
}

#[derive(Clone, Copy)]
struct Colliding;

impl Equivalence<Tagged> for Colliding {
    fn hash(&self, _: &Mutator, _: TaggedValue<'_>) -> u64 {
        0
    }

    fn equal<'m>(&self, _: &'m Mutator, left: TaggedValue<'m>, right: TaggedValue<'m>) -> bool {
        reach(Site::Equivalence);
        left == right
    }
}

/// Reads as a reference outside any heap, and as no header.
const FORGED: u64 = 0x4141_4141_4140;

impl Visit<'_> {
    pub(super) fn unwind(&mut self, m: &mut Mutator) -> Result<(), Error> {
        self.spring_trap(m, Lever::Unwind, "")
    }

    pub(super) fn switch_fibers(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let lever = self.fiber_lever(m);
        self.spring_trap(m, lever, "")
    }

    /// Either of those, for a heap that the caller has all but filled.
    pub(super) fn spring_trap_when_full(&mut self, m: &mut Mutator) {
        let lever = if self.one_in(2) { Lever::Unwind } else { self.fiber_lever(m) };
        _ = self.spring_trap(m, lever, " in a full heap");
    }

    fn fiber_lever(&mut self, m: &mut Mutator) -> Lever {
        let heap = one_of(self.random, [self.world.heap, self.world.other_heap]).clone();
        let bystander = m.blocking(|| Bystander::new(heap, self.random.u64(..)));
        if self.one_in(2) { Lever::Resume(bystander) } else { Lever::Drop(bystander) }
    }

    fn spring_trap(&mut self, m: &mut Mutator, lever: Lever, circumstance: &str) -> Result<(), Error> {
        use Site::*;
        let mut sites = vec![Attach, Blocking, Retry, Element, Twin, RuntimeBits, Equivalence];
        // These take a pause, which would otherwise crowd out the heap's own.
        if !circumstance.is_empty() || self.random.u32(..8) < self.world.meddling {
            sites.extend([Destructor, Destructor, Destructor, Listener, Policy]);
        }
        let site = sites[self.random.usize(..sites.len())];
        let name = if matches!(lever, Lever::Unwind) { "unwound" } else { "switched fibers" };
        // Running out of memory on the way is no fault.
        if trap::set(site, lever, || _ = self.reach_site(m, site)).is_none() {
            self.coverage.note(&format!("{name}: {site:?}"));
            self.coverage.add(&format!("{name}{circumstance}"), (!circumstance.is_empty()).into());
        }
        assert_no_fault();
        if self.one_in(4) {
            m.verify().unwrap_or_else(|corruption| panic!("after {site:?} {name}, the heap is corrupt: {corruption}"));
        }
        let words = if site == Destructor { self.nearly_all_free(m).0 / 8 } else { self.large_words() };
        let blank = m.new_array::<u64>(words)?;
        assert!(blank.get(m).iter().all(|&word| word == 0), "after {site:?} {name}, a blank array is not");
        Ok(())
    }

    fn reach_site(&mut self, m: &mut Mutator, site: Site) -> Result<(), Error> {
        let length = if self.one_in(4) { self.large_words() } else { self.skewed(400) + 1 };
        let (link, trapped) = (Some(self.pick(m).object), self.random.usize(..length));
        let element = |index| {
            if index == trapped {
                reach(Site::Element);
            }
            link
        };
        match site {
            Site::Attach => m.blocking(|| self.world.heap.attach(|m| m.alloc(FORGED).map(|_| reach(site))))?,
            Site::Blocking => m.blocking(|| reach(site)),
            Site::Retry => m.retry(|m| m.alloc_blank::<u64>(length).map(|_| reach(site)))?,
            Site::Element => _ = m.alloc_array::<Ref<Any>>(length, element)?,
            Site::Twin => match self.random.u8(..3) {
                0 => _ = m.alloc(NewChecked { link })?,
                1 => _ = m.alloc_tailed::<_, Ref<Any>>(NewChecked { link }, length, element)?,
                _ => _ = m.alloc_array::<Checked>(length, |_| NewChecked { link })?,
            },
            Site::Destructor => self.reach_destructor(m)?,
            Site::RuntimeBits => link.into_iter().for_each(|object| {
                object.update_runtime_bits(|bits| {
                    reach(site);
                    bits
                });
            }),
            Site::Equivalence => {
                let map = HashMap::<Tagged, Tagged, _>::with_equivalence(m, Colliding)?;
                (0..2).try_for_each(|key| map.insert(m, key.into(), key.into()).map(drop))?;
            }
            Site::Listener | Site::Policy => {
                m.collect(one_of(self.random, [Collection::Young, Collection::Concurrent]))
            }
        }
        Ok(())
    }

    /// Counts eden as free, so that it often takes a pause to find this much.
    fn nearly_all_free(&mut self, m: &mut Mutator) -> Bytes {
        let free =
            m.regions().iter().filter(|region| matches!(region.kind, RegionKind::Free | RegionKind::Eden)).count();
        (self.world.heap.layout().region_size * free.saturating_sub(self.random.usize(..8))).min(LARGEST_FILLED)
    }

    /// Makes a dead owner, and then asks for so much that a pause must find it.
    fn reach_destructor(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let size = self.nearly_all_free(m);
        m.alloc_owned(Closer, Bytes::ZERO)?;
        match self.random.u8(..5) {
            0 => m.collect(Collection::Young),
            1 => m.reserve(size / 2)?,
            2 => m.retry(|m| m.alloc_blank::<u8>(size.0 / 2).and(m.alloc_blank::<u8>(size.0 / 2)).map(drop))?,
            _ => drop(m.new_slice(&vec![FORGED; size.0.saturating_sub(64) / 8])?),
        }
        Ok(())
    }
}

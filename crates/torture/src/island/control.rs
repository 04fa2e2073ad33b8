//! Steps that act on the heap as a whole.

use g1gc::config::MarkingPhase::{
    AfterStart, BeforeBitmapClear, BeforeClearingReferences, BeforeRebuild, BeforeRemark,
};
use g1gc::{Bytes, Collection, Error, Mutator, Tailed};

use super::Visit;
use crate::objects::{Head, NewHead, cast};
use crate::options::one_of;
use crate::world::LARGEST_FILLED;

/// A little of the hoard goes after each, so that they meet every degree of shortage.
const TRAPS_WHEN_FULL: usize = 8;

impl Visit<'_> {
    pub(super) fn block(&mut self, m: &mut Mutator) -> Result<(), Error> {
        // Roots may be dropped while a pause is reading them.
        let roots = (self.locals.pop(), self.island.globals.pop(), self.island.pins.pop());
        m.blocking(|| {
            std::thread::yield_now();
            drop(roots);
        });
        Ok(())
    }

    /// Moves the target about the one that the heap began with.
    pub(super) fn change_target(&mut self, _: &mut Mutator) -> Result<(), Error> {
        let heap = self.world.heap;
        // It is refused if it does not fit the pause interval.
        _ = heap.set_pause_target(heap.layout().pause_target.mul_f64(one_of(self.random, [0.1, 1.0, 1.0, 10.0])));
        Ok(())
    }

    pub(super) fn collect(&mut self, m: &mut Mutator) -> Result<(), Error> {
        use Collection::{Concurrent, Full, Young};
        match self.random.u8(..4) {
            0 => m.advance_marking(),
            _ => m.collect(one_of(self.random, [Young, Young, Young, Concurrent, Concurrent, Full])),
        }
        Ok(())
    }

    pub(super) fn collect_exactly(&mut self, m: &mut Mutator) -> Result<(), Error> {
        // Beside other threads, a cycle may be held or cut short.
        if self.is_alone && self.one_in(2) {
            self.world.heap.hold_marking(None);
            self.settle(m, Collection::Concurrent);
        } else {
            self.settle(m, Collection::Full);
        }
        Ok(())
    }

    /// Takes a cycle to one of its phases, and leaves it there for the steps that follow.
    pub(super) fn hold_marking(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let phases = [AfterStart, BeforeRemark, BeforeClearingReferences, BeforeRebuild, BeforeBitmapClear];
        let phase = self.one_in(2).then(|| one_of(self.random, phases));
        self.world.heap.hold_marking(phase);
        if let Some(phase) = phase {
            m.collect(Collection::Concurrent);
            self.coverage.note(&format!("marking held: {phase:?}"));
        }
        Ok(())
    }

    pub(super) fn inspect(&mut self, m: &mut Mutator) -> Result<(), Error> {
        m.verify().unwrap_or_else(|corruption| panic!("the heap is corrupt: {corruption}"));
        let table = m.root(self.table(m).object);
        assert!(m.path_to(table).is_some(), "no path leads to a rooted object");
        Ok(())
    }

    /// Fills the heap until it refuses, checks that nothing was lost, springs traps, and lets go again.
    pub(super) fn exhaust(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let layout = self.world.heap.layout();
        if layout.max_heap > LARGEST_FILLED || !self.one_in(4) {
            return Ok(());
        }
        let (hoard, length) = (m.root(None), one_of(self.random, [60, 500, 2100, 9000]));
        let error = loop {
            self.world.note_progress();
            let grow = |m: &Mutator| {
                let link = m.alloc_tailed::<_, u64>(NewHead { serial: 0, link: hoard.get(m) }, length, |_| 0)?;
                hoard.set(m, Some(link.erase()));
                Ok(())
            };
            if let Err(error) = m.poll().and_then(|()| m.retry(grow)) {
                break error;
            }
        };
        assert_eq!(error, Error::OutOfMemory);
        self.audit(m, true);
        if self.is_alone && layout.region_size * 64 <= layout.max_heap && length < 1000 {
            let live: Bytes = m.census().iter().map(|entry| entry.size).sum();
            assert!(live > layout.max_heap / 3, "out of memory with only {live} alive");
        }
        self.coverage.note("heap exhausted");
        for _ in 0..TRAPS_WHEN_FULL {
            self.world.note_progress();
            self.spring_trap_when_full(m);
            let mut links =
                std::iter::successors(hoard.get(m), |&link| cast::<Tailed<Head, u64>>(link).head.link.get(m));
            hoard.set(m, links.nth(self.skewed(Bytes::kib(256).0 / 8 / length + 1)));
        }
        Ok(())
    }
}

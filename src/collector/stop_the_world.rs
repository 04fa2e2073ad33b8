//! Serial and Parallel, which differ only in the lanes of their gang.
//!
//! A young pause copies eden and the survivors. When the old generation cannot take what they will promote, or turns
//! out not to, a full collection marks and compacts the whole heap. Nothing runs beside the program.

use super::generations::{Generations, fall_back};
use super::{Algorithm, Core, Progress, Stopped, Urgency};
use crate::config::{Bytes, Options};
use crate::phase::verify::{Expectations, MarkState};
use crate::space::RegionId;
use crate::sync::Mutex;
use crate::telemetry::Cause;
use crate::threads::Thread;

pub struct StopTheWorld {
    generations: Mutex<Generations>,
}

impl StopTheWorld {
    pub fn new(options: &Options) -> StopTheWorld {
        StopTheWorld { generations: Mutex::new(Generations::new(options)) }
    }

    /// The error is the cause of the full collection that is needed instead.
    fn collect_young(&self, pause: &mut Stopped<'_>) -> Result<(), Cause> {
        let (core, generations) = (pause.core, &mut *self.generations.lock());
        let room = generations.old_size(core) - pause.record.before.old_used();
        let off_heap_grew = core.off_heap.note_young_pause();
        if off_heap_grew || !generations.expects_to_fit(pause, room) {
            return Err(pause.record.cause);
        }
        generations.collect_young(pause, false).ok_or(Cause::PromotionFailure)?;
        generations.plan_after(pause);
        Ok(())
    }
}

impl Algorithm for StopTheWorld {
    fn start(&self, core: &Core) {
        let mut generations = self.generations.lock();
        generations.resize(core, Bytes::ZERO);
        generations.plan(core);
    }

    fn young_pause(&self, pause: &mut Stopped<'_>, start_cycle: bool) {
        if start_cycle {
            // A full collection is the only cycle that there is.
            pause.core.history.lock().cycles_started += 1;
            fall_back(pause, pause.record.cause);
        } else if let Err(cause) = self.collect_young(pause) {
            fall_back(pause, cause);
        }
    }

    fn abandon_cycle(&self, _: &mut Stopped<'_>) {}

    fn after_full_collection(&self, pause: &mut Stopped<'_>) {
        self.generations.lock().after_full_collection(pause);
        // There is no worker to do this later.
        while pause.core.release_some_memory() {}
    }

    fn work(&self, _: &Core, _: &Thread, _: Urgency) -> Progress {
        Progress::Idle
    }

    fn pace(&self, _: &Core, _: &Thread) {}

    fn wants_pause(&self, _: &Core) -> bool {
        false
    }

    fn expectations(&self) -> Expectations {
        Expectations { marks: MarkState::Clear, remembered_sets_complete: true }
    }

    fn candidates(&self) -> Vec<RegionId> {
        Vec::new()
    }
}

//! What one worker keeps through an evacuation: its PLABs, its undo log and its counts.

use super::Tally;
use super::chunks::Chunks;
use crate::object::{Address, HashState, Header, Object, Slot, SlotValue, Words};
use crate::space::Buffer;
use crate::sync::prefetch;
use crate::telemetry::WorkerTimes;

/// Ages run from 0 to 15.
pub const AGES: usize = 16;
/// Logs keep this much room between pauses, which saves faulting it in again.
const RETAINED_ENTRIES: usize = 256 << 10;
const UNDO_PREFETCH: usize = 16;
/// Marks a log entry whose copy gained a stored hash.
const GAINED_HASH: usize = 1;

#[derive(Default)]
pub struct Lane {
    /// For survivors, and for old objects.
    pub(super) buffers: [Buffer; 2],
    /// Where the PLABs for old objects come from, in a heap with free lists.
    pub(super) chunks: Chunks,
    forwarded: Vec<usize>,
    pub(super) overwritten: Vec<(Slot, SlotValue)>,
    /// Store-log entries for the commit.
    pub(super) edges: Vec<usize>,
    /// Words copied by age, with those of old objects last.
    pub(super) copied: [Words; AGES + 1],
    pub(super) survived: Words,
    pub(super) slots: usize,
    pub(super) discovered: usize,
    pub(super) times: WorkerTimes,
}

impl Lane {
    #[inline(always)]
    pub(super) fn log_forwarded(&mut self, object: Object, header: Header) {
        self.forwarded.push(object.address().0 | usize::from(header.hash_state() == HashState::FromAddress));
    }

    /// The work that is still to come whether the evacuation is undone or committed, in log entries.
    pub(super) fn debt(&self) -> usize {
        self.forwarded.len() + 2 * self.overwritten.len() + 8 * self.discovered
    }

    pub(super) fn undo(&mut self) {
        for (index, &entry) in self.forwarded.iter().enumerate() {
            self.forwarded.get(index + UNDO_PREFETCH).inspect(|&&ahead| prefetch(ahead));
            // SAFETY: the entry was made from an object in the collection set, which has not been freed.
            let object = unsafe { Object::at(Address(entry & !GAINED_HASH)) };
            let header = object.forwardee().expect("only forwarded objects are logged").header();
            let gained_hash = entry & GAINED_HASH != 0;
            object.set_header(if gained_hash { header.with_hash_state(HashState::FromAddress) } else { header });
        }
        for (index, &(slot, value)) in self.overwritten.iter().enumerate() {
            self.overwritten.get(index + UNDO_PREFETCH).inspect(|(ahead, _)| prefetch(ahead.address().0));
            slot.store_in_pause(value);
        }
    }

    pub(super) fn report_and_reset(&mut self, tally: &mut Tally) {
        fn emptied<T>(log: &mut Vec<T>) -> Vec<T> {
            log.clear();
            log.shrink_to(RETAINED_ENTRIES);
            std::mem::take(log)
        }
        tally.young_by_age.iter_mut().zip(self.copied).for_each(|(total, size)| *total += size.bytes());
        tally.copied_from_old += self.copied[AGES].bytes();
        tally.survived += self.survived.bytes();
        tally.promoted_into.extend(self.chunks.used());
        tally.slots += self.slots;
        tally.workers.push(self.times);
        let (forwarded, overwritten) = (emptied(&mut self.forwarded), emptied(&mut self.overwritten));
        *self = Lane { forwarded, overwritten, edges: emptied(&mut self.edges), ..Lane::default() };
    }
}

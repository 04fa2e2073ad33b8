//! Counting what happened, so that a run can show that it tested something.

use std::collections::BTreeMap;

use g1gc::telemetry::{ConcurrentPhase, Event, Outcome};
use serde::{Deserialize, Serialize};

/// How often each kind of step, pause and observation occurred.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage(BTreeMap<String, u64>);

impl Coverage {
    /// Counts `what` so many more times.
    pub fn add(&mut self, what: &str, times: u64) {
        match self.0.get_mut(what) {
            Some(count) => *count += times,
            None if times > 0 => _ = self.0.insert(what.to_owned(), times),
            None => {}
        }
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Coverage) {
        other.iter().for_each(|(what, times)| self.add(what, times));
    }

    /// How often `what` occurred.
    pub fn count(&self, what: &str) -> u64 {
        self.0.get(what).copied().unwrap_or(0)
    }

    /// All that occurred, in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(what, &times)| (what.as_str(), times))
    }

    pub(crate) fn note(&mut self, what: &str) {
        self.add(what, 1);
    }

    pub(crate) fn note_event(&mut self, event: &Event) {
        match event {
            Event::Pause(pause) => {
                self.note(&format!("pause: {:?}, {:?}", pause.kind, pause.outcome));
                self.note(&format!("cause: {:?}", pause.cause));
                self.add(&format!("humongous object freed: {:?}", pause.kind), pause.humongous_freed as u64);
                let is_shared = pause.workers.len() > 1 && pause.outcome == Outcome::Completed;
                self.add("evacuation on several workers", is_shared.into());
            }
            Event::Concurrent(phase) if phase.aborted && phase.phase != ConcurrentPhase::Cycle => {
                self.note(&format!("cycle aborted: {:?}", phase.phase));
            }
            Event::Concurrent(phase) if !phase.aborted && phase.phase == ConcurrentPhase::Cycle => {
                self.note("cycle completed");
            }
            _ => {}
        }
    }
}

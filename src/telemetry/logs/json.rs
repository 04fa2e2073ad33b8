//! The event log: a header, then each event as a line of JSON.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Entry, Format};
use crate::telemetry::{Event, Pause};

const HEADER: &str = r#"{"format":"g1gc-events","version":1}"#;

pub(super) struct Json;

impl Format for Json {
    fn render(&mut self, entry: &Entry, text: &mut String) {
        if let Event::Created(_) = entry.event {
            *text += HEADER;
            text.push('\n');
        }
        *text += &serde_json::to_string(&entry.event).expect("events are plain data");
        text.push('\n');
    }
}

/// Spaces region maps at a hundredth of the heap's age, so their number grows with the logarithm of a run's length.
pub(super) struct MapSchedule {
    created: Instant,
    next_nanos: AtomicU64,
}

impl MapSchedule {
    const LEAST_GAP: Duration = Duration::from_millis(10);

    pub fn new() -> MapSchedule {
        MapSchedule { created: Instant::now(), next_nanos: AtomicU64::new(0) }
    }

    pub fn is_due(&self) -> bool {
        self.created.elapsed() >= self.next()
    }

    /// Whether the map of `pause` goes into the log. If so, puts off the next.
    pub fn keeps_map_of(&self, pause: &Pause) -> bool {
        let keeps = pause.regions.is_some() && pause.end() >= self.next();
        if keeps {
            let next = pause.end() + (pause.end() / 100).max(Self::LEAST_GAP);
            self.next_nanos.store(next.as_nanos() as u64, Relaxed);
        }
        keeps
    }

    fn next(&self) -> Duration {
        Duration::from_nanos(self.next_nanos.load(Relaxed))
    }
}

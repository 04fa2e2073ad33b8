//! Hands each event to the statistics, the counters, the logs and the listeners.

use super::counters::Publisher;
use super::logs::{LogTurn, LogWriter};
use super::statistics::Tally;
use super::{Event, HeapLayout, Occupancy, Statistics, warn};
use crate::config::{ConfigError, Options};
use crate::sync::{Mutex, MutexGuard};
use crate::unwind::{contain, discard};

/// Receives a heap's events, in order, on the thread that caused each, after the program has resumed.
///
/// A listener must not wait for the heap. One that panics is dropped.
pub trait Listener: Send + 'static {
    /// Handles one event.
    fn on_event(&mut self, event: &Event);

    /// Whether pauses should carry a map of the regions, which costs a step for each region.
    fn wants_region_maps(&self) -> bool {
        false
    }
}

impl<F: FnMut(&Event) + Send + 'static> Listener for F {
    fn on_event(&mut self, event: &Event) {
        self(event)
    }
}

pub(crate) struct Telemetry {
    tally: Mutex<Tally>,
    listeners: Mutex<Vec<Box<dyn Listener>>>,
    logs: Option<LogWriter>,
    counters: Option<Publisher>,
    listening: bool,
    region_maps: bool,
}

impl Telemetry {
    /// Opens the outputs that `options` ask for, beside the embedder's `listeners`.
    pub fn new(options: &Options, layout: HeapLayout, listeners: Vec<Box<dyn Listener>>) -> Result<Self, ConfigError> {
        let logs = LogWriter::start(options, &layout)?;
        let counters = options.publish_counters.then(|| Publisher::new(&layout)).transpose()?;
        let telemetry = Telemetry {
            tally: Mutex::default(),
            listening: logs.is_some() || !listeners.is_empty(),
            region_maps: listeners.iter().any(|listener| listener.wants_region_maps()),
            listeners: Mutex::new(listeners),
            logs,
            counters,
        };
        telemetry.emit(&Event::Created(layout));
        Ok(telemetry)
    }

    pub fn is_listening(&self) -> bool {
        self.listening
    }

    pub fn wants_region_maps(&self) -> bool {
        self.region_maps || self.logs.as_ref().is_some_and(LogWriter::wants_region_map)
    }

    pub fn emit(&self, event: &Event) {
        self.take_turn().emit(std::slice::from_ref(event));
    }

    /// Holds back all other events, and the exit of the process. Take it before a change that lets other threads go on
    /// to either.
    pub fn take_turn(&self) -> Turn<'_> {
        Turn { telemetry: self, listeners: self.listeners.lock(), logs: self.logs.as_ref().map(LogWriter::take_turn) }
    }

    /// Called between pauses, by any thread, as allocation takes regions.
    #[inline]
    pub fn note_occupancy(&self, occupancy: impl FnOnce() -> Occupancy) {
        if let Some(counters) = &self.counters {
            counters.set_occupancy(occupancy());
        }
    }

    pub fn statistics(&self, occupancy: Occupancy) -> Statistics {
        self.tally.lock().snapshot(occupancy)
    }
}

pub(crate) struct Turn<'a> {
    telemetry: &'a Telemetry,
    listeners: MutexGuard<'a, Vec<Box<dyn Listener>>>,
    logs: Option<LogTurn<'a>>,
}

impl Turn<'_> {
    /// The logs get all the events before a listener gets any, since a listener may end the process.
    pub fn emit(mut self, events: &[Event]) {
        for event in events {
            self.telemetry.tally.lock().record(event);
            if let (Some(counters), Event::Pause(pause)) = (&self.telemetry.counters, event) {
                counters.record(pause);
            }
        }
        if let Some(logs) = self.logs {
            logs.send(events);
        }
        for event in events {
            if let Event::Warning { message, .. } = event {
                warn(message);
            }
            let panics = |listener: &mut Box<dyn Listener>| contain(|| listener.on_event(event)).is_none();
            self.listeners.extract_if(.., panics).for_each(discard);
        }
    }
}

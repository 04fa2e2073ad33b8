//! The logs. A program thread only queues its event; one thread for each heap formats and writes.

mod backlog;
mod classic;
mod exit;
mod json;
mod measures;
mod sink;
mod unified;
mod unified_lines;

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use nix::unistd::{Pid, gettid};

use super::{Event, HeapLayout};
use crate::config::{ConfigError, Options, Output, Rotation};
use backlog::{Backlog, Place};
use classic::Classic;
use json::{Json, MapSchedule};
use sink::Sink;
use unified::Unified;

struct Entry {
    event: Event,
    /// The thread that reported it.
    thread: Pid,
}

trait Format: Send {
    /// Appends whole lines.
    fn render(&mut self, entry: &Entry, text: &mut String);
}

type Log = (Box<dyn Format>, Sink);

/// Dropping it completes the logs.
pub(super) struct LogWriter {
    backlog: Arc<Backlog>,
    /// `None` only while dropping.
    writer: Option<JoinHandle<()>>,
    maps: Option<MapSchedule>,
}

impl LogWriter {
    /// Prints the flags if asked to, and opens the logs. `None` if there are no logs.
    pub fn start(options: &Options, layout: &HeapLayout) -> Result<Option<LogWriter>, ConfigError> {
        print_flags(options)?;
        let logs = open_logs(options, layout)?;
        if logs.is_empty() {
            return Ok(None);
        }
        let refused = |action: &str, source| ConfigError::System { action: action.to_owned(), source };
        let backlog = Arc::new(Backlog::new(logs));
        exit::finish_at_exit(&backlog).map_err(|source| refused("have the logs completed at exit", source))?;
        let served = backlog.clone();
        let writer = thread::Builder::new().name("g1gc-logs".to_owned()).spawn(move || served.serve());
        let writer = writer.map_err(|source| refused("start the thread that writes logs", source))?;
        let maps = options.logs.events.is_some().then(MapSchedule::new);
        Ok(Some(LogWriter { backlog, writer: Some(writer), maps }))
    }

    pub fn wants_region_map(&self) -> bool {
        self.maps.as_ref().is_some_and(MapSchedule::is_due)
    }

    pub fn take_turn(&self) -> LogTurn<'_> {
        LogTurn { place: self.backlog.take_place(), maps: self.maps.as_ref() }
    }
}

impl Drop for LogWriter {
    fn drop(&mut self) {
        self.backlog.finish();
        // Fails only if the writer panicked, which it has reported.
        _ = self.writer.take().map(JoinHandle::join);
    }
}

/// The right to send the next events. An exit waits for it, so no users' code may run while it is held.
pub(super) struct LogTurn<'a> {
    place: Place<'a>,
    maps: Option<&'a MapSchedule>,
}

impl LogTurn<'_> {
    pub fn send(self, events: &[Event]) {
        let entry = |mut event| {
            if let Event::Pause(pause) = &mut event
                && !self.maps.is_some_and(|maps| maps.keeps_map_of(pause))
            {
                pause.regions = None;
            }
            Entry { event, thread: gettid() }
        };
        self.place.fill(events.iter().cloned().map(entry));
    }
}

fn print_flags(options: &Options) -> Result<(), ConfigError> {
    let short = options.logs.print_flags.then(|| options.to_flags().join(" ") + "\n");
    let long = options.logs.print_final_flags.then(|| options.final_flags());
    for text in short.into_iter().chain(long) {
        let mut sink = Sink::open(&Output::Stdout, Rotation::default())?;
        sink.append(&text);
        sink.flush();
    }
    Ok(())
}

fn open_logs(options: &Options, layout: &HeapLayout) -> Result<Vec<Log>, ConfigError> {
    let mut logs: Vec<Log> = Vec::new();
    for log in unified::merge_by_output(&options.logs.unified) {
        let sink = Sink::open(&log.output, log.rotation)?;
        logs.push((Box::new(Unified::new(log, options, layout)?), sink));
    }
    let classic = &options.logs.classic;
    if classic.has_pauses() || classic.stopped_time {
        let output = classic.file.clone().map_or(Output::Stdout, Output::File);
        logs.push((Box::new(Classic::new(options)), Sink::open(&output, Rotation::default())?));
    }
    if let Some(file) = &options.logs.events {
        logs.push((Box::new(Json), Sink::open(&Output::File(file.clone()), Rotation::default())?));
    }
    Ok(logs)
}

//! The logs. A program thread only queues its event; one thread for each heap formats and writes.
//!
//! That thread writes whole events in batches and naps between them, so thousands of pauses a second cost the program
//! few wake-ups, and a killed process loses at most the last nap. A full queue blocks: no event is dropped.

mod classic;
mod json;
mod measures;
mod sink;
mod unified;
mod unified_lines;

use std::iter::once;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::unistd::{Pid, gettid};

use super::{Event, HeapLayout};
use crate::config::{ConfigError, Options, Output, Rotation};
use classic::Classic;
use json::{Json, MapSchedule};
use sink::Sink;
use unified::Unified;

const NAP: Duration = Duration::from_millis(10);
const QUEUED_EVENTS: usize = 4096;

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
    /// `None` only while dropping.
    running: Option<(SyncSender<Entry>, JoinHandle<()>)>,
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
        let (sender, receiver) = sync_channel(QUEUED_EVENTS);
        let writer = thread::Builder::new()
            .name("g1gc-logs".to_owned())
            .spawn(move || write_logs(&receiver, logs))
            .map_err(|source| ConfigError::System { action: "start the thread that writes logs".to_owned(), source })?;
        let maps = options.logs.events.is_some().then(MapSchedule::new);
        Ok(Some(LogWriter { running: Some((sender, writer)), maps }))
    }

    pub fn wants_region_map(&self) -> bool {
        self.maps.as_ref().is_some_and(MapSchedule::is_due)
    }

    pub fn send(&self, event: &Event) {
        let mut event = event.clone();
        if let Event::Pause(pause) = &mut event
            && !self.maps.as_ref().is_some_and(|maps| maps.keeps_map_of(pause))
        {
            pause.regions = None;
        }
        if let Some((sender, _)) = &self.running {
            // Fails only if the writer panicked, which it has reported.
            _ = sender.send(Entry { event, thread: gettid() });
        }
    }
}

impl Drop for LogWriter {
    fn drop(&mut self) {
        if let Some((sender, writer)) = self.running.take() {
            drop(sender);
            writer.thread().unpark();
            _ = writer.join();
        }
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

fn write_logs(entries: &Receiver<Entry>, mut logs: Vec<Log>) {
    let mut text = String::new();
    while let Ok(first) = entries.recv() {
        for entry in once(first).chain(entries.try_iter()) {
            for (format, sink) in &mut logs {
                text.clear();
                format.render(&entry, &mut text);
                sink.append(&text);
            }
        }
        logs.iter_mut().for_each(|(_, sink)| sink.flush());
        thread::park_timeout(NAP);
    }
}

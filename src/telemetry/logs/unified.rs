//! HotSpot's unified format: choosing lines and decorating them. Their wording is in [`super::unified_lines`].

use std::fmt::{Arguments, Write};
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use nix::unistd::{Pid, gethostname};

use super::measures::Calendar;
use super::unified_lines::Wording;
use super::{Entry, Format};
use crate::config::{ConfigError, Decorator, Level, Options, Selection, UnifiedLog};
use crate::telemetry::HeapLayout;

/// Flags with the same output add to its selections, and the last one sets the rest.
pub(super) fn merge_by_output(logs: &[UnifiedLog]) -> Vec<UnifiedLog> {
    let mut merged: Vec<UnifiedLog> = Vec::new();
    for mut log in logs.iter().cloned() {
        if let Some(index) = merged.iter().position(|earlier| earlier.output == log.output) {
            log.selections.splice(..0, merged.remove(index).selections);
        }
        merged.push(log);
    }
    merged
}

pub(super) struct Unified {
    wording: Wording,
    style: Style,
}

struct Style {
    selections: Vec<Selection>,
    /// Each with the widest that it has been, to which later ones are padded.
    decorators: Vec<(Decorator, usize)>,
    calendar: Calendar,
    monotonic_at_creation: Duration,
    hostname: String,
}

impl Unified {
    pub fn new(log: UnifiedLog, options: &Options, layout: &HeapLayout) -> Result<Unified, ConfigError> {
        let refused = |error: nix::Error| ConfigError::System {
            action: "read the clock and the host's name".to_owned(),
            source: error.into(),
        };
        let style = Style {
            selections: log.selections,
            decorators: log.decorators.into_iter().map(|decorator| (decorator, 0)).collect(),
            calendar: Calendar::starting_now(),
            monotonic_at_creation: clock_gettime(ClockId::CLOCK_MONOTONIC).map_err(refused)?.into(),
            hostname: gethostname().map_err(refused)?.to_string_lossy().into_owned(),
        };
        Ok(Unified { wording: Wording::new(options, layout), style })
    }
}

impl Format for Unified {
    fn render(&mut self, entry: &Entry, text: &mut String) {
        let mut lines = Lines { style: &mut self.style, text, thread: entry.thread, at: Duration::ZERO, id: None };
        self.wording.describe(&entry.event, &mut lines);
    }
}

/// The lines of one event.
pub(super) struct Lines<'a> {
    style: &'a mut Style,
    text: &'a mut String,
    thread: Pid,
    /// The time of the lines that follow.
    pub at: Duration,
    /// The collection that they belong to.
    pub id: Option<u64>,
}

impl Lines<'_> {
    pub fn info(&mut self, tags: &str, message: Arguments<'_>) {
        self.add(Level::Info, tags, message);
    }

    pub fn wants(&self, level: Level, tags: &str) -> bool {
        Selection::includes(&self.style.selections, level, tags)
    }

    pub fn add(&mut self, level: Level, tags: &str, message: Arguments<'_>) {
        if !self.wants(level, tags) {
            return;
        }
        let (style, at) = (&mut *self.style, self.at);
        for (decorator, widest) in &mut style.decorators {
            let value = match decorator {
                Decorator::Time => style.calendar.local(at),
                Decorator::UtcTime => style.calendar.utc(at),
                Decorator::Uptime => format!("{:.3}s", at.as_secs_f64()),
                Decorator::TimeMillis => format!("{}ms", style.calendar.unix_millis(at)),
                Decorator::UptimeMillis => format!("{}ms", at.as_millis()),
                Decorator::TimeNanos => format!("{}ns", (style.monotonic_at_creation + at).as_nanos()),
                Decorator::UptimeNanos => format!("{}ns", at.as_nanos()),
                Decorator::Hostname => style.hostname.clone(),
                Decorator::Pid => std::process::id().to_string(),
                Decorator::Tid => self.thread.to_string(),
                Decorator::Level => level.name().to_owned(),
                Decorator::Tags => tags.to_owned(),
            };
            *widest = value.len().max(*widest);
            _ = write!(self.text, "[{value:widest$}]", widest = *widest);
        }
        if !style.decorators.is_empty() {
            self.text.push(' ');
        }
        if let Some(id) = self.id {
            _ = write!(self.text, "GC({id}) ");
        }
        // Warnings and decisions carry the embedder's words, which must not start a line of their own.
        self.text.extend(message.to_string().chars().map(|c| if c.is_control() { ' ' } else { c }));
        self.text.push('\n');
    }
}
